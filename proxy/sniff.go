package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// firstRead holds a TLS greeting with a post-quantum key.
	firstRead = 4 << 10
	// patience is how long a few bytes may wait for those that would tell their protocol.
	patience = 500 * time.Millisecond
)

type protocol int

const (
	tooShort     protocol = iota // to tell
	requestStart                 // of an HTTP request line that has not ended
	otherProtocol
	tlsProtocol
	httpProtocol
)

// identify tells the protocol from a client's first bytes.
func identify(b []byte) protocol {
	const handshakeRecord, versionMajor, clientHello = 22, 3, 1
	switch {
	case len(b) == 0:
		return tooShort
	case b[0] != handshakeRecord:
		return identifyHTTP(bytes.TrimLeft(b, "\r\n"))
	case len(b) > 1 && b[1] != versionMajor, len(b) > 5 && b[5] != clientHello:
		return otherProtocol
	case len(b) > 5:
		return tlsProtocol
	}
	return tooShort
}

func identifyHTTP(b []byte) protocol {
	const longestMethod = 20
	line, _, ended := bytes.Cut(b, []byte("\n"))
	method, rest, spaced := bytes.Cut(line, []byte(" "))
	switch {
	case len(method) > longestMethod || len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) > 0:
		return otherProtocol
	case ended && bytes.Contains(rest, []byte(" HTTP/1.")):
		return httpProtocol
	case ended:
		return otherProtocol
	case spaced && (bytes.HasPrefix(rest, []byte("/")) || bytes.HasPrefix(rest, []byte("http"))):
		return requestStart
	}
	return tooShort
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

// sniff tells the protocol of the unread bytes, reading more if it must.
func (c *client) sniff() (protocol, error) {
	for {
		kind, limit := identify(c.unread), patience
		if kind == requestStart {
			limit = headTimeout
		} else if kind != tooShort {
			return kind, nil
		}
		lift := c.within(limit)
		err := c.fill(firstRead)
		lift()
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return otherProtocol, nil
		case kind == requestStart:
			return httpProtocol, nil // and its reader will refuse it
		case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, errLongHead):
			return otherProtocol, nil
		default:
			return kind, err
		}
	}
}

var errGreeted = errors.New("the greeting was read")

// serverName returns the name in the client's TLS greeting, and leaves that unread.
func (c *client) serverName() (name string, err error) {
	defer c.within(headTimeout)()
	err = tls.Server(listenOnly{c, &peeker{client: c}}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = hello.ServerName
			return nil, errGreeted
		},
	}).Handshake()
	if errors.Is(err, errGreeted) {
		return name, nil
	}
	return "", err
}

// listenOnly lets crypto/tls parse a greeting without answering it.
type listenOnly struct {
	net.Conn
	from io.Reader
}

func (l listenOnly) Read(b []byte) (int, error) { return l.from.Read(b) }
func (listenOnly) Write(b []byte) (int, error)  { return len(b), nil }
func (listenOnly) Close() error                 { return nil }
