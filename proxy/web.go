package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/elazarl/goproxy"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

// web is the proxy's HTTP side.
type web struct {
	proxy   *Proxy
	server  *http.Server
	tunnels *goproxy.ProxyHttpServer
	direct  *http.Transport
	relayed *http.Transport // hands cleartext requests to the upstream proxy
}

type clientKey struct{}

func newWeb(p *Proxy) *web {
	w := &web{proxy: p, direct: httpkit.NewTransport(), relayed: httpkit.NewTransport()}
	w.server = &http.Server{
		Handler:           w,
		MaxHeaderBytes:    maxHead,
		ReadHeaderTimeout: headTimeout,
		IdleTimeout:       httpkit.IdleTimeout,
		ErrorLog:          httpkit.Silent,
		BaseContext:       func(net.Listener) context.Context { return p.ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, conn)
		},
	}

	// goproxy's constructor would give it a dialer of its own, taken from the
	// environment. It gets none, and every CONNECT is claimed.
	w.tunnels = &goproxy.ProxyHttpServer{Logger: httpkit.Silent}
	w.tunnels.OnRequest().HijackConnect(func(request *http.Request, conn net.Conn, _ *goproxy.ProxyCtx) {
		p.serveConnect(conn.(*client), request)
	})

	w.direct.DialContext = w.dial
	w.direct.DialTLSContext = w.dialTLS
	if p.upstream != nil {
		// The scheme stays http because the dialer adds any TLS.
		w.relayed.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: p.upstream.address, User: p.upstream.user})
		w.relayed.DialContext = func(context.Context, string, string) (_ net.Conn, err error) {
			defer parallel.Contain(&err)
			ctx, cancel := context.WithTimeout(p.ctx, dialTimeout)
			defer cancel()
			return p.upstream.dial(ctx)
		}
	}
	return w
}

func (w *web) closeIdle() {
	w.direct.CloseIdleConnections()
	w.relayed.CloseIdleConnections()
}

func (w *web) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	defer httpkit.AbortOnPanic()
	if !w.proxy.begin() {
		panic(http.ErrAbortHandler)
	}
	defer w.proxy.work.Done()
	c := request.Context().Value(clientKey{}).(*client)
	response = losslessHijacker{response, c}
	switch {
	case c.pinned != nil:
		w.forward(response, request, c, "http", *c.pinned)
	case !w.proxy.admits(request):
		challenge(response)
	case request.Method == http.MethodConnect:
		w.tunnels.ServeHTTP(response, request)
	case defaultPorts[request.URL.Scheme] == "":
		respond(response, badRequest{errors.New("this is a proxy: it takes CONNECT, and whole http and https URLs")})
	default:
		t, err := w.proxy.parseTarget(request.URL.Hostname(), portOf(request.URL))
		if err != nil {
			respond(response, badRequest{err})
			return
		}
		w.forward(response, request, c, request.URL.Scheme, t)
	}
}

// losslessHijacker keeps the bytes that a client sent right behind its request.
type losslessHijacker struct {
	http.ResponseWriter
	client *client
}

func (h losslessHijacker) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h losslessHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err == nil && buffered.Reader.Buffered() > 0 {
		early := make([]byte, buffered.Reader.Buffered())
		_, err = io.ReadFull(buffered, early)
		h.client.unread = append(early, h.client.unread...)
	}
	return conn, buffered, err
}

// servePinned serves the requests of a client that was on its way to t.
func (w *web) servePinned(c *client, t target) {
	c.pinned = &t
	_ = w.server.Serve(&httpkit.OneConn{Conn: c, Over: c.closed})
}
