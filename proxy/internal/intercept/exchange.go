package intercept

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

// exchange is one request and its response.
type exchange struct {
	interceptor *Interceptor
	to          target
	w           http.ResponseWriter
	proxy       httputil.ReverseProxy
	unmasker    *unmasker
	signed      *awsRequest // nil unless the request is to be signed again
	masker      *masker
	swapped     []string    // the names of the secrets in the header and query
	http1       bool        // on the client's side
	uploading   atomic.Bool // the request body has not been read to its end
}

func (i *Interceptor) handle(w http.ResponseWriter, r *http.Request, to target, serverName string) {
	defer httpkit.AbortOnPanic()
	to, err := to.named(serverName, r.Host)
	if err != nil {
		refuse(w, http.StatusMisdirectedRequest, httpkit.Explain(err))
		return
	}
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		refuse(w, http.StatusForbidden, fmt.Sprintf("parcai: a secret is bound to %s, so a request to it must name a path, and cannot be a tunnel", to))
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	secrets := i.issued.after(i.options.Secrets())
	e := &exchange{interceptor: i, to: to, w: w, unmasker: newUnmasker(secrets, to), masker: i.maskerFor(secrets), http1: r.ProtoMajor == 1}
	if err := e.admit(r); err != nil {
		e.uploading.Store(r.ContentLength != 0)
		e.closeIfUploading()
		refuse(w, http.StatusForbidden, httpkit.Explain(err))
		return
	}
	if hold := i.options.Hold; hold != nil {
		if refusal := hold(e.outgoing(r)); refusal != nil {
			refusal.ServeHTTP(w, r)
			return
		}
	}
	e.proxy = httputil.ReverseProxy{
		Rewrite:        e.rewrite,
		Transport:      e,
		ModifyResponse: e.respond,
		ErrorHandler:   e.fail,
		ErrorLog:       httpkit.Silent,
		BufferPool:     httpkit.Chunks{},
	}
	e.proxy.ServeHTTP(w, r)
}

// admit finds what the request needs of the real values, or why it cannot have them.
func (e *exchange) admit(r *http.Request) (err error) {
	if e.signed, err = readAWS(r, e.unmasker.all, e.to); err != nil {
		return err
	}
	return e.unmasker.fetch(r.Context(), r.Header)
}

func (e *exchange) rewrite(r *httputil.ProxyRequest) {
	out := r.Out
	out.URL.Scheme, out.URL.Host, out.URL.User = "https", e.to.String(), nil
	httpkit.KeepAsSent(r)
	out.Trailer = r.In.Trailer
	out.Header.Del(extensionsHeader)
	limitCodings(out.Header)

	u := e.unmasker
	u.header(out.Header)
	out.URL.RawQuery = u.query(out.URL.RawQuery)
	if e.signed != nil {
		e.signed.signAgain(out, u)
	}
	if echoes := append(u.weakEchoes(), u.echoes...); len(echoes) > 0 {
		e.masker = e.masker.with(echoes)
	}
	if tell := e.interceptor.options.Missed; tell != nil {
		if names := u.unswapped(out); len(names) > 0 {
			tell(Miss{Host: e.to.host, Port: e.to.port, Secrets: names})
		}
	}
	e.swapped = slices.Sorted(slices.Values(u.names))
	if out.Body != nil {
		e.rewriteBody(out, u)
	}
}

func (e *exchange) rewriteBody(out *http.Request, u *unmasker) {
	e.uploading.Store(true)
	var body io.Reader = endWatcher{out.Body, func() { e.uploading.Store(false) }}
	if pairs := u.bodyPairs(out.Header); len(pairs) > 0 && e.signed == nil {
		body = newReplacer(pairs).reader(body, func(name string) {
			if u.note(name) {
				e.report(name)
			}
		})
		if slices.ContainsFunc(pairs, func(p pair) bool { return len(p.from) != len(p.to) }) {
			out.ContentLength = -1
		}
	}
	out.Body = readCloser{body, out.Body.Close}
}

func (e *exchange) report(names ...string) {
	if len(names) > 0 {
		e.interceptor.options.Swapped(e.to.host, e.to.port, names)
	}
}

// RoundTrip sends the rewritten request.
func (e *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	report := sync.OnceFunc(func() { e.report(e.swapped...) }) // a retry gets a second connection
	// The newer hook runs first, so ReverseProxy's own copies a masked header.
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { report() },
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) (err error) {
			defer parallel.Contain(&err)
			e.masker.header(http.Header(header))
			return nil
		},
	}))
	send := e.interceptor.requests
	if r.Header.Get("Upgrade") != "" {
		send = e.interceptor.upgrades
	}
	if carry := e.interceptor.options.Carry; carry != nil {
		return carry(r, send)
	}
	return send.RoundTrip(r)
}

func (e *exchange) respond(res *http.Response) error {
	if res.StatusCode == http.StatusSwitchingProtocols {
		return e.masker.upgrade(res)
	}
	if err := e.masker.response(res); err != nil {
		return err
	}
	if e.signed != nil && e.signed.mayIssueKeys() {
		if err := e.interceptor.issued.fakeIn(res, e.signed.key); err != nil {
			return err
		}
	}
	if _, ok := res.Header["Content-Type"]; !ok {
		e.w.Header()["Content-Type"] = nil // or net/http guesses one
	}
	if e.http1 && len(res.Trailer) > 0 {
		res.Header.Del("Content-Length") // only chunks can carry trailers
	}
	// gRPC needs the header of an empty response to end its stream.
	if res.ContentLength != 0 {
		e.proxy.FlushInterval = -1
	}
	e.closeIfUploading()
	return nil
}

func (e *exchange) fail(w http.ResponseWriter, _ *http.Request, err error) {
	e.closeIfUploading()
	refuse(w, http.StatusBadGateway, e.masker.text(httpkit.Explain(fmt.Errorf("%s: %w", e.to, err))))
}

// closeIfUploading retires an HTTP/1 connection whose answer overtook its
// request: what is left of the body must not be read as the next one.
func (e *exchange) closeIfUploading() {
	if e.http1 && e.uploading.Load() {
		e.w.Header().Set("Connection", "close")
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	http.Error(w, strings.ToValidUTF8(message, "?"), status)
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// endWatcher reports that its Reader came to a clean end.
type endWatcher struct {
	io.Reader
	ended func()
}

func (w endWatcher) Read(into []byte) (int, error) {
	n, err := w.Reader.Read(into)
	if err == io.EOF {
		w.ended()
	}
	return n, err
}
