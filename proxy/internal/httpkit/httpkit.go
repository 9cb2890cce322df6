// Package httpkit is what the proxy's two HTTP sides, cleartext and opened TLS, share.
package httpkit

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
)

const (
	// ChunkSize is the length of what Chunks lends.
	ChunkSize = 32 << 10
	// IdleTimeout is how long a connection is kept for another request.
	IdleTimeout = 90 * time.Second
	// MaxResponseHeader is in bytes.
	MaxResponseHeader = 1 << 20
)

// Silent replaces net/http's log, whose lines can quote a secret.
var Silent = log.New(io.Discard, "", 0)

// Chunks lends copy buffers.
type Chunks struct{}

var chunkPool = sync.Pool{New: func() any { return new([ChunkSize]byte) }}

// Get lends a buffer.
func (Chunks) Get() []byte { return chunkPool.Get().(*[ChunkSize]byte)[:] }

// Put takes one back.
func (Chunks) Put(b []byte) { chunkPool.Put((*[ChunkSize]byte)(b)) }

// NewTransport returns a pool of connections, which the caller gives its dialers.
// Those run on goroutines where nothing recovers.
func NewTransport() *http.Transport {
	return &http.Transport{
		DisableCompression:     true,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        IdleTimeout,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: MaxResponseHeader,
	}
}

// KeepAsSent restores what ReverseProxy tidies for the sake of a server behind it.
// Here that is the client's business.
func KeepAsSent(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = slices.Clone(values)
		}
	}
}

// Explain is a failure as the body of a response.
func Explain(err error) string {
	if hint := problem.HintOf(err); hint != "" {
		return fmt.Sprintf("parcai: %v\nhint: %s", err, hint)
	}
	return fmt.Sprintf("parcai: %v", err)
}

// AbortOnPanic, when a handler defers it, logs the panic that Silent would hide.
func AbortOnPanic() {
	if cause := recover(); cause != nil {
		if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it bare too
			_ = parallel.Bug(cause)
		}
		panic(http.ErrAbortHandler)
	}
}

// OneConn is a listener that yields Conn, and fails once Over is closed.
type OneConn struct {
	Conn  net.Conn
	Over  <-chan struct{}
	taken bool
}

func (l *OneConn) Accept() (net.Conn, error) {
	if l.taken {
		<-l.Over
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.Conn, nil
}

func (l *OneConn) Close() error   { return nil }
func (l *OneConn) Addr() net.Addr { return l.Conn.LocalAddr() }
