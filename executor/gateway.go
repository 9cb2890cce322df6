package executor

import (
	"io"
	"net"
	"net/netip"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// Gateway is the sockets at which a filtered sandbox's traffic arrives. They were
// made in its network namespace. Each listener is a [*net.TCPListener].
type Gateway struct {
	// Proxy gets the connections to plan.ProxyAddress, whatever its own address is.
	// Redirect gets those to any IPv4 address outside the sandbox.
	Proxy, Redirect net.Listener
	// DNS and DNSStream get what is sent to port 53 of any IPv4 address. They,
	// Redirect and OriginalDestination are nil if the kernel cannot redirect.
	DNS       net.PacketConn
	DNSStream net.Listener
	// Loopback listens on the plan's LoopbackPorts, at 127.0.0.1 and, with IPv6, ::1.
	Loopback []net.Listener
	// OriginalDestination tells where a connection that Redirect accepted was headed.
	OriginalDestination func(net.Conn) (netip.AddrPort, error)
}

// TakeGateway hands over the sandbox's gateway, which the caller must close. It
// is empty if the network is not filtered, if it was taken before, or if the
// sandbox has ended.
func (s *Sandbox) TakeGateway() (g Gateway) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, s.gateway = s.gateway, g
	return g
}

// Close closes every socket that is still open.
func (g Gateway) Close() {
	for _, socket := range []io.Closer{g.Proxy, g.Redirect, g.DNS, g.DNSStream} {
		if socket != nil {
			socket.Close()
		}
	}
	for _, listener := range g.Loopback {
		listener.Close()
	}
}

// adopt takes over the descriptor that came with a greeting.
func (g *Gateway) adopt(socket protocol.Socket, fds []int) (err error) {
	if socket == protocol.DNSSocket {
		g.DNS, err = onlySocket(fds, net.FilePacketConn)
		return err
	}
	listener, err := onlySocket(fds, net.FileListener)
	if err != nil {
		return err
	}
	switch socket {
	case protocol.ProxySocket:
		g.Proxy = listener
	case protocol.RedirectSocket:
		g.Redirect, g.OriginalDestination = listener, originalDestination
	case protocol.DNSStreamSocket:
		g.DNSStream = listener
	default:
		g.Loopback = append(g.Loopback, listener)
	}
	return nil
}
