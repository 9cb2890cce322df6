package divert

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/ports"
)

// borrow returns a descriptor for another process's open file.
func borrow(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(process)
	own, err := unix.PidfdGetfd(process, fd, 0)
	return own, os.NewSyscallError("pidfd_getfd", err)
}

// isFreshTCP reports a socket that can reach the loopback and has not begun to connect.
// Some programs call connect again to learn how the first call went.
func isFreshTCP(socket int) bool {
	info, err := unix.GetsockoptTCPInfo(socket, unix.IPPROTO_TCP, unix.TCP_INFO)
	device, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX)
	return err == nil && info.State == unix.BPF_TCP_CLOSE && info.Segs_out == 0 && device == 0
}

// mayAnswer is false where connect would fail at once. A diverted connection always succeeds,
// which would keep a client from its next address, or from waiting for a local server.
func mayAnswer(destination netip.AddrPort) bool {
	if addr := destination.Addr().Unmap(); addr.IsLoopback() || addr.IsUnspecified() {
		listening, err := ports.List()
		return err != nil || slices.ContainsFunc(listening, func(at netip.AddrPort) bool {
			own := at.Addr().Unmap()
			return at.Port() == destination.Port() && (own == addr || addr.IsUnspecified() || own.IsUnspecified() && (own.Is6() || addr.Is4()))
		})
	}
	// This asks for a route, and sends nothing.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(destination))
	return err == nil && probe.Close() == nil
}

// connectAside connects a socket to a new listener on the loopback, and returns the socket's
// own address. With a listener, the error is nil or EINPROGRESS.
func connectAside(socket int, like netip.Addr) (listener *net.TCPListener, source netip.AddrPort, err error) {
	loopback := netip.IPv6Loopback()
	if like.Unmap().Is4() {
		loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0))); err != nil {
		return nil, source, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	var name unix.Sockaddr = &unix.SockaddrInet6{Addr: loopback.As16(), Port: port}
	if like.Is4() {
		name = &unix.SockaddrInet4{Addr: loopback.As4(), Port: port}
	}
	if err = unix.Connect(socket, name); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		listener.Close()
		return nil, source, err
	}
	switch own, _ := unix.Getsockname(socket); own := own.(type) {
	case *unix.SockaddrInet4:
		source = netip.AddrPortFrom(netip.AddrFrom4(own.Addr), uint16(own.Port))
	case *unix.SockaddrInet6:
		source = netip.AddrPortFrom(netip.AddrFrom16(own.Addr), uint16(own.Port))
	}
	return listener, unmapped(source), err
}

func unmapped(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
