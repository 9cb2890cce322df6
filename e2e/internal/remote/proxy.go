package remote

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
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
	p := &Proxy{}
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
			tunnel(w, "127.0.0.1:"+destination.Port)
		}
	}))
	t.Cleanup(server.Close)
	p.Address = server.Listener.Addr().String()
	return p
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffered)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Targets returns those of all the tunnels so far.
func (p *Proxy) Targets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.targets)
}
