package proxy

import (
	"context"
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
		if name, err := hostrule.Normalize(c.greetedName()); err == nil {
			way.host, way.orSiblings = name, true
		}
		// The Carrier's hosts are opened only for clients that were told of the proxy.
		return p.openIfTLS(c, p.opener != nil && intercept.Wants(p.config.Secrets(), way.host, way.port))
	})
}

// greetedName returns the server's name in a client's first bytes, if they are a TLS greeting.
func (c *client) greetedName() (name string) {
	if isTLS, _ := c.speaksTLS(); isTLS {
		name, _ = c.serverName()
	}
	return name
}

func (p *Proxy) openIfTLS(c *client, bound bool) error {
	if isTLS, _ := c.speaksTLS(); isTLS && bound {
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
