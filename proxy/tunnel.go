package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/intercept"
)

// firstWord is how long a client may stay silent before we take its protocol
// for one where the server speaks first, and dial.
const firstWord = 100 * time.Millisecond

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

// errOpen says that a connection's TLS is to be opened, not passed on.
var errOpen = errors.New("a secret is bound to this host")

// serveConnect serves a client that asked for a tunnel.
func (p *Proxy) serveConnect(c *client, request *http.Request) {
	defer c.Close()
	t, err := p.parseTarget(request.URL.Hostname(), request.URL.Port())
	if err != nil {
		c.answer(badRequest{err})
		return
	}
	way, server, err := p.prepare(c, t, p.bound(t))
	if err != nil {
		c.answer(err)
		return
	}
	// If the client has gone, the tunnel finds that out.
	_, _ = io.WriteString(c, established)
	p.tunnel(c, &way, server, func() error {
		if p.config.Open {
			return p.openIfBound(c.greetingIfTLS(), t)
		}
		_, err := p.screenTLS(c, t)
		return err
	})
}

// serveRedirected serves a client that believes it has reached the server.
func (p *Proxy) serveRedirected(c *client) {
	destination, err := p.listeners.OriginalDestination(c.Conn)
	if err != nil || !destination.IsValid() {
		c.abort()
		return
	}
	t := target{p.names.nameOf(destination.Addr().Unmap().WithZone("").String()), destination.Port()}
	// Companies' proxies pass requests to port 80, but seldom a tunnel.
	if t.port == 80 && p.relayed(t) && c.speaksHTTP(patience) {
		p.web.servePinned(c, t)
		return
	}
	way, server, err := p.prepare(c, t, p.bound(t))
	if err != nil {
		c.turnAway(err)
		return
	}
	p.tunnel(c, &way, server, func() error { _, err := p.screenTLS(c, t); return err })
}

// serveLoopback joins a client to the same port on the host's loopback.
func (p *Proxy) serveLoopback(c *client) {
	local, err := netip.ParseAddrPort(c.LocalAddr().String())
	if err != nil {
		return
	}
	_, server, err := p.prepare(c, target{"localhost", local.Port()}, false)
	if err != nil {
		c.turnAway(err)
		return
	}
	_ = p.relay(c, server, func() error { return nil })
}

// bound reports whether TLS toward t is to be opened.
func (p *Proxy) bound(t target) bool {
	return p.opener != nil &&
		(intercept.Wants(p.config.Secrets(), t.host, t.port) || p.config.Carrier != nil && p.config.Carrier.Serves(t.host, t.port))
}

// prepare decides about t and dials it, unless that is left for later.
func (p *Proxy) prepare(c *client, t target, later bool) (route, net.Conn, error) {
	way, err := p.decide(p.ctx, c, t)
	if err != nil || later {
		return way, nil, err
	}
	server, err := p.dial(p.ctx, way)
	return way, server, err
}

// tunnel carries an allowed connection. Without a server it dials one, once it
// is clear that the opener, which has its own, will not take the client.
// greet judges the client's first bytes.
func (p *Proxy) tunnel(c *client, way *route, server net.Conn, greet func() error) {
	var err error
	if server == nil && c.speaksWithin(firstWord) {
		err = greet()
	}
	if server == nil && err == nil {
		if server, err = p.dial(p.ctx, *way); err != nil {
			c.turnAway(err)
			return
		}
	}
	if err == nil {
		err = p.relay(c, server, func() error {
			if !p.config.Open {
				return p.screen(c, server, way.target)
			}
			if err := c.await(); err != nil {
				return err
			}
			return greet()
		})
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		p.record(refused.Decision)
		c.turnAway(refused)
	} else if errors.Is(err, errOpen) {
		defer p.opening.hold(way)()
		p.opener.Serve(c, way.host, way.port)
	}
}

// relay copies both ways, and closes server. The server's bytes flow at once,
// the client's after screen. If screen returns a refusal or errOpen, so does
// relay, and the client stays open.
func (p *Proxy) relay(c *client, server net.Conn, screen func() error) error {
	defer server.Close()
	defer context.AfterFunc(p.ctx, func() { reset(server) })()
	received := make(chan struct{})
	go func() {
		defer close(received)
		defer parallel.Contain(nil)
		if err := pump(c.Conn, server); !errors.Is(err, net.ErrClosed) {
			passEnd(c.Conn, server, err)
		}
	}()
	err := screen()
	if _, refused := errors.AsType[*refusal](err); refused || errors.Is(err, errOpen) {
		server.Close()
		<-received
		return err
	}
	if err == nil {
		err = c.pass(server, len(c.unread))
	}
	if err == nil {
		c.unread = nil
		err = pump(server, c.Conn)
	}
	passEnd(server, c.Conn, err)
	<-received
	return nil
}

// screen checks the host that the client asks the server for. It passes HTTP
// requests on one by one, and returns when the rest is for no one to read.
func (p *Proxy) screen(c *client, server net.Conn, t target) error {
	for {
		if err := c.await(); err != nil {
			return err
		}
		if isTLS, err := p.screenTLS(c, t); isTLS || err != nil {
			return err
		}
		if isHTTP, err := c.startsRequest(server); errors.Is(err, errLongHead) {
			return t.refuseRequest(err)
		} else if !isHTTP || err != nil {
			return err
		}
		if err := p.screenRequest(c, server, t); err != nil {
			return err
		}
	}
}

// screenTLS reports whether the client speaks TLS, and if so judges its greeting.
func (p *Proxy) screenTLS(c *client, t target) (bool, error) {
	isTLS, err := c.speaksTLS()
	if !isTLS && err == nil {
		return false, nil
	}
	var hello *tls.ClientHelloInfo
	if err == nil {
		hello, err = c.greeting()
	}
	if err != nil {
		return true, t.refuse(unreadable("TLS greeting", err), "use a client that speaks standard TLS")
	}
	if refused := p.judgeClaim(c, t, "TLS server name", hello.ServerName); refused != nil {
		return true, refused
	}
	return true, p.openIfBound(hello, t)
}
