package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/parcai/parcai/proxy/internal/httpkit"
)

const (
	maxHead     = 64 << 10 // bytes of a request's header or a TLS greeting
	headTimeout = 30 * time.Second
)

var errLongHead = fmt.Errorf("it is longer than %d KiB", maxHead>>10)

// unreadable names the limit that a client's first message passed, if any. Other
// causes may quote the message.
func unreadable(what string, cause error) string {
	reason := "its " + what + " cannot be read"
	switch {
	case errors.Is(cause, errLongHead):
		return fmt.Sprintf("%s: %v", reason, errLongHead)
	case errors.Is(cause, os.ErrDeadlineExceeded):
		return fmt.Sprintf("%s: it did not arrive within %s", reason, headTimeout)
	}
	return reason
}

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
			p.seen, room = 0, httpkit.ChunkSize
		}
		if err := p.client.fill(room); err != nil {
			return 0, err
		}
	}
	n := copy(b, p.client.unread[p.seen:])
	p.seen += n
	return n, nil
}
