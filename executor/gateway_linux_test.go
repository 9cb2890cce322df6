package executor

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

func (s *session) filtered(loopbackPorts []uint16, mounts ...plan.Mount) box {
	p := s.plan(mounts...)
	p.Gateway = &plan.Gateway{LoopbackPorts: loopbackPorts}
	return s.launch(p)
}

// answerWith tells each client which socket it has reached.
func answerWith(listener net.Listener, answer func(net.Conn) string) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		_, _ = io.ReadFull(conn, make([]byte, len("hello")))
		_, _ = io.WriteString(conn, answer(conn))
		conn.Close()
	}
}

func named(name string) func(net.Conn) string { return func(net.Conn) string { return name } }

func (b box) serveGateway() {
	b.t.Helper()
	g := b.TakeGateway()
	b.t.Cleanup(g.Close)
	if g.Redirect == nil {
		b.t.Fatalf("no redirect: %q", b.Gaps())
	}
	go answerWith(g.Proxy.(*net.TCPListener), named("proxy"))
	go answerWith(g.DNSStream, named("dns-stream"))
	go answerWith(g.Redirect, func(conn net.Conn) string {
		address, err := g.OriginalDestination(conn)
		if err != nil {
			return err.Error()
		}
		return "for " + address.String()
	})
	for _, listener := range g.Loopback {
		go answerWith(listener, named("loopback "+listener.Addr().String()))
	}
	go func() {
		for _, from, err := g.DNS.ReadFrom(nil); err == nil; _, from, err = g.DNS.ReadFrom(nil) {
			_, _ = g.DNS.WriteTo([]byte("dns"), from)
		}
	}()
}

func hasIPv6() bool {
	listener, err := net.Listen("tcp6", "[::1]:0")
	return err == nil && listener.Close() == nil
}

func TestTrafficArrivesAtTheGateway(t *testing.T) {
	b := newSession(t).filtered([]uint16{80, 5432})
	b.serveGateway()
	for _, c := range [][3]string{
		{"tcp", plan.ProxyAddress, "proxy"},
		{"udp", plan.DNSAddress, "dns"},
		{"udp", "127.0.0.53:53", "dns"},
		{"udp", "198.18.0.9:53", "dns"},
		{"tcp", plan.DNSAddress, "dns-stream"},
		{"tcp", "198.18.0.9:53", "dns-stream"},
		{"tcp", "198.18.0.1:443", "for 198.18.0.1:443"},
		{"tcp", "198.18.0.1:3128", "for 198.18.0.1:3128"},
		{"tcp", "198.19.255.254:65535", "for 198.19.255.254:65535"},
		{"tcp", "127.0.77.1:1", "the connection was not redirected"},
		{"tcp", "127.0.0.1:80", "loopback 127.0.0.1:80"},
		{"tcp", "127.0.0.1:5432", "loopback 127.0.0.1:5432"},
	} {
		b.probes(c[2]+" ok", "say", c[0], c[1])
	}
	if hasIPv6() {
		b.probes("loopback [::1]:5432 ok", "say", "tcp", "[::1]:5432")
	}
	if again := b.TakeGateway(); again.Proxy != nil {
		t.Error("the gateway was given twice")
	}
}

func TestHostsOwnNameServerCanBeAllowed(t *testing.T) {
	b := newSession(t).filtered([]uint16{53})
	b.serveGateway()
	b.probes("loopback 127.0.0.1:53 ok", "say", "tcp", "127.0.0.1:53")
	b.probes("dns ok", "say", "udp", "127.0.0.1:53")
}

func TestFilteredSandboxHasNoOtherWayOut(t *testing.T) {
	host := must(net.Listen("tcp", "127.0.0.1:0"))
	defer host.Close()
	if got := probeUnconfined("dial", "tcp", host.Addr().String()); got != "ok" {
		t.Fatalf("unconfined: %s", got)
	}
	b := newSession(t).filtered(nil)
	b.serveGateway()
	b.probes("ECONNREFUSED", "dial", "tcp", host.Addr().String())
	b.probes("EPERM", "say", "udp", "198.18.0.1:443")
	b.probes("EPERM", "send-unconnected", "198.18.0.1:443")
	b.probes("ok", "send-unconnected", "127.0.0.1:4443")
	b.probes("EPERM", "raw-socket")
	// IPv6 has no route but to ::1, so the rest fails at once.
	b.prints(`cat /proc/net/ipv6_route 2>/dev/null | grep -v -e '^0*1 80 ' -e ' 00200200  *lo$' | wc -l`, "0\n")
}

func TestGatewayIsInNoServersWay(t *testing.T) {
	b := newSession(t).filtered([]uint16{5432})
	b.serveGateway()
	server := b.start(probe("serve", "tcp", fmt.Sprint(":", netip.MustParseAddrPort(plan.ProxyAddress).Port())))
	server.await("listening")
	b.probes("proxy ok", "say", "tcp", plan.ProxyAddress)
	b.probes("ok", "listen-and-dial", "tcp4", "0.0.0.0:8080")
	b.probes("ok", "listen-and-dial", "tcp4", "192.0.0.8:8080")
	b.probes("EADDRINUSE", "serve", "tcp", ":5432")
	b.probes("EADDRNOTAVAIL", "serve", "tcp", "198.18.0.1:8080")
	b.prints(`ls /proc/$$/fd`, "0\n1\n2\n")
}

func TestAddrconfigFindsIPv4(t *testing.T) {
	testkit.Need(t, "getent")
	s := newSession(t)
	const lookUp = "getent ahostsv4 198.18.0.1"
	if got := s.filtered(nil).run(shell(lookUp)); !strings.HasPrefix(got, "198.18.0.1") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyFilteredSandboxesHaveAGateway(t *testing.T) {
	s := newSession(t)
	closed := s.plan()
	closed.NoNetwork, closed.Gateway = true, &plan.Gateway{}
	for _, b := range []box{s.box(), s.launch(closed)} {
		b.Publish(nil)
		if g := b.TakeGateway(); g.Proxy != nil || b.publisher != nil {
			t.Errorf("got %+v and %v", g, b.publisher)
		}
	}
}

func BenchmarkLaunch(b *testing.B) {
	for name, gateway := range map[string]*plan.Gateway{"open": nil, "filtered": {}} {
		b.Run(name, func(b *testing.B) {
			s := newSession(b)
			p := s.plan()
			p.Gateway = gateway
			for b.Loop() {
				sandbox := must(s.Launch(p))
				b.StopTimer()
				check(sandbox.Close(0))
				b.StartTimer()
			}
		})
	}
}
