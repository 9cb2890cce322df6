package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lists(from string, entries ...string) []hostrule.List {
	list := hostrule.List{From: from}
	for _, entry := range entries {
		list.Rules = append(list.Rules, must(hostrule.Parse(entry)))
	}
	return []hostrule.List{list}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

// rig is a proxy on loopback. Its hosts lines name the loopback, and so does
// its DNS, for every name but broken.test.
type rig struct {
	*Proxy
	t testing.TB

	mu           sync.Mutex
	decisions    []Decision
	lookups      []string
	destinations chan netip.AddrPort
}

func newRig(t testing.TB, config Config, loopback ...net.Listener) *rig {
	r := &rig{t: t, destinations: make(chan netip.AddrPort, 1)}
	config.Hosts = map[string]netip.Addr{"A.test.": loopbacks[0], "b.test": loopbacks[0], "example.com": loopbacks[0]}
	if config.Record == nil {
		config.Record = func(decision Decision) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.decisions = append(r.decisions, decision)
		}
	}
	r.Proxy = must(start(config, Listeners{
		Proxy: listen(t), Redirect: listen(t), DNSStream: listen(t), DNS: must(net.ListenPacket("udp", "127.0.0.1:0")), Loopback: loopback,
		OriginalDestination: func(net.Conn) (netip.AddrPort, error) { return <-r.destinations, nil },
	}, func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "broken.test" {
			panic("in the lookup")
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lookups = append(r.lookups, host)
		return loopbacks[:1], nil
	}))
	t.Cleanup(func() { r.Close() })
	return r
}

// verdicts returns the decisions so far, as "+host" and "-host", and then the lookups, as "?host".
func (r *rig) verdicts() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var words []string
	for _, decision := range r.decisions {
		words = append(words, map[bool]string{true: "+", false: "-"}[decision.Allowed]+decision.Host+strings.Join(slices.Concat([]string{""}, decision.Secrets), "/"))
	}
	for _, host := range r.lookups {
		words = append(words, "?"+host)
	}
	return strings.Join(words, " ")
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if got := r.verdicts(); got != want {
		r.t.Errorf("decisions and lookups: %q, want %q", got, want)
	}
}

func listen(t testing.TB) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	return listener
}

func portNumber(listener net.Listener) uint16 { return uint16(listener.Addr().(*net.TCPAddr).Port) }

func at(host string, listener net.Listener) string {
	return target{host, portNumber(listener)}.String()
}

func serveTCP(t testing.TB, handle func(net.Conn)) net.Listener {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, struct{ io.Reader }{conn}) }

func send(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

func dialTo(t testing.TB, listener net.Listener) *net.TCPConn {
	conn := must(net.Dial("tcp", listener.Addr().String()))
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

// connect asks for a tunnel, and returns it with the status and any body.
func (r *rig) connect(address, early string) (*net.TCPConn, string) {
	conn := dialTo(r.t, r.listeners.Proxy)
	send(conn, "CONNECT "+address+" HTTP/1.1\r\nHost: ignored.test\r\n\r\n"+early)
	response := must(http.ReadResponse(bufio.NewReader(byteByByte{conn}), nil)) //nolint:bodyclose // it is the tunnel
	if response.StatusCode == http.StatusOK {
		return conn, "200"
	}
	return conn, fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
}

// redirected connects as a program would whose connection the kernel diverted.
func (r *rig) redirected(name string, port uint16) *net.TCPConn {
	addr, err := netip.ParseAddr(name)
	if err != nil {
		addr = r.names.addressOf(name)
	}
	r.destinations <- netip.AddrPortFrom(addr, port)
	return dialTo(r.t, r.listeners.Redirect)
}

// finish sends the last bytes and returns all that comes back.
func finish(conn *net.TCPConn, text string) string {
	go func() {
		send(conn, text)
		_ = conn.CloseWrite()
	}()
	got, _ := io.ReadAll(conn)
	return string(got)
}

func next(r io.Reader, n int) string {
	got := make([]byte, n)
	n, _ = io.ReadFull(r, got)
	return string(got[:n])
}

func (r *rig) transport() *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: r.listeners.Proxy.Addr().String()})}
	r.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// get returns the status and body, or the error.
func get(transport *http.Transport, address string) string {
	response, err := (&http.Client{Transport: transport, Timeout: time.Minute}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", string(body))
}
