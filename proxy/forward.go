package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

// forward judges one request and streams it to t. The name is judged here,
// because a pooled connection skips the dialer, and the addresses there.
func (w *web) forward(response http.ResponseWriter, request *http.Request, c *client, scheme string, t target) {
	p := w.proxy
	// The server watches a client itself only once its request's body is read.
	reason, refused := p.judge(request.Context(), c, t, request.Body != http.NoBody)
	if refused == nil && c.pinned != nil {
		refused = p.judgeClaim(c, t, "Host header", withoutPort(request.Host))
	}
	transport := w.direct
	if refused == nil && scheme == "http" && p.relayed(t) {
		transport = w.relayed
		_, err := p.resolve(request.Context(), t)
		errors.As(err, &refused)
	}
	if refused != nil {
		p.record(refused.Decision)
		respond(response, refused)
		return
	}

	allow := sync.OnceFunc(func() { p.record(t.allow(reason)) })
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { allow() }}
	forwarder := httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		BufferPool:    httpkit.Chunks{},
		ErrorLog:      httpkit.Silent,
		Rewrite:       func(r *httputil.ProxyRequest) { aim(r, scheme, t) },
		ModifyResponse: func(answer *http.Response) error {
			if transport == w.relayed && answer.StatusCode == http.StatusProxyAuthRequired {
				return p.upstream.declined(answer.StatusCode)
			}
			if answer.StatusCode != http.StatusSwitchingProtocols {
				response.Header()["Content-Type"] = nil // or a missing one is guessed
			}
			return nil
		},
		ErrorHandler: func(response http.ResponseWriter, _ *http.Request, err error) {
			if refused, ok := errors.AsType[*refusal](err); ok {
				p.record(refused.Decision)
			} else {
				allow()
			}
			respond(response, err)
		},
	}
	// A server may answer while the request's body still arrives.
	_ = http.NewResponseController(response).EnableFullDuplex()
	whole := false
	defer func() {
		// HTTP/1.0 has no mark for a body's end, so only a reset shows a cut.
		if !whole && !request.ProtoAtLeast(1, 1) {
			c.abort()
		}
	}()
	forwarder.ServeHTTP(response, request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	whole = true
}

// aim points a request at the target that was checked.
func aim(r *httputil.ProxyRequest, scheme string, t target) {
	httpkit.KeepAsSent(r)
	r.Out.URL.Scheme, r.Out.URL.Host = scheme, t.String()
	r.Out.Host = strings.TrimSuffix(t.String(), ":"+defaultPorts[scheme])
}

// dial takes back an address that aim wrote.
func (w *web) dial(ctx context.Context, _, address string) (_ net.Conn, err error) {
	defer parallel.Contain(&err)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, err
	}
	return w.proxy.reach(ctx, target{host, uint16(number)})
}

// dialTLS serves clients that send an https URL in place of a CONNECT.
func (w *web) dialTLS(ctx context.Context, network, address string) (_ net.Conn, err error) {
	defer parallel.Contain(&err)
	conn, err := w.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	return handshake(w.proxy.ctx, conn, host, w.proxy.roots())
}
