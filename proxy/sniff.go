package proxy

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// firstRead holds a TLS greeting with a post-quantum key.
	firstRead = 4 << 10
	// tlsPrefix is a record's header and the first byte in it.
	tlsPrefix = 6
	// grace is how long bytes that may start a request are kept from the server.
	grace = 20 * time.Millisecond
	// patience is how long we wait to learn whether a client could read an HTTP answer.
	patience = 500 * time.Millisecond
)

// mayBeTLS judges a client's first bytes. Its yes is final from tlsPrefix bytes on.
// A little-endian length, which MongoDB sends first, can start as a record does.
func mayBeTLS(b []byte) bool {
	const alert, handshake, versionMajor, clientHello = 21, 22, 3, 1
	switch {
	case len(b) == 0, b[0] != handshake && b[0] != alert, len(b) > 1 && b[1] >= 16:
		return false
	case len(b) < tlsPrefix:
		return true
	case b[1] != versionMajor && b[2] == 0 && b[3] == 0:
		return false // any other odd version is one that some server overlooks
	}
	// Servers may skip warnings and empty records before the greeting.
	length := binary.BigEndian.Uint16(b[3:])
	if b[0] == alert {
		return length == 2 && b[5] == 1
	}
	return b[5] == clientHello || length == 0 && b[5] == handshake
}

// await waits until the client has sent something.
func (c *client) await() error {
	if len(c.unread) > 0 {
		return nil
	}
	return c.fill(firstRead)
}

// speaksWithin reports whether the client sends something in the given time.
func (c *client) speaksWithin(limit time.Duration) bool {
	defer c.within(limit)()
	return c.await() == nil
}

// speaksTLS reports whether the unread bytes start TLS, reading more if it must.
// With an error, they ended or stalled before they could tell.
func (c *client) speaksTLS() (bool, error) {
	for mayBeTLS(c.unread) {
		if len(c.unread) >= tlsPrefix {
			return true, nil
		}
		lift := c.within(headTimeout)
		err := c.fill(firstRead)
		lift()
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// scanLine feeds line the unread bytes, and those that come in the given time, until it is decided.
func (c *client) scanLine(line *requestLine, limit time.Duration) error {
	line.feed(c.unread)
	if line.decided() {
		return nil
	}
	defer c.within(limit)()
	for !line.decided() {
		seen := len(c.unread)
		if err := c.fill(firstRead); err != nil {
			return err
		}
		line.feed(c.unread[seen:])
	}
	return nil
}

// startsRequest reports whether the unread bytes start an HTTP request. While
// that is open it lets server have them, since the client may be waiting for an
// answer. A server cannot act on so little of a request.
func (c *client) startsRequest(server io.Writer) (bool, error) {
	var line requestLine
	err := c.scanLine(&line, grace)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, errLongHead) {
		err = nil
	}
	long := false
	for err == nil && !line.decided() {
		if _, err := server.Write(c.unread[c.lent:]); err != nil {
			return false, err
		}
		if len(c.unread) >= maxHead {
			c.unread, long = c.unread[:0], true
		}
		c.lent = len(c.unread)
		err = c.fill(firstRead)
		line.feed(c.unread[c.lent:])
	}
	switch {
	case errors.Is(err, io.EOF):
		return false, nil
	case line.state == isRequest && long:
		return false, errLongHead
	}
	return line.state == isRequest, err
}

var errGreeted = errors.New("the greeting was read")

// greeting returns the client's TLS greeting, and leaves it unread.
func (c *client) greeting() (hello *tls.ClientHelloInfo, err error) {
	defer c.within(headTimeout)()
	err = tls.Server(listenOnly{c, &peeker{client: c}}, &tls.Config{
		GetConfigForClient: func(read *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = read
			return nil, errGreeted
		},
	}).Handshake()
	if errors.Is(err, errGreeted) {
		return hello, nil
	}
	return nil, err
}

// listenOnly lets crypto/tls parse a greeting without answering it.
type listenOnly struct {
	net.Conn
	from io.Reader
}

func (l listenOnly) Read(b []byte) (int, error) { return l.from.Read(b) }
func (listenOnly) Write(b []byte) (int, error)  { return len(b), nil }
func (listenOnly) Close() error                 { return nil }
