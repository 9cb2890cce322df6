package proxy

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/proxy/internal/httpkit"
)

func TestClientsAreBounded(t *testing.T) {
	server := serveTCP(t, echo)
	r := newRig(t, Config{})
	var last *client
	for range maxClients {
		conn, _ := net.Pipe()
		if last = r.admit(conn); last == nil {
			t.Fatal("refused below the limit")
		}
	}
	_, got := r.connect(at("a.test", server), "")
	contains(t, got, "503", "has 4096 connections open", "hint: open fewer")
	r.expect("-a new connection")
	if _, err := io.ReadAll(dialTo(t, r.listeners.Redirect)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a client that speaks no HTTP got %v, want a reset", err)
	}

	for range maxTurningAway {
		r.turningAway <- struct{}{}
	}
	conn, peer := net.Pipe()
	if r.admit(conn) != nil || next(peer, 1) != "" {
		t.Error("a client past both limits was served")
	}
	r.expect("-a new connection -a new connection")

	last.Close()
	tunnel, _ := r.connect(at("a.test", server), "")
	contains(t, finish(tunnel, "there is room again"), "there is room again")
}

func TestRequestHeadersAreBounded(t *testing.T) {
	server := serveTCP(t, func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			send(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		}
	})
	r := newRig(t, Config{})
	for size, want := range map[int][2]string{maxHead - 200: {"200 OK", "200 OK"}, 2 * maxHead: {"431 Request Header Fields Too Large", "longer than 64 KiB"}} {
		headers := "Host: a.test\r\nA: " + strings.Repeat("a", size) + "\r\n"
		contains(t, request(t, dialTo(t, r.listeners.Proxy), "GET http://"+at("a.test", server), headers), want[0])
		contains(t, request(t, r.redirected("a.test", portNumber(server)), "GET /", headers), want[1])
	}
}

func TestGreetingsAreBounded(t *testing.T) {
	refusals := make(chan string, 1)
	r := newRig(t, Config{Record: func(decision Decision) {
		if !decision.Allowed {
			refusals <- decision.Rule
		}
	}})
	// A ClientHello of 60 KiB, in records of one byte.
	var records []byte
	for _, b := range append([]byte{1, 0, 0xf0, 0}, make([]byte, 0xf000)...) {
		records = append(records, 22, 3, 1, 0, 1, b)
	}
	if got := finish(r.redirected("a.test", portNumber(serveTCP(t, echo))), string(records)); got != "" {
		t.Errorf("the server got %d bytes", len(got))
	}
	contains(t, <-refusals, "TLS greeting", "longer than 64 KiB")
}

func TestAStalledHeadNamesTheLimit(t *testing.T) {
	conn, _ := net.Pipe()
	c := &client{Conn: conn}
	defer c.within(0)()
	contains(t, unreadable("TLS greeting", c.fill(firstRead)), "did not arrive within 30s")
}

func TestResponseHeadersAreBounded(t *testing.T) {
	endless := serveTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		send(conn, "HTTP/1.1 200 OK\r\nA: "+strings.Repeat("a", 2*httpkit.MaxResponseHeader))
		<-t.Context().Done()
	})
	r := newRig(t, Config{Upstream: endless.Addr().String(), NoProxy: "a.test"})
	contains(t, get(r.transport(), "http://"+at("a.test", endless)), "502", "headers exceeded 1048576 bytes")
	_, got := r.connect("far.test:443", "")
	contains(t, got, "502", "upstream proxy", "gave no HTTP answer")
}

func TestDNSQueriesAreBounded(t *testing.T) {
	conn := dialTo(t, newRig(t, Config{}).listeners.DNSStream)
	send(conn, string([]byte{(maxQuery + 1) >> 8, (maxQuery + 1) & 0xff}))
	if got, err := io.ReadAll(conn); len(got) > 0 || err != nil {
		t.Errorf("got %q, %v; want the connection closed", got, err)
	}
}
