package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

func rulesOf(lists []hostrule.List) string {
	var words []string
	for _, list := range lists {
		words = append(words, fmt.Sprint(list.Rules))
	}
	return strings.Join(words, " ")
}

func TestNetworkAndSecretsAcrossLayers(t *testing.T) {
	s := sources(t,
		`{"network": {"allowlist": ["*.test"], "hosts": {"a.test": "192.0.2.1"}, "upstream_proxy": "http://admin:1"}, "secret_hosts": {"A": ["a.test"]}}`,
		`{"network": {"blocklist": ["localhost"], "hosts": {"A.test.": "192.0.2.2", "b.test": "::ffff:192.0.2.3"}, "upstream_proxy": "http://user:1", "ca_file": "~/ca.pem"},
		  "secret_hosts": {"A": ["evil.test"], "B": {"Hosts": ["B.test:8443"], "bodies": true}}, "secrets": "z.env"}`,
		`{"allowed_domains": [" https://API.a.test/v1 "], "blocked_domains": ["x.test"], "secrets": ["./private/k", "z.env"], "secret_log": true}`)
	p, err := resolve(s, Flags{}, false)
	must(t, err)
	got := fmt.Sprintln(rulesOf(p.Allowlists), rulesOf(p.Blocklists), p.Hosts, p.UpstreamProxy, p.SecretFiles, p.SecretHosts)
	want := "[*.test] [api.a.test] [localhost] [x.test] map[a.test:192.0.2.1 b.test:192.0.2.3] http://admin:1 [private/k z.env] " +
		"map[A:{[a.test] false} B:{[b.test:8443] true}]\n"
	if got != want || !p.Secrets || p.AwaitsTrust || p.CAFile != s.Home+"/ca.pem" || p.Allowlists[0].From != s.AdminFile {
		t.Errorf("got  %swant %s%+v", got, want, p)
	}
}

func TestWhatFilters(t *testing.T) {
	for text, want := range map[string]bool{
		`{"network": {"allowlist": ["a.test"]}}`: true, `{"blocked_domains": ["a.test"]}`: true,
		`{"network": {"hosts": {"a": "::1"}}}`: true, `{"secrets": true}`: true,
		`{"secrets": true, "network": false}`: false, `{"secrets": [], "secret_log": true, "secret_hosts": {"A": ["a.test"]}}`: false,
		`{"network": {"upstream_proxy": "http://p:1", "ca_file": "/ca.pem"}}`: false,
	} {
		if p, err := resolve(sources(t, "", text, ""), Flags{}, false); err != nil || p.Filtered() != want {
			t.Errorf("%s: got %v, %v", text, p.Filtered(), err)
		}
	}
}

func TestRefusedNetworkAndSecretSettings(t *testing.T) {
	for text, want := range map[string]string{
		"{\"network\": {\"allowlist\": [\n\"a b\"]}}":       `config.json:2: "network.allowlist": "a b" is not a host`,
		`{"blocked_domains": ["http://u:SECRET@a b"]}`:      "not a host",
		`{"allowed_domains": ["localhost"]}`:                `"localhost:5432"`,
		`{"allowed_domains": ["127.1"]}`:                    "needs a port",
		`{"network": {"hosts": {"a:80": "::1"}}}`:           "not a host's name",
		`{"network": {"hosts": {"a": "::1", "A.": "::1"}}}`: "twice",
		`{"network": {"ca_file": "ca.pem"}}`:                "relative",
		`{"secrets": "../x"}`:                               "not a file in the project",
		`{"secrets": ["~/.env"]}`:                           "not a file in the project",
		`{"secrets": ["."]}`:                                "not a file in the project",
		`{"secrets": ["*.env"]}`:                            "pattern",
		`{"secrets": "false"}`:                              "without quotes",
		`{"secret_hosts": {"A": "a.test"}}`:                 "expected a list",
		`{"secret_hosts": {"A": ["*"]}}`:                    "not a host",
		`{"secret_hosts": {"A": {"bodies": true}}}`:         `"hosts" is missing`,
		`{"secret_hosts": {"A": {"body": true}}}`:           "unknown key",
	} {
		_, err := Load(sources(t, "", text, ""))
		wantError(t, text, err, want)
	}
	for _, text := range []string{`{"network": {"ca_file": "/c"}}`, `{"network": {"upstream_proxy": "http://p"}}`, `{"secret_hosts": {}}`} {
		_, err := Load(sources(t, "", "", text))
		wantError(t, text, err, "may not set")
	}
}

func TestAProjectNeedsTrustToOpenAGuardedHost(t *testing.T) {
	const (
		project = `{"network": {"allowlist": ["a.test", "localhost:5432", "0xa9fea9fe"]}}`
		whole   = "[a.test localhost:5432 169.254.169.254]"
		blocks  = `{"network": {"blocklist": ["x.test"]}}`
	)
	for _, test := range []struct {
		user                   string
		secrets, trusted       bool
		want                   string
		awaitsTrust, unvouched bool
	}{
		{want: whole, unvouched: true},
		{secrets: true, want: "[a.test]", awaitsTrust: true},
		{user: blocks, want: "[a.test]", awaitsTrust: true},
		{user: blocks, trusted: true, want: whole},
		{user: `{"allowed_domains": ["127.0.0.1:5432"]}`, want: "[127.0.0.1:5432] [a.test localhost:5432]", awaitsTrust: true},
	} {
		p, err := resolve(sources(t, "", test.user, project), Flags{Secrets: test.secrets}, test.trusted)
		if err != nil || rulesOf(p.Allowlists) != test.want || p.AwaitsTrust != test.awaitsTrust || (p.Unvouched != nil) != test.unvouched {
			t.Errorf("%+v: got %+v, %v", test, p, err)
		}
	}
	layers, err := Load(sources(t, "", "", project))
	must(t, err)
	if lines := layers.Grants().Lines; len(lines) != 2 || !strings.Contains(lines[1], "localhost:5432") {
		t.Errorf("grants: %q", lines)
	}
	// With its only entry withheld, a list is closed, not gone.
	p, err := resolve(sources(t, "", blocks, `{"allowed_domains": ["localhost:1"]}`), Flags{}, false)
	if err != nil || rulesOf(p.Allowlists) != "[]" {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestAnEnclosingProjectsListsAndSecretsCount(t *testing.T) {
	s := sources(t, "", "", `{"secrets": [".env", "sub/k"], "network": {"allowlist": ["a.test", "localhost:1"], "blocklist": ["x.test"]}}`)
	s.Project += "/sub"
	p, err := resolve(s, Flags{}, true)
	if err != nil || !p.Secrets || !slices.Equal(p.SecretFiles, []string{"k"}) || rulesOf(p.Allowlists) != "[a.test]" || rulesOf(p.Blocklists) != "[x.test]" {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestTheNearestKeyIsOfTheSameObject(t *testing.T) {
	for typed, want := range map[string]string{
		"network.denylist": "network.blocklist", "network.deny": "network.blocklist", "network.block": "network.blocklist",
		"network.allow": "network.allowlist", "network.secrets": "secrets", "allowlist": "network.allowlist", "denny": "deny",
	} {
		if got := nearestKey(typed); got != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}
