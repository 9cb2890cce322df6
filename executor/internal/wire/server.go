package wire

import (
	"errors"
	"net"
	"syscall"
)

// Call is one request being served. Its handler owns the descriptors.
type Call[Q, R any] struct {
	ID      uint64
	Request Q
	FDs     []int
	conn    *Conn
}

// Progress sends a reply that others will follow.
func (c *Call[Q, R]) Progress(reply R, fds ...int) error {
	return c.conn.Send(envelope[R]{ID: c.ID, More: true, Body: reply}, fds...)
}

// Finish sends the last reply.
func (c *Call[Q, R]) Finish(reply R, fds ...int) error {
	return c.conn.Send(envelope[R]{ID: c.ID, Body: reply}, fds...)
}

// Serve handles each request in a goroutine of its own, until the peer is gone.
func Serve[Q, R any](conn *Conn, handle func(*Call[Q, R])) {
	for {
		var message envelope[Q]
		fds, err := conn.Receive(&message)
		if err != nil {
			return
		}
		go handle(&Call[Q, R]{ID: message.ID, Request: message.Body, FDs: fds, conn: conn})
	}
}

func peerGone(err error) bool {
	return errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ENOTCONN)
}
