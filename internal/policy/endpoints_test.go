package policy

import (
	"errors"
	"testing"
)

func TestEndpointsNeedTrustAndCanBeForbidden(t *testing.T) {
	const user, project = `{"sockets": ["unix:///a"], "devices": ["/dev/a"]}`, `{"sockets": ["/b"], "devices": ["/dev/b"]}`
	for _, test := range []struct {
		admin   string
		trusted bool
		want    string
		notices int
	}{
		{"", false, "/a /dev/a", 0},
		{`{"sockets": true}`, true, "/a /b /dev/a /dev/b", 0},
		{`{"sockets": false}`, true, "/dev/a /dev/b", 2},
		{`{"devices": false}`, true, "/a /b", 2},
	} {
		s := sources(t, test.admin, user, project)
		p, err := resolve(s, Flags{}, test.trusted)
		must(t, err)
		if got := pathsOf(s, append(p.Sockets, p.Devices...)); got != test.want || len(p.Notices) != test.notices || p.AwaitsTrust == test.trusted {
			t.Errorf("%+v: got %q and %v", test, got, p.Notices)
		}
	}
	s := sources(t, `{"sockets": false, "devices": false}`, `{"sockets": true}`, "")
	for _, flags := range []Flags{{Sockets: []string{"/a"}}, {Devices: []string{"/dev/a"}}} {
		if _, err := resolve(s, flags, true); !errors.Is(err, ErrForbidden) {
			t.Errorf("%+v: got %v", flags, err)
		}
	}
}

func TestRefusedHostRules(t *testing.T) {
	rule := func(members string) string { return `{"commands": [{"action": "host", ` + members + `}]}` }
	for _, test := range []struct{ admin, user, want string }{
		{rule(`"match": "x"`), "", "only your own file"},
		{"", rule(`"match": "./deploy"`), "any project's own program"},
		{"", rule(`"match": "*"`), "any project's own program"},
		{"", rule(`"match": "x", "rw": ["/a"]`), "both runs on the host and grants"},
	} {
		_, err := resolve(sources(t, test.admin, test.user, ""), Flags{}, true)
		wantError(t, test.admin+test.user, err, test.want)
	}
}

func TestAProjectsVariablesStayOffTheHost(t *testing.T) {
	s := sources(t, "", `{"env": ["A=1"], "commands": [{"match": "x", "action": "host"}]}`, `{"env": ["LD_PRELOAD=./own.so"]}`)
	p, err := resolve(s, Flags{Literal: [][]string{{"x"}}}, true)
	must(t, err)
	if p.HostRule != "x" || len(p.Env) != 1 || p.Env[0] != "A=1" {
		t.Errorf("got the rule %q and %q", p.HostRule, p.Env)
	}
}
