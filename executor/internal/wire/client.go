package wire

import (
	"errors"
	"sync"
)

// ErrClosed says that the peer is gone.
var ErrClosed = errors.New("the connection is closed")

// envelope ties replies to their request.
type envelope[T any] struct {
	ID   uint64
	More bool
	Body T
}

// Reply is one answer. Its receiver owns the descriptors.
type Reply[R any] struct {
	Body R
	FDs  []int
}

// Client sends requests of type Q and gets replies of type R, many at a time.
type Client[Q, R any] struct {
	conn *Conn
	done chan struct{}

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan Reply[R] // nil once the connection has ended
}

// backlog is how many replies to one request may wait for their reader.
const backlog = 8

// NewClient reads replies from conn until it ends.
func NewClient[Q, R any](conn *Conn) *Client[Q, R] {
	c := &Client[Q, R]{conn: conn, done: make(chan struct{}), pending: map[uint64]chan Reply[R]{}}
	go c.read()
	return c
}

// Done is closed when the connection has ended and every reply is delivered.
func (c *Client[Q, R]) Done() <-chan struct{} { return c.done }

// Close ends the connection.
func (c *Client[Q, R]) Close() { c.conn.Close() }

// Stream sends a request and returns its id and replies. The client closes the
// channel after the last reply, or when the connection ends. A reader that falls
// behind misses replies, though never the first or the last.
func (c *Client[Q, R]) Stream(request Q, fds ...int) (uint64, <-chan Reply[R], error) {
	replies := make(chan Reply[R], backlog)
	c.mu.Lock()
	if c.pending == nil {
		c.mu.Unlock()
		return 0, nil, ErrClosed
	}
	c.lastID++
	id := c.lastID
	c.pending[id] = replies
	c.mu.Unlock()
	if err := c.conn.Send(envelope[Q]{ID: id, Body: request}, fds...); err != nil {
		c.mu.Lock()
		delete(c.pending, id)
		c.mu.Unlock()
		if peerGone(err) {
			err = ErrClosed
		}
		return 0, nil, err
	}
	return id, replies, nil
}

// Call sends a request that has one reply.
func (c *Client[Q, R]) Call(request Q) (Reply[R], error) {
	_, replies, err := c.Stream(request)
	if err != nil {
		return Reply[R]{}, err
	}
	reply, ok := <-replies
	if !ok {
		return reply, ErrClosed
	}
	return reply, nil
}

func (c *Client[Q, R]) read() {
	for {
		var message envelope[R]
		fds, err := c.conn.Receive(&message)
		if err != nil {
			break
		}
		c.deliver(message, fds)
	}
	c.conn.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, replies := range c.pending {
		close(replies)
	}
	c.pending = nil
	close(c.done)
}

// deliver never blocks, so one slow caller cannot hold up the others.
func (c *Client[Q, R]) deliver(message envelope[R], fds []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.pending[message.ID]
	if replies == nil || message.More && len(replies) >= backlog-1 {
		CloseAll(fds)
		return
	}
	replies <- Reply[R]{Body: message.Body, FDs: fds}
	if !message.More {
		delete(c.pending, message.ID)
		close(replies)
	}
}
