package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestASlowGreetingIsStillJudged(t *testing.T) {
	server := serveTCP(t, echo)
	good, other := greeting("a.test", 1<<14), greeting("b.test", 1<<14)
	for name, c := range map[string]struct{ first, rest, want string }{
		"its own name":  {good[:1], good[1:], good},
		"one byte":      {other[:1], other[1:], ""},
		"five bytes":    {other[:5], other[5:], ""},
		"no more":       {other[:2], "", ""},
		"empty record":  {"\x16\x03\x01\x00\x00", other, ""},
		"warning":       {"\x15\x03\x01\x00\x02\x01\x5a", other, ""},
		"odd version":   {"\x16\x02", other[2:], ""},
		"only a length": {"\x16\x01", "\x00\x00\x07\x01", "\x16\x01\x00\x00\x07\x01"},
	} {
		conn := newRig(t, Config{}).redirected("a.test", portNumber(server))
		send(conn, c.first)
		if name == "one byte" {
			time.Sleep(patience)
		}
		time.Sleep(3 * grace)
		if got := finish(conn, c.rest); got != c.want {
			t.Errorf("%s: the server got %d bytes, want %d", name, len(got), len(c.want))
		}
	}
}

func TestAnUndecidedLineFlowsAndStaysScreened(t *testing.T) {
	server := serveTCP(t, echo)
	for _, line := range []string{"GET / HTTP/1.1", "get / HTTP/1.1", "\r\nM_1.x * HTTP/1.0", strings.Repeat("X", 30) + " /a HTTP/2.0"} {
		for _, cut := range []int{0, 1, 5, len(line) - 3} {
			for _, host := range []string{"a.test", "b.test"} {
				conn := newRig(t, Config{}).redirected("a.test", portNumber(server))
				request := line + "\r\nHost: " + host + "\r\n\r\n"
				send(conn, request[:cut])
				got := next(conn, cut) + finish(conn, request[cut:])
				if host == "b.test" {
					contains(t, got, request[:cut]+"HTTP/1.1 403", "names another host")
				} else if got != request {
					t.Errorf("cut at %d: got %q, want %q", cut, got, request)
				}
			}
		}
	}
}

func TestOddRequestLinesAreRefused(t *testing.T) {
	server := serveTCP(t, echo)
	for _, line := range []string{
		"GET\t/\tHTTP/1.1", " GET / http/1.1", "GET /" + strings.Repeat("a", 3*maxHead) + " HTTP/1.1",
		strings.Repeat("\r\n", maxHead) + "GET / HTTP/1.1",
	} {
		r := newRig(t, Config{})
		if got := finish(r.redirected("a.test", portNumber(server)), line+"\r\nHost: b.test\r\n\r\n"); strings.Contains(got, "b.test") {
			t.Errorf("%.20q got through", line)
		}
		r.expect("+a.test -a.test")
	}
}

func TestOtherProtocolsAreAnswered(t *testing.T) {
	server := serveTCP(t, echo)
	for _, pieces := range [][]string{
		{"PING\r\n", "PING\r\n"}, {"h", "ello", " /there", "\n", "more"}, {"*1\r\n$4\r\nPING\r\n"},
		{"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "\x00\x00\x00\x04"},
	} {
		conn := newRig(t, Config{}).redirected("a.test", portNumber(server))
		for _, piece := range pieces {
			send(conn, piece)
			contains(t, next(conn, len(piece)), piece)
		}
	}
}

func TestAnUntrustedServerIsARefusalAndNoSwap(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	config := masking(t, Config{})
	r := newRig(t, config)
	transport := r.transport()
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(config.CA.PEM())
	contains(t, get(transport, "https://"+at("example.com", server.Listener)+"?k=fake-0123456789"), "502", "network.ca_file")
	r.expect("+example.com -example.com")
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.decisions[len(r.decisions)-1]
	contains(t, last.Rule+last.Hint, "certificate is not trusted", "network.ca_file")
}
