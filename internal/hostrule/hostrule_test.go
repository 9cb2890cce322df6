package hostrule

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/problem"
)

func TestNormalize(t *testing.T) {
	for want, spellings := range map[string][]string{
		"example.com":           {"Example.COM", "example.com.", "example。com。", "ｅxample.com", "exam\u00adple.com"},
		"xn--bcher-kva.example": {"Bücher.example", "XN--BCHER-KVA.example"},
		"xn--fa-hia.de":         {"faß.de"},
		"_srv.r3---sn.test":     {"_SRV.r3---sn.test"},
		"1.2.3.4.test":          {"1.2.3.4.test"},
		"127.0.0.1":             {"127.1", "127.0.1", "2130706433", "0x7F000001", "0177.0.0.01", "0x7f.1", "127.0.0.1.", "１２７.0.0.1", "::ffff:127.0.0.1", "[::FFFF:7f00:1]"},
		"0.0.0.0":               {"0"},
		"::1":                   {"[::1]", "0:0:0:0:0:0:0:1"},
	} {
		for _, spelling := range append(spellings, want) {
			if got, err := Normalize(spelling); got != want || err != nil {
				t.Errorf("Normalize(%q) = %q, %v; want %q", spelling, got, err, want)
			}
		}
	}
	for _, bad := range []string{
		"", ".", "a..b", ".a", "a..", "a b", "a/b", "a@b", "a\x00b", "a\nb", "a\xffb", "a:80", "a／b", "*.a", "[", "[]", "[a.test]", "[1.2.3.4]",
		"fe80::1%eth0", "256.0.0.1", "1.2.3.4.5", "4294967296", "08.0.0.1", "0b1.0.0.1", "1_0.0.0.1", "a.1", "0x",
		strings.Repeat("a", 64), strings.Repeat("a.", 127) + "a", strings.Repeat("ü", 1<<20),
	} {
		if got, err := Normalize(bad); err == nil {
			t.Errorf("Normalize(%.40q) = %q, want an error", bad, got)
		}
	}
}

func TestParse(t *testing.T) {
	for entry, want := range map[string]string{
		" Example.com.\t":                        "example.com", //nolint:gocritic // the spaces are the test
		"*.Example.com:8443":                     "*.example.com:8443",
		"https://API.example.com/":               "api.example.com",
		"https://api.example.com:443/v1?a=b#c":   "api.example.com:443",
		"postgres://user:p@ss@localhost:5432/db": "localhost:5432",
		"https://registry.test/@scope/name":      "registry.test",
		"https://*.example.com":                  "*.example.com",
		"example.com/path":                       "example.com",
		"::1":                                    "::1",
		"[::1]":                                  "::1",
		"http://[::1]:80/":                       "[::1]:80",
		"127.1:80":                               "127.0.0.1:80",
	} {
		rule, err := Parse(entry)
		if err != nil || rule.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", entry, rule, err, want)
		}
		if again, _ := Parse(want); again != rule {
			t.Errorf("Parse(%q) = %#v, want %#v", want, again, rule)
		}
	}
}

func TestParseNamesTheCauseAndNoPassword(t *testing.T) {
	for entry, cause := range map[string]string{
		"":                               "no name",
		"https://":                       "no name",
		"*":                              "only at the start",
		"api.*.test":                     "only at the start",
		".example.com":                   "dot",
		"a.test b.test":                  "only letters",
		"a.test,b.test":                  "only letters",
		"a.test:0":                       "port",
		"a.test:65536":                   "port",
		"10.0.0.0/8":                     "ranges",
		"*.10.0.0.1":                     "no subdomains",
		"https://user:hunter2@a b/":      "only letters",
		"user:hunter2@":                  "no name",
		"https://user:hunter2/x@a.test":  "port",
		"https://user:hunter2#x@a.test":  "port",
		"https://a b/?token=hunter2":     "only letters",
		"https://a b/?token=one@hunter2": "only letters",
	} {
		_, err := Parse(entry)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") || problem.HintOf(err) == "" {
			t.Errorf("Parse(%q): %v; want %q, a hint and no password", entry, err, cause)
		}
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		entry, host string
		want        bool
	}{
		{"example.com", "example.com", true},
		{"example.com", "a.b.example.com", true},
		{"example.com", "badexample.com", false},
		{"example.com", "example.com.evil.test", false},
		{"*.example.com", "example.com", false},
		{"*.example.com", "a.example.com", true},
		{"example.com:443", "a.example.com", true},
		{"example.com:80", "example.com", false},
		{"localhost:443", "::1", true},
		{"127.0.0.1", "localhost", true},
		{"localhost", "127.0.0.2", false},
		{"*.localhost", "127.0.0.1", false},
	} {
		if rule, _ := Parse(c.entry); rule.Matches(c.host, 443) != c.want {
			t.Errorf("%q matches %s:443: want %v", c.entry, c.host, c.want)
		}
	}
	for entry, want := range map[string]bool{"localhost:1": true, "127.9.9.9": true, "[::1]:1": true, "*.localhost": false, "localhost.test": false, "10.0.0.1": false} {
		if rule, _ := Parse(entry); rule.IsLoopback() != want {
			t.Errorf("%q is loopback: want %v", entry, want)
		}
	}
}

func TestClassify(t *testing.T) {
	for want, addrs := range map[Class]string{
		Ordinary:    "192.0.2.1 10.0.0.1 2001:db8::1 fd00::1 64:ff9b::192.0.2.1 2002:c000:201::",
		Loopback:    "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b::7f00:1 2002:7f00:1:: 2001::80ff:fffe",
		LinkLocal:   "169.254.1.1 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1",
		Metadata:    "169.254.169.254 fd00:ec2::254 100.100.100.200 168.63.129.16 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::",
		Unspecified: "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		Multicast:   "224.0.0.1 255.255.255.255 ff02::1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := Classify(netip.MustParseAddr(addr)); got != want {
				t.Errorf("%s is %s, want %s", addr, got, want)
			}
		}
	}
}

func TestANearWildcardIsSuggested(t *testing.T) {
	for entry, want := range map[string]string{
		".corp.test": "write *.corp.test for", "*corp.test": "write *.corp.test for", "**.Corp.test:443": "write *.corp.test:443 for",
		"*": "write one host", ".192.0.2.1": "write one host",
	} {
		if _, err := Parse(entry); !strings.HasPrefix(problem.HintOf(err), want) {
			t.Errorf("%s: got %v, with the hint %q", entry, err, problem.HintOf(err))
		}
	}
}
