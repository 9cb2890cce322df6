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

// admitListener turns a listener's connections into clients.
type admitListener struct {
	net.Listener
	proxy *Proxy
}

// Accept returns the next *client. It outlasts a shortage of descriptors.
func (l admitListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			if !retry(l.proxy.ctx, err) {
				return nil, net.ErrClosed
			}
		} else if c := l.proxy.admit(conn); c != nil {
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
		p.record(Decision{Host: "a new connection", Rule: errCrowded.Error(), Hint: hint})
		if c.speaksHTTP(patience) {
			c.answer(problem.New("refused: %w", errCrowded).Hint(hint))
			c.Close()
		}
	})
}
