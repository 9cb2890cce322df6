// Package netns furnishes a sandbox's network namespace. Having no device but the
// loopback is what confines it: the rules only lead traffic to the gateway.
package netns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
)

var (
	localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	// ownAddress makes getaddrinfo believe in IPv4. RFC 7600 sets it aside for
	// hosts that have no address, so it hides no real destination.
	ownAddress   = netip.AddrFrom4([4]byte{192, 0, 0, 8})
	proxyAddress = netip.MustParseAddrPort(plan.ProxyAddress)
	dnsAddress   = netip.MustParseAddrPort(plan.DNSAddress)
	// Commands cannot bind ports this low, so these are in nobody's way.
	redirectAddress   = netip.AddrPortFrom(proxyAddress.Addr(), 1)
	movedProxyAddress = netip.AddrPortFrom(proxyAddress.Addr(), 2)
)

// Deliver is lent each of the gateway's sockets.
type Deliver func(socket protocol.Socket, fd int) error

// OpenGateway makes the gateway in the caller's namespace, whose loopback must be
// up. It returns what the kernel cannot do.
func OpenGateway(g plan.Gateway, deliver Deliver) (gaps []string, err error) {
	return openGateway(g, installRules(g.LoopbackPorts), deliver)
}

func openGateway(g plan.Gateway, rulesErr error, deliver Deliver) (gaps []string, err error) {
	open := func(socket protocol.Socket, address netip.AddrPort) error {
		fd, err := listen(address, socket == protocol.DNSSocket)
		if err != nil {
			return fmt.Errorf("listening on %s: %w", address, err)
		}
		defer unix.Close(fd)
		return deliver(socket, fd)
	}
	// Below bwrap there may be no capability. The proxy needs none.
	if err := addAddress(ownAddress); err != nil && (rulesErr == nil || !errors.Is(err, unix.EPERM)) {
		return nil, err
	}
	for _, port := range g.LoopbackPorts {
		err := open(protocol.LoopbackSocket, netip.AddrPortFrom(localhost, port))
		if errors.Is(err, unix.EACCES) {
			gaps = append(gaps, fmt.Sprintf("the host's port %d is reached only through the proxy: listening on so low a port needs a capability", port))
			continue
		}
		if err != nil {
			return nil, err
		}
		err = open(protocol.LoopbackSocket, netip.AddrPortFrom(netip.IPv6Loopback(), port))
		if err != nil && !errors.Is(err, unix.EAFNOSUPPORT) && !errors.Is(err, unix.EADDRNOTAVAIL) {
			return nil, err
		}
	}
	if rulesErr != nil {
		if errno, ok := errors.AsType[syscall.Errno](rulesErr); ok {
			rulesErr = errno
		}
		gap := fmt.Sprintf("only programs that honour proxy variables, such as HTTPS_PROXY, reach the network: redirecting the others needs nftables with NAT, and the right to use it (%v)", rulesErr)
		return append(gaps, gap), open(protocol.ProxySocket, proxyAddress)
	}
	return gaps, errors.Join(
		addDefaultRoute(ownAddress),
		open(protocol.ProxySocket, movedProxyAddress),
		open(protocol.RedirectSocket, redirectAddress),
		open(protocol.DNSSocket, dnsAddress),
		open(protocol.DNSStreamSocket, dnsAddress))
}

func listen(address netip.AddrPort, datagrams bool) (int, error) {
	family, kind := unix.AF_INET6, unix.SOCK_STREAM
	var name unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family, name = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	if datagrams {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	// Without SO_REUSEADDR or SO_REUSEPORT, no command can share the address.
	if err = unix.Bind(fd, name); err == nil && !datagrams {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// IsGateway reports whether a listening address is the gateway's, or has a port
// that stands for one of the host's services.
func IsGateway(g plan.Gateway, address netip.AddrPort) bool {
	return address.Addr() == proxyAddress.Addr() || slices.Contains(g.LoopbackPorts, address.Port())
}

// OriginalDestination tells where a redirected connection was headed.
func OriginalDestination(conn net.Conn) (netip.AddrPort, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return netip.AddrPort{}, fmt.Errorf("a %T has no original destination", conn)
	}
	// Of the options that x/sys can read, this one has room for a sockaddr_in.
	var option *unix.IPv6Mreq
	err := wire.Control(socket, func(fd int) (err error) {
		option, err = unix.GetsockoptIPv6Mreq(fd, unix.SOL_IP, unix.SO_ORIGINAL_DST)
		return err
	})
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("cannot read the original destination: %w", err)
	}
	name := option.Multiaddr
	address := netip.AddrFrom4([4]byte(name[4:8]))
	if address.IsLoopback() {
		return netip.AddrPort{}, errors.New("the connection was not redirected")
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(name[2:4])), nil
}
