// Package intercept opens a sandbox's TLS toward the hosts that secrets are
// bound to. Fakes become real values on the way out, and real values become
// fakes on the way back.
package intercept

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

const (
	maxHeaderBytes = 1 << 20
	connectTimeout = 30 * time.Second
	headerTimeout  = time.Minute
)

// Secret is a real value and its stand-in, of equal length and at least 8 bytes.
type Secret struct {
	Name, Real, Fake string
	Hosts            []hostrule.Rule // who may receive the real value
	Bodies           bool            // swap in request bodies too
	Places           Places
	// Weak marks a word, which a response may hold by chance. It is masked only where the request carried it.
	Weak bool
	// Fetch, if set, yields the real value, of any length, once a request holds the fake.
	Fetch func(context.Context) (string, error)
	// AWS is set for a secret key, which only signs and is never sent.
	AWS *AWSKey
}

// Places are the parts of a request in which a secret is swapped. The zero value is any header, Basic auth and the query.
type Places struct {
	Headers []string // in lower case
	Basic   bool
	Query   []string // the names of parameters
}

// AWSKey is the rest of a secret key's credential. Of each part only Name, Real and Fake count.
type AWSKey struct {
	ID     Secret
	Tokens []Secret
}

func (s Secret) boundTo(host string, port uint16) bool {
	return slices.ContainsFunc(s.Hosts, func(r hostrule.Rule) bool { return r.Matches(host, port) })
}

// Wants reports whether a secret is bound to the normalised host.
func Wants(secrets []Secret, host string, port uint16) bool {
	return slices.ContainsFunc(secrets, func(s Secret) bool { return s.boundTo(host, port) })
}

// Options configure an Interceptor. Its functions are called concurrently.
type Options struct {
	CA *CA
	// Secrets is read for each request.
	Secrets func() []Secret
	// Roots is read for each upstream connection.
	Roots func() *x509.CertPool
	// Dial opens the plain connection to a target.
	Dial func(ctx context.Context, host string, port uint16) (net.Conn, error)
	// Hold, if set, sees each request before it gets its real values. A handler that it returns answers in the server's place.
	Hold func(Outgoing) http.Handler
	// Carry, if set, sends each request, which has its real values by then.
	Carry func(request *http.Request, send http.RoundTripper) (*http.Response, error)
	// Swapped hears of each secret swapped into a request, once, when a
	// verified connection carries that request.
	Swapped func(host string, port uint16, names []string)
	// Untrusted hears of each server whose certificate failed.
	Untrusted func(host string, port uint16, reason, hint string)
	// Missed may be nil.
	Missed func(Miss)
}

// Miss is a connection or a request whose fakes stayed fakes.
type Miss struct {
	Host    string
	Port    uint16
	Secrets []string
	// Distrusted says that the client refused the CA, and Secrets are then those bound to the host.
	// Otherwise they stood in a header or the query, and are not bound to that host or that place.
	Distrusted bool
}

// Interceptor serves one sandbox, and shares no upstream connection with another.
type Interceptor struct {
	options  Options
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	requests *http.Transport
	upgrades *http.Transport // HTTP/2 cannot switch protocols
	masker   atomic.Pointer[masker]
	verdicts verdicts
	issued   issuedKeys
}

// New returns an Interceptor, which must be closed.
func New(options Options) *Interceptor {
	i := &Interceptor{options: options}
	i.ctx, i.cancel = context.WithCancel(context.Background())
	i.requests = i.newTransport("h2", "http/1.1")
	i.upgrades = i.newTransport("http/1.1")
	return i
}

// Close ends every connection, on both sides.
func (i *Interceptor) Close() {
	i.cancel()
	i.requests.CloseIdleConnections()
	i.upgrades.CloseIdleConnections()
}

// Serve stands in for the normalised host toward a client that is about to send
// its ClientHello. It blocks until the connection is over, and closes it.
func (i *Interceptor) Serve(client net.Conn, host string, port uint16) {
	defer parallel.Contain(nil)
	ctx, cancel := context.WithCancel(i.ctx)
	defer cancel()
	defer client.Close()
	context.AfterFunc(ctx, func() { client.Close() })

	to := target{host, port}
	conn, kind, err := i.handshake(ctx, &watchedConn{Conn: client, closed: cancel}, to)
	var judged sync.Once
	defer judged.Do(func() { i.judgeSilence(kind, to, err) })
	if err != nil {
		return
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			judged.Do(func() { i.verdicts.note(kind, true, 0) })
			finished := false
			defer func() {
				// HTTP/1.0 has no framing: only a missing close_notify shows a cut.
				if !finished && !r.ProtoAtLeast(1, 1) {
					client.Close()
				}
			}()
			i.handle(w, r, to, conn.ConnectionState().ServerName)
			finished = true
		}),
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            headerTimeout,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     httpkit.Silent,
	}
	_ = server.Serve(&httpkit.OneConn{Conn: conn, Over: ctx.Done()})
}

func (i *Interceptor) handshake(ctx context.Context, client net.Conn, to target) (*tls.Conn, clientKind, error) {
	var kind clientKind
	conn := tls.Server(client, &tls.Config{
		NextProtos:             protocols,
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			kind = kindOf(hello, to.host)
			// A wrong name gets its certificate too, so that the client can read the refusal.
			if name, err := hostrule.Normalize(hello.ServerName); err == nil {
				return i.options.CA.leaf(name, time.Now())
			}
			return i.options.CA.leaf(to.host, time.Now())
		},
	})
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err := conn.HandshakeContext(ctx)
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		_ = client.SetWriteDeadline(time.Now().Add(connectTimeout))
		_, _ = io.WriteString(client, "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n"+
			"parcai: a secret is bound to "+to.String()+", so this connection must use TLS\n")
	}
	return conn, kind, err
}

// watchedConn reports its closing.
type watchedConn struct {
	net.Conn
	closed func()
}

func (c *watchedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}
