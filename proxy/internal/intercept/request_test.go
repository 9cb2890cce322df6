package intercept

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
)

func TestWants(t *testing.T) {
	same(t, "bound", Wants([]Secret{elsewhere, token}, host, 443), true)
	same(t, "unbound", Wants([]Secret{elsewhere}, host, 443), false)
}

func TestOnlyBoundFakesAreSwapped(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, r *http.Request) {
			same(t, "header", r.Header.Get("X-Key"), token.Real+" "+elsewhere.Fake+" "+password.Real)
			same(t, "query", r.URL.RawQuery, "z=%zz;a="+token.Real+"&b=RE%2FAL%2Bp%20w%26%22%3D1%C3%A9&c="+elsewhere.Fake+"&d=REAL%2Fwith%2Bsigns%3D")
			same(t, "body", string(must(io.ReadAll(r.Body))), token.Fake+password.Real+password.Real+elsewhere.Fake)
			same(t, "host", r.Host, host)
			for name := range r.Header {
				same(t, name+" was added", strings.Contains(name, "Forwarded") || name == "Accept-Encoding", false)
			}
			put(w, r.URL.RawQuery)
		})
		query := "/?z=%zz;a=%74" + token.Fake[1:] + "&b=" + url.QueryEscape(password.Fake) + "&c=" + elsewhere.Fake + "&d=" + reshaped.Fake
		body := iotest.OneByteReader(strings.NewReader(token.Fake + password.Fake + password.Fake + elsewhere.Fake))
		_, echo := r.fetch(request("POST", query, body, "X-Key", token.Fake+" "+elsewhere.Fake+" "+password.Fake))
		mentions(t, echo, token.Fake, "fa%2Fke")
		same(t, "reported", r.names(), "PASSWORD RESHAPED TOKEN")
	})
}

func TestBasicAuth(t *testing.T) {
	for _, c := range [][4]string{{"u", token.Fake, "u", token.Real}, {token.Fake, "", token.Real, ""}, {"me", password.Fake, "me", password.Real}} {
		r := newRig(t, false, false, func(w http.ResponseWriter, r *http.Request) {
			user, secret, _ := r.BasicAuth()
			same(t, "credentials", user+":"+secret, c[2]+":"+c[3])
			put(w, r.Header.Get("Authorization"))
		})
		req := request("GET", "/", nil)
		req.SetBasicAuth(c[0], c[1])
		_, echo := r.fetch(req)
		same(t, "echo", echo, req.Header.Get("Authorization"))
	}
}

func TestEncodedBodies(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, r *http.Request) {
			got := []string{r.FormValue("a"), r.FormValue("b")}
			if r.URL.Path == "/json" {
				same(t, "error", json.NewDecoder(r.Body).Decode(&got), nil)
			}
			same(t, r.URL.Path, fmt.Sprint(got), fmt.Sprint([]string{password.Real, reshaped.Real}))
			put(w, "seen")
		})
		for _, c := range [][3]string{
			{"/form", "application/x-www-form-urlencoded", url.Values{"a": {password.Fake}, "b": {reshaped.Fake}}.Encode()},
			{"/json", "application/json; charset=utf-8", string(must(json.Marshal([]string{password.Fake, reshaped.Fake})))},
		} {
			_, body := r.fetch(request("POST", c[0], strings.NewReader(c[2]), "Content-Type", c[1]))
			same(t, "answer", body, "seen")
		}
		same(t, "reported", r.names(), "PASSWORD RESHAPED PASSWORD RESHAPED")
	})
}

func TestSecretsAreReadForEachRequest(t *testing.T) {
	var known atomic.Bool
	r := newRig(t, true, true, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("X-Key") == token.Real, " ", token.Real)
	}, func(o *Options) {
		o.Secrets = func() []Secret { return map[bool][]Secret{true: {token}}[known.Load()] }
	})
	for _, want := range []bool{false, true, false} {
		known.Store(want)
		_, got := r.fetch(request("GET", "/", nil, "X-Key", token.Fake))
		same(t, "swapped", got, map[bool]string{true: "true " + token.Fake, false: "false " + token.Real}[want])
	}
}

func TestNamesMustAgree(t *testing.T) {
	r := newRig(t, false, false, func(w http.ResponseWriter, _ *http.Request) { put(w, "reached") })
	for _, c := range []struct {
		serverName, head string
		status           int
		text             string
	}{
		{host, "GET / HTTP/1.1\r\nHost: API.corp.test.:443", 200, "reached"},
		{host, "GET / HTTP/1.1\r\nHost: other.test", 421, `Host header is "other.test"`},
		{host, "GET / HTTP/1.1\r\nHost: " + host + ":8443", 421, "Host header"},
		{host, "GET / HTTP/1.1\r\nHost: " + host + ":65979", 421, "Host header"},
		{host, "GET https://other.test/ HTTP/1.1\r\nHost: " + host, 421, "Host header"},
		{host, "GET https:other.test HTTP/1.1\r\nHost: " + host, 403, "must name a path"},
		{host, "CONNECT " + host + ":443 HTTP/1.1\r\nHost: " + host, 403, "tunnel"},
		{"other.test", "GET / HTTP/1.1\r\nHost: " + host, 421, `server name is "other.test"`},
		{host, "GET / HTTP/1.1\r\nHost: " + host + "\r\nX: " + strings.Repeat("x", maxHeaderBytes+16<<10), 431, "Too Large"},
	} {
		r.tls.ServerName = c.serverName
		conn := r.dialTLS()
		go put(conn, c.head+"\r\n\r\n")
		res, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(res.Body)
		res.Body.Close()
		same(t, c.head[:20], res.StatusCode, c.status)
		mentions(t, string(body), c.text)
	}
}

func TestCleartextIsRefused(t *testing.T) {
	r := newRig(t, false, false, func(http.ResponseWriter, *http.Request) { t.Error("reached") })
	conn := must(net.Dial("tcp", r.address))
	defer conn.Close()
	put(conn, "GET / HTTP/1.1\r\nHost: "+host+"\r\n\r\n")
	mentions(t, string(must(io.ReadAll(conn))), "403", "must use TLS")
}

func TestFailuresNameTheCauseAndNoRealValue(t *testing.T) {
	for cause, change := range map[string]func(*Options){
		"unknown authority": func(o *Options) { o.Roots = x509.NewCertPool },
		"internal error":    func(o *Options) { o.Roots = func() *x509.CertPool { panic(token.Real) } },
		"malformed HTTP":    func(*Options) {},
		"no route": func(o *Options) {
			o.Dial = func(context.Context, string, uint16) (net.Conn, error) {
				return nil, fmt.Errorf("no route for %q", token.Real)
			}
		},
	} {
		r := newRig(t, true, false, func(w http.ResponseWriter, r *http.Request) {
			same(t, "reached on", cause, "malformed HTTP")
			conn, _, _ := http.NewResponseController(w).Hijack()
			put(conn, r.RequestURI+"\r\n\r\n")
			conn.Close()
		}, change)
		res, body := r.fetch(request("GET", "/?k="+token.Fake+"&l="+reshaped.Fake, nil))
		same(t, cause, res.StatusCode, http.StatusBadGateway)
		mentions(t, body, cause, host)
	}
}

func TestHeadersAreBounded(t *testing.T) {
	long := strings.Repeat("a", 2*maxHeaderBytes)
	r := newRig(t, false, false, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/long" {
			w.Header().Set("A", long)
		}
	})
	conn := r.dialTLS()
	go put(conn, "GET / HTTP/1.1\r\nA: "+long)
	expect(t, conn, "HTTP/1.1 431 Request Header Fields Too Large")

	res, body := r.fetch(request("GET", "/long", nil))
	same(t, "a long response header", res.StatusCode, http.StatusBadGateway)
	mentions(t, body, "headers exceeded 1048576 bytes")
	res, _ = r.fetch(request("GET", "/", nil, "A", long[:maxHeaderBytes/2]))
	same(t, "a header within the limit", res.StatusCode, http.StatusOK)
}

func TestPanicCostsOneRequest(t *testing.T) {
	for _, h2 := range []bool{false, true} {
		r := newRig(t, h2, h2, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			put(w, "fine")
		}, func(o *Options) { o.Swapped = func(string, uint16, []string) { panic("broken") } })
		if res, err := r.client.Do(request("GET", "/?"+token.Fake, nil)); err == nil {
			res.Body.Close()
			t.Error("the request survived its panic")
		}
		res, _ := r.fetch(request("POST", "/", strings.NewReader(password.Fake)))
		same(t, "a panic in the body", res.StatusCode, http.StatusBadGateway)
		_, body := r.fetch(request("GET", "/", nil))
		same(t, "the next request", body, "fine")
	}
}

func TestEndsReachUpstream(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		for _, end := range []string{"the client leaves", "Close"} {
			cancelled := make(chan struct{})
			r := start(func(w http.ResponseWriter, r *http.Request) {
				put(w, "first\n")
				<-r.Context().Done()
				close(cancelled)
			})
			res := r.send(request("GET", "/", nil))
			expect(t, res.Body, "first\n")
			if end == "Close" {
				r.Close()
				_, err := io.ReadAll(res.Body)
				same(t, "the response looks complete", err == nil, false)
			}
			res.Body.Close()
			await(t, end, cancelled)
		}
	})
}

func TestServeReturnsWhenTheClientLeaves(t *testing.T) {
	r := newRig(t, false, false, nil)
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() { r.Serve(far, host, 443); close(done) }()
	conn := tls.Client(near, r.tls)
	same(t, "handshake", conn.Handshake(), nil)
	near.Close()
	await(t, "Serve", done)
}
