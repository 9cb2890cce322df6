package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/problem"
)

const (
	maxClients     = 4096 // open connections of one sandbox
	maxTurningAway = 64   // further ones that are told why; the rest are reset
	retryPause     = 50 * time.Millisecond
)

// accept returns the next client. It outlasts a shortage of descriptors.
func (p *Proxy) accept(listener net.Listener) (*client, error) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			if !retry(p.ctx, err) {
				return nil, net.ErrClosed
			}
		} else if c := p.admit(conn); c != nil {
			return c, nil
		}
	}
}

// retry pauses after a listener's error, unless the listener is gone.
func retry(ctx context.Context, err error) bool {
	if errors.Is(err, net.ErrClosed) {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}

// admit returns nil for a connection that it has refused.
func (p *Proxy) admit(conn net.Conn) *client {
	c := &client{Conn: conn, closed: make(chan struct{})}
	c.release = sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.clients, c)
		close(c.closed)
	})
	p.mu.Lock()
	open, full := p.clients != nil, len(p.clients) >= maxClients
	if open && !full {
		p.clients[c] = struct{}{}
	}
	p.mu.Unlock()
	if open && !full {
		return c
	}
	if !open || !p.explainCrowd(c) {
		c.abort()
	}
	return nil
}

// explainCrowd tells a client past maxClients, and the record, why it is refused.
// It reports false if too many are being told already.
func (p *Proxy) explainCrowd(c *client) bool {
	const hint = "open fewer at a time"
	select {
	case p.turningAway <- struct{}{}:
	default:
		return false
	}
	return p.spawn(func() {
		defer func() { <-p.turningAway }()
		defer c.abort()
		defer context.AfterFunc(p.ctx, c.abort)()
		p.record(Decision{Host: "a new connection", Rule: crowded{}.Error(), Hint: hint})
		if c.speaksHTTP(patience) {
			c.answer(problem.New("refused: %w", crowded{}).Hint(hint))
			c.Close()
		}
	})
}

// admitListener hands a listener's clients to an HTTP server.
type admitListener struct {
	net.Listener
	proxy *Proxy
}

func (d admitListener) Accept() (net.Conn, error) {
	c, err := d.proxy.accept(d.Listener)
	if err != nil {
		return nil, err
	}
	return c, nil
}
