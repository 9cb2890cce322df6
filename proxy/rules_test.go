package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func addresses(text string) (addrs []netip.Addr) {
	for field := range strings.FieldsSeq(text) {
		addrs = append(addrs, netip.MustParseAddr(field))
	}
	return addrs
}

func TestJudgeName(t *testing.T) {
	layered := rules{
		allow: slices.Concat(lists("admin", "a.test", "b.test"), lists("project", "a.test", "c.test")),
		block: lists("user", "bad.a.test"),
	}
	for _, c := range []struct {
		rules rules
		to    target
		want  string
	}{
		{rules{}, target{"a.test", 443}, "no list forbids it"},
		{rules{allow: lists("project")}, target{"a.test", 443}, `it is not in network.allowlist of project; add "a.test" to network.allowlist in project`},
		{layered, target{"x.a.test", 443}, `it matches "a.test" in network.allowlist of admin and "a.test" in network.allowlist of project`},
		{layered, target{"c.test", 22}, `it is not in network.allowlist of admin; add "c.test:22" to network.allowlist in admin`},
		{layered, target{"::1", 80}, `it is not in network.allowlist of admin and project; add "localhost:80" to network.allowlist in admin and project`},
		{layered, target{"x.bad.a.test", 80}, `it matches "bad.a.test" in network.blocklist of user; remove "bad.a.test" from network.blocklist in user`},
	} {
		got, refused := c.rules.judgeName(c.to)
		if refused != nil {
			got = refused.Rule + "; " + refused.Hint
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", c.to, got, c.want)
		}
	}
}

func TestJudgeAddresses(t *testing.T) {
	blocking := rules{block: lists("f", "192.0.2.1")}
	for _, c := range []struct {
		rules       rules
		vouched     bool
		addrs, want string
	}{
		{rules{}, false, "::ffff:192.0.2.1 fe80::1 10.0.0.1", "[192.0.2.1 10.0.0.1]"},
		{rules{}, false, "169.254.169.254", "cloud metadata addresses"},
		{rules{}, false, "64:ff9b::7f00:1", "loopback addresses"},
		{rules{}, false, "0.0.0.0", "unspecified addresses"},
		{rules{}, true, "127.0.0.1", "[127.0.0.1]"},
		{rules{allow: lists("f", "a.test")}, false, "127.0.0.1", `add "localhost:80" to network.allowlist in f`},
		{rules{allow: lists("f", "localhost:81")}, false, "127.0.0.1", "loopback addresses"},
		{rules{allow: lists("f", "localhost:80")}, false, "127.0.0.2 127.0.0.1 ::1", "[127.0.0.1 ::1]"},
		{rules{allow: lists("f", "169.254.169.254")}, false, "169.254.169.254", "[169.254.169.254]"},
		{rules{allow: slices.Concat(lists("admin", "a.test"), lists("f", "localhost"))}, false, "::1", "network.allowlist in admin"},
		{blocking, false, "2001:db8::1 192.0.2.1", "its address matches"},
		{blocking, false, "64:ff9b::192.0.2.1", "its address matches"},
		{blocking, true, "192.0.2.1", "its address matches"},
	} {
		usable, refused := c.rules.judgeAddresses(target{"a.test", 80}, addresses(c.addrs), c.vouched)
		got := fmt.Sprint(usable)
		if refused != nil {
			got = refused.Rule + "; " + refused.Hint
		}
		contains(t, got, c.want)
	}
}

func TestJudgeClaim(t *testing.T) {
	r := rules{allow: lists("f", "a.test", "b.test", "192.0.2.1")}
	for pair, want := range map[[2]string]bool{
		{"a.test", ""}: true, {"a.test", "A.test."}: true, {"localhost", "127.0.0.1"}: true, {"192.0.2.1", "a.test"}: true,
		{"a.test", "b.test"}: false, {"a.test", "x.a.test"}: false, {"x.a.test", "a.test"}: false, {"a.test", "a b"}: false, {"192.0.2.1", "c.test"}: false,
	} {
		if refused := r.judgeClaim(target{pair[0], 443}, "name", pair[1]); (refused == nil) != want {
			t.Errorf("%q: %v, want agreement to be %v", pair, refused, want)
		}
	}
}

func TestRequestLine(t *testing.T) {
	for opening, want := range map[string]lineState{
		"\r\n": beforeMethod, "GE": inMethod, "GET ": beforeTarget, "GET http://a": afterTarget,
		"GET / HTTP/1.1\r\n": isRequest, "\r\nM-SEARCH * HTTP/1.0\n": isRequest,
		"SSH-2.0-x y\r\n": isOther, "GET key\r\n": isOther, "GET http/1\r\n": isOther, "\x00\x00\x00\x08": isOther, "\x16\x00": isOther,
	} {
		var line requestLine
		if line.feed([]byte(opening)); line.state != want {
			t.Errorf("%q: got %d, want %d", opening, line.state, want)
		}
	}
}

func TestMayBeTLS(t *testing.T) {
	for opening, want := range map[string]bool{
		"\x16": true, "\x16\x03\x01\x02": true, "\x16\x03\x01\x02\x00\x01": true,
		"": false, "GET": false, "\x16a": false, "\x16\x03\x00\x01\x85\xa6": false,
	} {
		if got := mayBeTLS([]byte(opening)); got != want {
			t.Errorf("%q: got %t", opening, got)
		}
	}
}

func TestDialFirstPassesSilentAndFailingAddresses(t *testing.T) {
	addrs := alternate(addresses("2001:db8::1 2001:db8::2 2001:db8::3 192.0.2.1"))
	contains(t, fmt.Sprint(addrs), "[2001:db8::1 192.0.2.1 2001:db8::2 2001:db8::3]")
	want, _ := net.Pipe()
	got, err := dialFirst(t.Context(), addrs, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
		switch addr {
		case addrs[0]:
			<-ctx.Done()
		case addrs[2]:
			return want, nil
		}
		return nil, errors.New("unreachable")
	})
	if got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
