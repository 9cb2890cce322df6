package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
)

func TestPanicEndsOneConnection(t *testing.T) {
	server := serveTCP(t, echo)
	r := newRig(t, Config{Record: func(decision Decision) {
		if decision.Host == "b.test" {
			panic("broken")
		}
	}})
	bystander, _ := r.connect(at("a.test", server), "")
	got := finish(r.redirected("b.test", portNumber(server)), "1") +
		finish(dialTo(t, r.listeners.Proxy), "CONNECT "+at("b.test", server)+" HTTP/1.1\r\n\r\n2") +
		finish(r.redirected("a.test", portNumber(server)), "3") + finish(bystander, "4")
	if got != "34" {
		t.Errorf("got %q", got)
	}
}

func TestPanicInAPoolsDialEndsOneRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(describe))
	defer server.Close()
	r := newRig(t, Config{})
	for _, scheme := range []string{"http", "https"} {
		contains(t, request(t, dialTo(t, r.listeners.Proxy), "GET "+scheme+"://"+at("broken.test", server.Listener), "Host: a\r\n"), "502", "internal error")
	}
	contains(t, get(r.transport(), "http://"+at("a.test", server.Listener)), "200")
}

func TestPanicInAQuestionIsANo(t *testing.T) {
	r := newRig(t, Config{Ask: func(context.Context, string, uint16) (bool, string) { panic("broken") }})
	for range 2 {
		_, got := r.connect(at("a.test", serveTCP(t, echo)), "")
		contains(t, got, "403", "not approved")
	}
}

func TestPanicForOneAddressLeavesTheOthers(t *testing.T) {
	want, _ := net.Pipe()
	got, err := dialFirst(t.Context(), loopbacks, func(_ context.Context, addr netip.Addr) (net.Conn, error) {
		if addr == loopbacks[0] {
			panic("broken")
		}
		return want, nil
	})
	if got != want {
		t.Errorf("got %v, %v", got, err)
	}
}

// brokenConn panics when it is read.
type brokenConn struct{ net.Conn }

func (brokenConn) Read([]byte) (int, error) { panic("broken") }

func TestPanicInATunnelShowsAsACut(t *testing.T) {
	r, entrance := newRig(t, Config{}), listen(t)
	conn := dialTo(t, entrance)
	server := brokenConn{dialTo(t, serveTCP(t, echo))}
	if err := r.relay(r.admit(must(entrance.Accept())), server, func() error { return nil }); err != nil {
		t.Error(err)
	}
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("the stream ended as if it were complete")
	}
}

func TestPanicWhileWatchingEndsTheWait(t *testing.T) {
	conn, _ := net.Pipe()
	ctx, stop := (&client{Conn: brokenConn{conn}}).watch(context.Background())
	defer stop()
	if <-ctx.Done(); ctx.Err() == nil {
		t.Error("the wait goes on")
	}
}
