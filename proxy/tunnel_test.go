package proxy

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestTunnelKeepsEarlyBytesAndHalfClose(t *testing.T) {
	server := serveTCP(t, func(conn net.Conn) { send(conn, string(must(io.ReadAll(conn)))) })
	r := newRig(t, Config{Allow: lists("f", "a.test")})
	conn, _ := r.connect(at("A.TEST.", server), "early ")
	bulk := strings.Repeat("0123456789", 2<<20)
	if got := finish(conn, bulk); got != "early "+bulk {
		t.Errorf("got %d bytes, starting %.20q", len(got), got)
	}
	r.expect("+a.test")
}

func TestConnectRefusals(t *testing.T) {
	server := serveTCP(t, echo)
	r := newRig(t, Config{Allow: lists("f.json", "dns.test", "a.test"), Block: lists("g.json", "bad.dns.test")})
	for _, c := range [][]string{
		{at("other.test", server), "403", "not in network.allowlist of f.json", `hint: add "other.test:`},
		{at("bad.dns.test", server), "403", "blocklist of g.json"},
		{at("0x7f.1", server), "403", `add "localhost:`},
		{at("dns.test", server), "403", "loopback addresses"},
		{"a.test", "400", "port"},
		{"a..test:1", "400", "not a host"},
	} {
		_, got := r.connect(c[0], "")
		contains(t, got, c[1:]...)
	}
	r.expect("-other.test -bad.dns.test -127.0.0.1 -dns.test ?dns.test")
	server.Close()
	_, got := r.connect(at("a.test", server), "")
	contains(t, got, "502", "connection refused")
}

func TestNameIsResolvedOnce(t *testing.T) {
	server := serveTCP(t, echo)
	r := newRig(t, Config{Allow: lists("f", "dns.test", at("localhost", server))})
	conn, _ := r.connect(at("dns.test", server), "")
	contains(t, finish(conn, "hello"), "hello")
	r.expect("+dns.test ?dns.test")
}

func greeter(conn net.Conn) {
	send(conn, "220 ready\r\n")
	echo(conn)
}

func masking(t *testing.T, config Config) Config {
	config.CA = must(LoadCA(t.TempDir()))
	config.Secrets = func() []Secret {
		return []Secret{{Name: "KEY", Real: "real-0123456789", Fake: "fake-0123456789", Hosts: lists("", "example.com")[0].Rules}}
	}
	return config
}

func TestServerMaySpeakFirst(t *testing.T) {
	server := serveTCP(t, greeter)
	r := newRig(t, masking(t, Config{}))
	for _, host := range []string{"a.test", "example.com"} {
		tunnel, _ := r.connect(at(host, server), "")
		for _, conn := range []*net.TCPConn{tunnel, r.redirected(host, portNumber(server))} {
			contains(t, next(conn, 11)+finish(conn, "QUIT"), "220 ready\r\nQUIT")
		}
	}
}

func TestServersResetIsNotAnEnd(t *testing.T) {
	server := serveTCP(t, func(conn net.Conn) {
		next(conn, 1)
		reset(conn)
	})
	conn, _ := newRig(t, Config{}).connect(at("a.test", server), "x")
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("the stream ended as if it were complete")
	}
}

// greeting returns a TLS client's first message, in records of the given size.
func greeting(name string, size int) string {
	var whole bytes.Buffer
	_ = tls.Client(recorder{to: &whole}, &tls.Config{ServerName: name}).Handshake()
	var records []byte
	for whole.Next(5); whole.Len() > 0; {
		part := whole.Next(size)
		records = append(append(records, 22, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
	}
	return string(records)
}

type recorder struct {
	net.Conn
	to io.Writer
}

func (recorder) Read([]byte) (int, error)      { return 0, io.EOF }
func (r recorder) Write(b []byte) (int, error) { return r.to.Write(b) }

func TestServerNameMustAgree(t *testing.T) {
	server := serveTCP(t, echo)
	for _, size := range []int{1, 50, 1 << 14} {
		r := newRig(t, Config{})
		good, other := greeting("a.test", size), greeting("b.test", size)
		for _, c := range [][2]string{{good, good}, {other, ""}, {good[:60], ""}} {
			if got := finish(r.redirected("a.test", portNumber(server)), c[0]); got != c[1] {
				t.Errorf("records of %d: the server got %d bytes, want %d", size, len(got), len(c[1]))
			}
		}
		r.expect("+a.test +a.test -a.test +a.test -a.test")
	}
}

func TestEveryHostHeaderInATunnelMustAgree(t *testing.T) {
	received := make(chan string, 1)
	server := serveTCP(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		received <- string(all)
	})
	r := newRig(t, Config{})
	body := strings.Repeat("GET / HTTP/1.1\r\nHost: b.test\r\n\r\n", 9000)
	good := "GET / HTTP/1.1\r\nhost:  A.test:80\r\n\r\n" +
		fmt.Sprintf("PUT / HTTP/1.1\r\nHost: a.test\r\nContent-Length: %d\r\n\r\n%s\r\n", len(body), body) +
		fmt.Sprintf("PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\nA: b\r\n\r\n", len(body), body)
	for bad, want := range map[string]string{
		"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n":                 "names another host, b.test",
		"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n":    "names another host, b.test",
		"GET http://a.test/ HTTP/1.1\r\nHost: b.test\r\n\r\n":    "names another host, b.test",
		"GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n": "cannot be read",
		"GET / HTTP/1.1\r\nA: " + strings.Repeat("a", 4*maxHead): "longer than 64 KiB",
	} {
		conn, _ := r.connect(at("a.test", server), "")
		contains(t, finish(conn, good+bad), "403 Forbidden", want)
		if got := <-received; strings.TrimSpace(got) != strings.TrimSpace(good) {
			t.Errorf("the server got %d bytes, want %d", len(got), len(good))
		}
	}
}

func TestRequestsInATunnelStreamAndUpgrade(t *testing.T) {
	conn := newRig(t, Config{}).redirected("a.test", portNumber(serveTCP(t, echo)))
	for _, piece := range []string{
		"PUT / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\na", "\r\n", "0\r\n\r\n",
		"GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\n\r\n", "\x81\x00",
	} {
		send(conn, piece)
		contains(t, next(conn, len(piece)), piece)
	}
}

func TestRedirectRefusals(t *testing.T) {
	server := serveTCP(t, greeter)
	r := newRig(t, Config{Allow: lists("f", "a.test")})
	contains(t, finish(r.redirected("b.test", portNumber(server)), "GET / HTTP/1.1\r\n\r\n"), "403 Forbidden", "allowlist of f")
	if got := next(r.redirected("127.0.0.1", portNumber(server)), 1); got != "" {
		t.Errorf("a silent client got %q", got)
	}
	r.expect("-b.test -127.0.0.1")
}

// elsewhere is a listener that claims another's port, as one in a sandbox does.
type elsewhere struct {
	net.Listener
	claimed net.Addr
}

type elsewhereConn struct {
	*net.TCPConn
	claimed net.Addr
}

func (e elsewhereConn) LocalAddr() net.Addr { return e.claimed }

func (e elsewhere) Accept() (net.Conn, error) {
	conn, err := e.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return elsewhereConn{conn.(*net.TCPConn), e.claimed}, nil
}

func TestLoopbackListeners(t *testing.T) {
	listed, unlisted := serveTCP(t, greeter), serveTCP(t, greeter)
	toListed, toUnlisted := elsewhere{listen(t), listed.Addr()}, elsewhere{listen(t), unlisted.Addr()}
	r := newRig(t, Config{Allow: lists("f", at("127.0.0.1", listed))}, toListed, toUnlisted)
	contains(t, finish(dialTo(t, toListed), "query"), "220 ready\r\nquery")
	if got := finish(dialTo(t, toUnlisted), "query"); got != "" {
		t.Errorf("an unlisted port answered %q", got)
	}
	r.expect("+localhost -localhost")
}

func rootsOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func TestTLSIsOpenedOnlyTowardBoundHosts(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		send(w, strings.ToUpper(r.URL.RawQuery))
	}))
	defer server.Close()
	config := masking(t, Config{ExtraRoots: rootsOf(server), Allow: lists("f", "example.com", "localhost")})
	r := newRig(t, config)
	trusting := func(roots []byte) *tls.Config {
		pool := x509.NewCertPool()
		pool.AppendCertsFromPEM(roots)
		return &tls.Config{RootCAs: pool, ServerName: "example.com"}
	}
	transport := r.transport()
	transport.TLSClientConfig = trusting(rootsOf(server))
	contains(t, get(transport, server.URL+"?k=fake-0123456789"), "200 K=FAKE-")

	transport = r.transport()
	transport.TLSClientConfig = trusting(config.CA.PEM())
	transport.TLSClientConfig.ServerName = ""
	contains(t, get(transport, "https://"+at("x.example.com", server.Listener)+"?k=fake-0123456789"), "200 K=REAL-")
	r.expect("+127.0.0.1 +x.example.com +x.example.com/KEY ?x.example.com")

	slow, _ := r.connect(at("example.com", server.Listener), "")
	time.Sleep(2 * firstWord)
	if err := tls.Client(slow, trusting(config.CA.PEM())).Handshake(); err != nil {
		t.Errorf("a late greeting was not opened: %v", err)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	deaf := serveTCP(t, func(conn net.Conn) {
		send(conn, "HTTP/1.1 200 OK\r\n\r\n")
		<-t.Context().Done()
	})
	r := newRig(t, masking(t, Config{}))
	halfClosed, _ := r.connect(at("a.test", deaf), "")
	_ = halfClosed.CloseWrite()
	plain := dialTo(t, r.listeners.Proxy)
	send(plain, "GET http://"+at("a.test", deaf)+" HTTP/1.1\r\nHost: a\r\n\r\n")
	opened, _ := r.connect(at("example.com", deaf), greeting("example.com", 1<<14))
	conns := []net.Conn{halfClosed, plain, opened, r.redirected("a.test", portNumber(deaf))}
	for _, conn := range conns {
		next(conn, 1)
	}
	r.Close()
	for i, conn := range conns {
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("connection %d stayed open", i)
		}
	}
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		all := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(all, "proxy.(*") && !strings.Contains(all, "intercept.") && !strings.Contains(all, "persistConn") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(all)
		}
	}
}
