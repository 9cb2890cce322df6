package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func describe(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintln(w, r.Host, r.RequestURI, r.Header)
}

func TestEachRequestIsJudged(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(describe))
	defer server.Close()
	r := newRig(t, Config{Allow: lists("f", "a.test", "dns.test")})
	transport := r.transport()
	for _, c := range [][]string{{"a.test", "200", "/p%2Fq?a;b"}, {"a.test", "200"}, {"b.test", "403", "allowlist of f"}, {"dns.test", "403", "loopback"}} {
		contains(t, get(transport, "http://"+at(c[0], server.Listener)+"/p%2Fq?a;b"), c[1:]...)
	}
	r.expect("+a.test +a.test -b.test -dns.test ?dns.test")
}

// request sends one raw request and returns the whole reply.
func request(t *testing.T, conn net.Conn, line, headers string) string {
	t.Helper()
	go send(conn, line+" HTTP/1.1\r\nConnection: close\r\n"+headers+"\r\n")
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

func TestRequestForms(t *testing.T) {
	plain, secure := httptest.NewServer(http.HandlerFunc(describe)), httptest.NewTLSServer(http.HandlerFunc(describe))
	defer plain.Close()
	defer secure.Close()
	r := newRig(t, Config{ExtraRoots: rootsOf(secure)})
	for _, c := range [][]string{
		{"GET http://" + at("A.test.", plain.Listener), "Proxy-Authorization: x\r\nX-Forwarded-For: y\r\n", at("a.test", plain.Listener) + " / map[X-Forwarded-For:[y]]"},
		{"GET https://" + at("example.com", secure.Listener), "", "200 OK"},
		{"GET https://" + at("a.test", secure.Listener), "", "failed to verify"},
		{"GET ftp://a.test/", "", "400 Bad"},
		{"GET /", "", "400 Bad"},
		{"GET /", "A: " + strings.Repeat("a", 2*maxHead) + "\r\n", "431"},
	} {
		contains(t, request(t, dialTo(t, r.listeners.Proxy), c[0], "Host: b.test\r\n"+c[1]), c[2])
	}
}

func TestResponsesStreamAndCutsShow(t *testing.T) {
	for _, version := range []string{"1.1", "1.0"} {
		heard := make(chan struct{})
		server := serveTCP(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			send(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n")
			<-heard
		})
		conn := dialTo(t, newRig(t, Config{}).listeners.Proxy)
		send(conn, "GET http://"+at("a.test", server)+" HTTP/"+version+"\r\nHost: a.test\r\n\r\n")
		response := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // the connection is closed
		contains(t, next(response.Body, 5), "first")
		close(heard)
		if _, err := io.ReadAll(response.Body); err == nil || response.Header["Content-Type"] != nil {
			t.Errorf("HTTP/%s: a cut response gave %v, with %v", version, err, response.Header)
		}
	}
}

func TestUpgrade(t *testing.T) {
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	server := serveTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		send(conn, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade+"hello ")
		echo(conn)
	})
	conn := dialTo(t, newRig(t, Config{}).listeners.Proxy)
	send(conn, "GET http://"+at("a.test", server)+" HTTP/1.1\r\nHost: a.test\r\n"+upgrade+"early ")
	contains(t, next(conn, 12)+finish(conn, "frame"), "HTTP/1.1 101", "hello early frame")
}

// company is an upstream proxy that plays every server itself.
func company(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic bWU6aHVudGVyLzI=" { // me:hunter/2
		http.Error(w, r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		send(w, "company fetched "+r.RequestURI)
		return
	}
	conn, _, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	send(conn, "HTTP/1.1 200 OK\r\n\r\ncompany reached "+r.RequestURI+" ")
	echo(conn)
}

func TestUpstream(t *testing.T) {
	local := serveTCP(t, greeter)
	for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		server := newServer(http.HandlerFunc(company))
		defer server.Close()
		config := Config{
			Allow:    lists("f", "far.test", "near.test", "a.test", "localhost"),
			Upstream: strings.Replace(server.URL, "//", "//me:hunter%2F2@", 1), NoProxy: "other.test .near.test a.test",
		}
		if server.TLS != nil {
			config.ExtraRoots = rootsOf(server)
		}
		r := newRig(t, config)
		for host, want := range map[string]string{"far.test": "company reached far.test:", "x.near.test": "220", "a.test": "220", "localhost": "220"} {
			conn, _ := r.connect(at(host, local), "")
			contains(t, finish(conn, "ping"), want, "ping")
		}
		contains(t, get(r.transport(), "http://far.test/x"), "200 company fetched http://far.test/x")
		contains(t, get(r.transport(), "http://other.test/x"), "403")
		contains(t, request(t, r.redirected("far.test", 80), "GET /y", "Host: far.test\r\n"), "company fetched http://far.test/y")
		contains(t, request(t, r.redirected("far.test", 80), "GET /y", "Host: a.test\r\n"), "403 Forbidden")
		if got := r.verdicts(); strings.Count(got, "?") != 1 || !strings.HasSuffix(got, "?x.near.test") {
			t.Errorf("only the NO_PROXY host needs a lookup: %s", got)
		}

		config.Upstream = strings.Replace(config.Upstream, "%2F", "", 1)
		r = newRig(t, config)
		_, answer := r.connect("far.test:443", "")
		for _, got := range []string{answer, get(r.transport(), "http://far.test/")} {
			contains(t, got, "502", "answered 407", "hint: check the user")
			if strings.Contains(got, "hunter") || strings.Contains(got, "Basic") {
				t.Errorf("credentials in %q", got)
			}
		}
	}
}

func TestStartRefusesBadConfig(t *testing.T) {
	for _, config := range []Config{
		{Upstream: "socks5://me:hunter2@p.test"}, {Upstream: "http://me:hunter2/x@p.test"}, {Upstream: "http://hunter2:1/x@p.test"},
		{ExtraRoots: []byte("hunter2")},
	} {
		listener := listen(t)
		if _, err := Start(config, Listeners{Proxy: listener}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", config, err)
		}
		if listener.Close() == nil {
			t.Error("the listener was left open")
		}
	}
	other := listen(t)
	if _, err := Start(Config{}, Listeners{DNSStream: other}); err == nil || other.Close() == nil {
		t.Errorf("without its main listener: %v, or another was left open", err)
	}
}
