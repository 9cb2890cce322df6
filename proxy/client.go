package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	maxClients  = 4096     // open connections of one sandbox
	maxHead     = 64 << 10 // bytes of a request's header or a TLS greeting
	headTimeout = 30 * time.Second
	retryPause  = 50 * time.Millisecond
)

var errLongHead = fmt.Errorf("it is longer than %d KiB", maxHead>>10)

// client is a connection from the sandbox whose bytes can be looked at before
// they are passed on. Bulk copies use Conn itself, which the kernel can splice.
type client struct {
	net.Conn
	unread   []byte  // taken from Conn, and not passed on yet
	lent     int     // bytes at the start of unread that the server has already
	pinned   *target // the only place that its HTTP requests may go, if any
	approved approval
	release  func()
	closed   chan struct{}
}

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
	if full {
		p.record(Decision{
			Host: "a new connection",
			Rule: fmt.Sprintf("the sandbox has %d connections open", maxClients),
			Hint: "open fewer at a time",
		})
	}
	reset(conn)
	return nil
}

// door hands a listener's clients to an HTTP server.
type door struct {
	net.Listener
	proxy *Proxy
}

func (d door) Accept() (net.Conn, error) {
	c, err := d.proxy.accept(d.Listener)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *client) Read(b []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *client) CloseWrite() error { return closeWrite(c.Conn) }

func (c *client) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *client) abort() {
	reset(c.Conn)
	c.release()
}

// fill waits for more bytes and adds them to unread.
func (c *client) fill(room int) error {
	if len(c.unread) >= maxHead {
		return errLongHead
	}
	c.unread = slices.Grow(c.unread, room)
	n, err := c.Conn.Read(c.unread[len(c.unread):cap(c.unread)])
	c.unread = c.unread[:len(c.unread)+n]
	if n > 0 {
		return nil
	}
	return err
}

// pass writes the first n unread bytes to w.
func (c *client) pass(w io.Writer, n int) error {
	if n == 0 {
		return nil
	}
	_, err := w.Write(c.unread[min(c.lent, n):n])
	c.unread, c.lent = append(c.unread[:0], c.unread[n:]...), max(c.lent-n, 0)
	return err
}

// within limits reads to the given time, until the result is called.
func (c *client) within(limit time.Duration) (lift func()) {
	_ = c.SetReadDeadline(time.Now().Add(limit))
	return func() { _ = c.SetReadDeadline(time.Time{}) }
}

// peeker reads a client's bytes and leaves them unread.
type peeker struct {
	client *client
	seen   int
	// spill, once set, takes the bytes seen before more are waited for.
	spill io.Writer
}

func (p *peeker) Read(b []byte) (int, error) {
	if p.seen == len(p.client.unread) {
		room := firstRead
		if p.spill != nil {
			if err := p.client.pass(p.spill, p.seen); err != nil {
				return 0, err
			}
			p.seen, room = 0, chunkSize
		}
		if err := p.client.fill(room); err != nil {
			return 0, err
		}
	}
	n := copy(b, p.client.unread[p.seen:])
	p.seen += n
	return n, nil
}
