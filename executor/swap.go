package executor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"sync"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// hostProxy is a proxy's place on the host's loopback, where any user may connect.
type hostProxy struct{ address, token string }

func listenForProxy() (net.Listener, hostProxy, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, hostProxy{}, fmt.Errorf("cannot listen for the sandbox's proxy: %w", err)
	}
	return listener, hostProxy{listener.Addr().String(), rand.Text()}, nil
}

// ProxyURL is the value for the commands' HTTP_PROXY, with ProxyToken as its
// password. It is "" unless the proxy listens on the host's own loopback.
func (s *Sandbox) ProxyURL() string {
	if s.hostProxy.address == "" {
		return ""
	}
	return (&url.URL{Scheme: "http", User: url.UserPassword("parcai", s.hostProxy.token), Host: s.hostProxy.address}).String()
}

// ProxyToken is what the proxy must demand of each client where ProxyURL is set.
func (s *Sandbox) ProxyToken() string { return s.hostProxy.token }

// Diverts reports whether the connections to the ports of the plan's Swap reach the gateway by themselves.
func (s *Sandbox) Diverts() bool { return s.diverts }

// OpenGateway is TakeGateway for a sandbox whose plan has a Swap. It has a Redirect if the
// sandbox Diverts, and with named also a Proxy, at ProxyURL. Call it once, before any command.
func (s *Sandbox) OpenGateway(named bool) (g Gateway, err error) {
	if named {
		if g.Proxy, s.hostProxy, err = listenForProxy(); err != nil {
			return Gateway{}, err
		}
	}
	if s.diverts {
		d := &diversions{sandbox: s, closed: make(chan struct{})}
		g.Redirect, g.OriginalDestination = d, d.destinationOf
	}
	return g, nil
}

// diversions is a listener for the connections that a supervisor has diverted.
type diversions struct {
	sandbox *Sandbox
	// destinations is by connection, until destinationOf is asked.
	destinations sync.Map
	closed       chan struct{}
	closing      sync.Once
}

func (d *diversions) Accept() (net.Conn, error) {
	_, replies, err := d.sandbox.client.Stream(protocol.Request{Op: protocol.Diverted})
	if err != nil {
		return nil, net.ErrClosed
	}
	select {
	case <-d.closed:
	case reply, open := <-replies:
		if !open {
			break
		}
		conn, err := onlySocket(reply.FDs, net.FileConn)
		if err == nil {
			d.destinations.Store(conn, reply.Body.Destination)
		}
		return conn, err
	}
	return nil, net.ErrClosed
}

func (d *diversions) destinationOf(conn net.Conn) (netip.AddrPort, error) {
	if destination, found := d.destinations.LoadAndDelete(conn); found {
		return destination.(netip.AddrPort), nil
	}
	return netip.AddrPort{}, errors.New("the connection was not diverted")
}

func (d *diversions) Close() error {
	d.closing.Do(func() { close(d.closed) })
	return nil
}

func (*diversions) Addr() net.Addr { return &net.TCPAddr{} }
