package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"
)

func TestStubAnswersWithoutAsking(t *testing.T) {
	r := newRig(t, Config{Allow: lists("f", "a.test")})
	for _, stub := range []net.Addr{r.listeners.DNS.LocalAddr(), r.listeners.DNSStream.Addr()} {
		garbage := must(net.Dial(stub.Network(), stub.String()))
		send(garbage, "\x00\x01x")
		garbage.Close()
		resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial(stub.Network(), stub.String())
		}}
		for _, c := range [][2]string{{"a.test.", "[198.18.1.1]"}, {"refused.test.", "[198.18.1.2]"}, {"A.Test.", "[198.18.1.1]"}, {"x.localhost.", "[127.0.0.1]"}} {
			contains(t, fmt.Sprint(resolver.LookupHost(t.Context(), c[0])), c[1])
		}
		contains(t, fmt.Sprint(resolver.LookupTXT(t.Context(), "a.test.")), "no such host")
	}
	conn, _ := r.connect(at("198.18.1.1", serveTCP(t, echo)), "")
	contains(t, finish(conn, "hello"), "hello")
	r.expect("+a.test")
}

func TestNameTableIsBounded(t *testing.T) {
	var table nameTable
	block := netip.MustParsePrefix("198.18.0.0/15")
	for i := range standIns + 10 {
		name := fmt.Sprint("n", i, ".test")
		if addr := table.addressOf(name); !block.Contains(addr) || table.nameOf(addr.String()) != name {
			t.Fatalf("%s got %s", name, addr)
		}
	}
	if len(table.names) != maxNames || len(table.addresses) != maxNames {
		t.Errorf("it holds %d and %d entries", len(table.names), len(table.addresses))
	}
}
