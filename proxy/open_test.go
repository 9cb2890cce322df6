package proxy

import (
	"context"
	"net"
	"net/netip"
	"testing"
)

func TestADivertedClientGetsTheHostsOtherAddress(t *testing.T) {
	server := serveTCP(t, echo)
	dead := netip.MustParseAddr("127.0.0.2")
	for name, test := range map[string]struct {
		addresses string
		reaches   bool
	}{"listed.test": {"127.0.0.2 127.0.0.1", true}, "chosen.test": {"127.0.0.1", false}} {
		listener := listen(t)
		p := must(start(Config{Open: true}, Listeners{
			Redirect:            listener,
			OriginalDestination: func(net.Conn) (netip.AddrPort, error) { return netip.AddrPortFrom(dead, portNumber(server)), nil },
		}, func(context.Context, string, string) ([]netip.Addr, error) { return addresses(test.addresses), nil }))
		hello := greeting(name, 1<<14)
		if got := finish(dialTo(t, listener), hello); (got == hello) != test.reaches {
			t.Errorf("%s: %d bytes came back", name, len(got))
		}
		p.Close()
	}
}

func TestTheOpenProxyForbidsAndRecordsNothing(t *testing.T) {
	server := serveTCP(t, echo)
	r := newRig(t, masking(t, Config{Open: true}))
	hello := greeting("b.test", 1<<14)
	tunnel, _ := r.connect(at("localhost", server), "")
	if got := finish(tunnel, hello); got != hello {
		t.Errorf("%d bytes came back", len(got))
	}
	r.expect("")
}
