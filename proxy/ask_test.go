package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// person answers each question with what is sent to answers.
type person struct {
	asked     atomic.Int32
	answers   chan bool
	withdrawn chan struct{}
}

func askingRig(t *testing.T, config Config) (*rig, *person) {
	who := &person{answers: make(chan bool, 8), withdrawn: make(chan struct{}, maxHeld)}
	config.Ask = func(ctx context.Context, _ string, _ uint16) (bool, string) {
		who.asked.Add(1)
		select {
		case yes := <-who.answers:
			return yes, fmt.Sprint("the answer was ", yes)
		case <-ctx.Done():
			who.withdrawn <- struct{}{}
			return false, ""
		}
	}
	return newRig(t, config), who
}

func (who *person) expect(t *testing.T, want int32) {
	t.Helper()
	if got := who.asked.Load(); got != want {
		t.Errorf("%d questions, want %d", got, want)
	}
}

func (r *rig) awaitHeld(want int) {
	r.t.Helper()
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(time.Millisecond) {
		r.questions.mu.Lock()
		held := r.questions.held
		r.questions.mu.Unlock()
		if held == want {
			return
		}
	}
	r.t.Fatalf("never held %d connections", want)
}

func (r *rig) sendToProxy(text string) *net.TCPConn {
	conn := dialTo(r.t, r.listeners.Proxy)
	send(conn, text)
	return conn
}

func TestWaitingConnectionsShareOneQuestion(t *testing.T) {
	r, who := askingRig(t, Config{Allow: lists("user", "b.test")})
	server := serveTCP(t, echo)
	tunnel := r.sendToProxy("CONNECT " + at("a.test", server) + " HTTP/1.1\r\n\r\n\x00early")
	direct := r.redirected("a.test", portNumber(server))
	bulk := strings.Repeat("\x00", 40<<10)
	send(direct, bulk)
	r.awaitHeld(2)
	r.expect("")
	who.answers <- true
	if want := established + "\x00early"; next(tunnel, len(want)) != want || next(direct, len(bulk)) != bulk {
		t.Error("bytes sent while waiting were lost")
	}
	who.expect(t, 1)
	r.expect("+a.test +a.test")
	contains(t, r.decisions[0].Rule, "the answer was true")

	who.answers <- false
	_, got := r.connect(at("a.test", server), "")
	contains(t, got, "403", "the answer was false", "network.allowlist in user")
	_, got = r.connect(at("b.test", server), "")
	contains(t, got, "200")
	who.expect(t, 2)
}

func TestAPooledConnectionDoesNotSkipTheQuestion(t *testing.T) {
	r, who := askingRig(t, Config{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		send(w, "got "+string(must(io.ReadAll(request.Body))))
	}))
	defer server.Close()
	address := at("a.test", server.Listener)
	first := r.transport()
	first.MaxConnsPerHost = 1
	who.answers <- true
	contains(t, get(first, "http://"+address)+get(first, "http://"+address), "200 got 200 got ")
	who.answers <- false
	contains(t, get(r.transport(), "http://"+address), "403")
	who.expect(t, 2)

	post := r.sendToProxy("POST http://" + address + " HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nContent-Length: 4\r\n\r\nbo")
	r.awaitHeld(1)
	send(post, "dy")
	who.answers <- true
	contains(t, string(must(io.ReadAll(post))), "200", "got body")
}

func TestWhatNoAnswerOpens(t *testing.T) {
	firm := lists("admin", "a.test", "other.test", "localhost:1")
	r, who := askingRig(t, Config{Allow: slices.Concat(firm, lists("user")), Firm: firm, Block: lists("user", "a.test")})
	server := serveTCP(t, echo)
	for address, want := range map[string]string{at("a.test", server): "blocklist", at("b.test", server): "allowlist of admin", at("localhost", server): "allowlist"} {
		_, got := r.connect(address, "")
		contains(t, got, "403", want)
	}
	who.expect(t, 0)
	who.answers <- true
	_, got := r.connect(at("other.test", server), "")
	contains(t, got, "403", "loopback addresses")
	for host, want := range map[string]bool{"169.254.169.254": true, "fe80::1": true, "x.localhost": true, "192.0.2.1": false} {
		if r.isGuarded(target{host, 80}) != want {
			t.Errorf("%s: want guarded to be %v", host, want)
		}
	}
}

func TestAnApprovedAddressCoversItsNames(t *testing.T) {
	r, _ := askingRig(t, Config{Allow: lists("user"), Block: lists("user", "b.test")})
	address := target{"192.0.2.1", 443}
	approved := &client{approved: approval{target: address}}
	if r.judgeClaim(approved, address, "Host", "a.test") != nil || r.judgeClaim(approved, address, "Host", "b.test") == nil ||
		r.judgeClaim(&client{}, address, "Host", "a.test") == nil {
		t.Error("want only an approved connection to pass, and only to a name that is not blocked")
	}
}

func TestAQuestionEndsWithItsLastClient(t *testing.T) {
	r, who := askingRig(t, Config{})
	conns := []*net.TCPConn{
		r.sendToProxy("CONNECT new.test:1 HTTP/1.1\r\n\r\n"),
		r.sendToProxy("GET http://new.test:1 HTTP/1.1\r\nHost: new.test\r\n\r\n"),
		r.sendToProxy("POST http://new.test:1 HTTP/1.1\r\nHost: new.test\r\nContent-Length: 9\r\n\r\nx"),
		r.redirected("new.test", 1),
	}
	for i, conn := range conns {
		r.awaitHeld(len(conns) - i)
		if len(who.withdrawn) > 0 {
			t.Fatal("withdrawn while a client waits")
		}
		conn.Close()
	}
	<-who.withdrawn
	who.expect(t, 1)
	if strings.Contains(r.verdicts(), "?") {
		t.Errorf("looked up without an answer: %s", r.verdicts())
	}
}

func TestWaitingIsBounded(t *testing.T) {
	r, who := askingRig(t, Config{})
	for i := range maxHeld {
		if i == maxQuestions {
			r.awaitHeld(i)
			_, got := r.connect("another.test:1", "")
			contains(t, got, "403", "32 hosts")
		}
		r.sendToProxy(fmt.Sprintf("CONNECT h%d.test:1 HTTP/1.1\r\n\r\n", i%maxQuestions))
	}
	r.awaitHeld(maxHeld)
	_, got := r.connect("h0.test:1", "")
	contains(t, got, "403", "256 connections")
	r.Close()
	if len(who.withdrawn) != maxQuestions {
		t.Errorf("Close withdrew %d questions", len(who.withdrawn))
	}
}
