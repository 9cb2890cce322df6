package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/proxy/internal/intercept"
)

// serveDiverted serves a client on the open network that believes it has reached the server.
// Only its TLS greeting tells which host that is.
func (p *Proxy) serveDiverted(c *client) {
	destination, err := p.listeners.OriginalDestination(c.Conn)
	if err != nil {
		c.abort()
		return
	}
	way := route{target: target{destination.Addr().String(), destination.Port()}, addrs: []netip.Addr{destination.Addr()}}
	p.tunnel(c, &way, nil, func() error {
		hello := c.greetingIfTLS()
		if hello == nil {
			return nil
		}
		if name, err := hostrule.Normalize(hello.ServerName); err == nil {
			way.host, way.orSiblings = name, true
		}
		// The Carrier's hosts are opened only for clients that were told of the proxy.
		if p.opener == nil || !intercept.Wants(p.config.Secrets(), way.host, way.port) {
			return nil
		}
		return p.openIfBound(hello, way.target)
	})
}

// greetingIfTLS returns nil unless a client's first bytes are a TLS greeting.
func (c *client) greetingIfTLS() (hello *tls.ClientHelloInfo) {
	if isTLS, _ := c.speaksTLS(); isTLS {
		hello, _ = c.greeting()
	}
	return hello
}

// openIfBound returns errOpen for a greeting that the opener is to answer.
func (p *Proxy) openIfBound(hello *tls.ClientHelloInfo, t target) error {
	if hello != nil && p.bound(t) && !p.opener.Passes(hello, t.host, t.port) {
		return errOpen
	}
	return nil
}

var errNoSibling = errors.New("the host has no other address")

// dialSibling tries the other addresses of a route's host, as the client would have if its
// connection had failed. A client that chose an address which the host lacks gets no other.
func (p *Proxy) dialSibling(ctx context.Context, way route) (net.Conn, error) {
	addrs, _ := p.lookup(ctx, "ip", way.host)
	others := slices.DeleteFunc(slices.Clone(addrs), func(addr netip.Addr) bool { return addr.Unmap() == way.addrs[0] })
	if len(others) == 0 || len(others) == len(addrs) {
		return nil, errNoSibling
	}
	return p.dial(ctx, route{target: way.target, addrs: others})
}
