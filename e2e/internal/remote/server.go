package remote

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// Request is what a server received.
type Request struct {
	Proto, Host, Query, Body string
	// Password is that of Basic authentication.
	Password string
	Header   http.Header
}

// Server answers "hello" at /hello, and whatever a test adds.
type Server struct {
	*http.ServeMux
	Port string

	scheme string

	mu       sync.Mutex
	requests []Request
}

// ServeTLS starts a server of HTTP/1.1 and HTTP/2, with a certificate for the names.
func (a *Authority) ServeTLS(t testing.TB, names ...string) *Server {
	s, server := newServer(t, "https")
	server.TLS = &tls.Config{Certificates: []tls.Certificate{a.issue(t, names)}, NextProtos: []string{"h2", "http/1.1"}}
	server.EnableHTTP2 = true
	server.StartTLS()
	return s
}

// Serve starts a server without TLS.
func Serve(t testing.TB) *Server {
	s, server := newServer(t, "http")
	server.Start()
	return s
}

func newServer(t testing.TB, scheme string) (*Server, *httptest.Server) {
	s := &Server{ServeMux: http.NewServeMux(), scheme: scheme}
	s.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") })
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.record))
	// Some tests fail a handshake on purpose.
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Port = strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s, server
}

func (s *Server) record(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_, password, _ := r.BasicAuth()
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Proto, r.Host, r.URL.RawQuery, string(body), password, r.Header.Clone()})
	s.mu.Unlock()
	s.ServeHTTP(w, r)
}

// URL returns the address of a path on this server, under a host's name.
func (s *Server) URL(host, path string) string { return s.scheme + "://" + host + ":" + s.Port + path }

// Take returns the requests since the last call.
func (s *Server) Take() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}
