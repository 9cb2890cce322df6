package intercept

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

const (
	host     = "api.corp.test"
	base     = "https://" + host
	patience = 20 * time.Second // only a failing test waits this long
)

var (
	token     = Secret{Name: "TOKEN", Real: "tok_REAL0123456789", Fake: "tok_fakeabcdefghij", Hosts: []hostrule.Rule{{Host: host}}}
	password  = Secret{Name: "PASSWORD", Real: `RE/AL+p w&"=1é`, Fake: `fa/ke+x y&"=2é`, Hosts: token.Hosts, Bodies: true}
	reshaped  = Secret{Name: "RESHAPED", Real: "REAL/with+signs=", Fake: "fakeOnlyLetters0", Hosts: token.Hosts, Bodies: true}
	elsewhere = Secret{Name: "OTHER", Real: "oth_REAL98765", Fake: "oth_fakezyxwv", Hosts: []hostrule.Rule{{Host: "other.test"}}, Bodies: true}
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// rig is a client, an Interceptor and a TLS server, all on loopback.
type rig struct {
	*Interceptor
	t       testing.TB
	address string // where the Interceptor stands in for host:443
	client  *http.Client
	tls     *tls.Config
	served  sync.WaitGroup

	mu      sync.Mutex
	swapped []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func poolOf(ca *CA) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(ca.PEM())
	return pool
}

func protocolsOf(h2 bool) []string {
	if h2 {
		return []string{"h2", "http/1.1"}
	}
	return []string{"http/1.1"}
}

func newRig(t testing.TB, clientH2, serverH2 bool, handler http.HandlerFunc, changes ...func(*Options)) *rig {
	publicCA := must(LoadCA(t.TempDir()))
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = httpkit.Silent
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*must(publicCA.leaf(host, time.Now()))}, NextProtos: protocolsOf(serverH2)}
	server.StartTLS()

	r := &rig{t: t}
	options := Options{
		CA:      must(LoadCA(t.TempDir())),
		Secrets: func() []Secret { return []Secret{token, password, reshaped, elsewhere} },
		Roots:   func() *x509.CertPool { return poolOf(publicCA) },
		Dial: func(_ context.Context, name string, port uint16) (net.Conn, error) {
			if name != host || port != 443 {
				t.Errorf("dialed %s:%d", name, port)
				return nil, errors.New("not the target")
			}
			return net.Dial("tcp", server.Listener.Addr().String())
		},
		Untrusted: func(string, uint16, string, string) {},
		Swapped: func(_ string, _ uint16, names []string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.swapped = append(r.swapped, names...)
		},
	}
	for _, change := range changes {
		change(&options)
	}
	r.Interceptor = New(options)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.address = listener.Addr().String()
	r.served.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.served.Go(func() { r.Serve(conn, host, 443) })
		}
	})
	r.tls = &tls.Config{RootCAs: poolOf(options.CA), ServerName: host}
	r.client = &http.Client{Timeout: patience, Transport: &http.Transport{
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", r.address) },
		TLSClientConfig:    &tls.Config{RootCAs: r.tls.RootCAs},
		ForceAttemptHTTP2:  clientH2,
		DisableCompression: true,
	}}
	t.Cleanup(func() {
		listener.Close()
		r.Close()
		r.served.Wait()
		server.Close()
	})
	return r
}

// everyProtocol runs test with HTTP/1.1 and HTTP/2 on either side.
func everyProtocol(t *testing.T, test func(t *testing.T, start func(http.HandlerFunc) *rig)) {
	for _, name := range []string{"h1-h1", "h1-h2", "h2-h1", "h2-h2"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(handler http.HandlerFunc) *rig {
				return newRig(t, name[1] == '2', name[4] == '2', func(w http.ResponseWriter, r *http.Request) {
					same(t, "the server's protocol", r.ProtoMajor, int(name[4]-'0'))
					handler(w, r)
				})
			})
		})
	}
}

func request(method, path string, body io.Reader, header ...string) *http.Request {
	req := must(http.NewRequest(method, base+path, body))
	for i := 0; i < len(header); i += 2 {
		req.Header.Add(header[i], header[i+1])
	}
	return req
}

// reply is a response whose body the test's end closes.
type reply struct{ *http.Response }

func (r *rig) send(req *http.Request) reply {
	r.t.Helper()
	res, err := r.client.Do(req)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { res.Body.Close() })
	return reply{res}
}

func (r *rig) fetch(req *http.Request) (reply, string) {
	r.t.Helper()
	res := r.send(req)
	body, err := io.ReadAll(res.Body)
	if err != nil {
		r.t.Fatalf("%s: %v", req.URL, err)
	}
	return res, string(body)
}

func (r *rig) dialTLS() *tls.Conn {
	conn := must(tls.Dial("tcp", r.address, r.tls))
	_ = conn.SetDeadline(time.Now().Add(patience))
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) names() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.swapped, " ")
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300v, want %.300v", what, any(got), any(want))
	}
}

func mentions(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
	if strings.Contains(text, "REAL") {
		t.Errorf("%q holds a real value", text)
	}
}

// expect reads just want, so it hangs on whatever is held back.
func expect(t testing.TB, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(from, got); err != nil || string(got) != want {
		t.Fatalf("read %.300q, %v; want %.300q", got, err, want)
	}
}

func put(w io.Writer, text string) {
	_, _ = io.WriteString(w, text)
	if f, ok := w.(http.Flusher); ok {
		f.Flush()
	}
}

func await(t testing.TB, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
	}
}
