package remote

import (
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/elazarl/goproxy"
)

// Proxy is a company's proxy. It wants a password, and leads to one server
// whatever the target.
type Proxy struct {
	Address string

	mu      sync.Mutex
	targets []string
}

// ServeProxy starts one. Credentials are "user:password".
func ServeProxy(t testing.TB, credentials string, destination *Server) *Proxy {
	p, tunnels := &Proxy{}, goproxy.NewProxyHttpServer()
	tunnels.Logger = log.New(io.Discard, "", 0)
	tunnels.ConnectDial = func(network, _ string) (net.Conn, error) { return net.Dial(network, "127.0.0.1:"+destination.Port) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			p.mu.Lock()
			p.targets = append(p.targets, r.Host)
			p.mu.Unlock()
			tunnels.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.Address = server.Listener.Addr().String()
	return p
}

// Targets returns those of all the tunnels so far.
func (p *Proxy) Targets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.targets)
}
