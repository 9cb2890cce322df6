package policy

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

func TestAnEntryIsAddedOnlyWhereItEndsTheQuestions(t *testing.T) {
	const listed, asks = `{"network": {"allowlist": ["a.test"], "ask": true}}`, `{"network": {"ask": true}}`
	for name, c := range map[string]struct{ admin, user, project, host, want string }{
		"a list":                 {user: "// mine\n" + listed, want: "// mine\n" + `{"network": {"allowlist": ["a.test", "new.test:443"], "ask": true}}`},
		"no list yet":            {user: asks, want: `"allowlist"`},
		"no file yet":            {admin: asks, want: `"new.test:443"`},
		"other spelling":         {user: `{"Network": {"AllowList": ["a.test"], "ask": true}}`, want: `"AllowList": ["a.test", "new.test:443"]`},
		"the script's key":       {user: `{"allowed_domains": ["a.test"], "network": {"ask": true}}`, want: `["a.test", "new.test:443"]`},
		"the project has it":     {user: listed, project: `{"network": {"allowlist": ["new.test"]}}`, want: `"new.test:443"`},
		"the project lacks it":   {user: listed, project: listed},
		"only the project asks":  {project: asks},
		"the administrator's":    {admin: listed, user: listed},
		"blocked":                {user: listed, project: `{"network": {"blocklist": ["new.test"]}}`},
		"a top-level domain":     {user: listed, host: "com"},
		"an address of this one": {user: listed, host: "127.0.0.1"},
	} {
		layers, err := Load(sources(t, c.admin, c.user, c.project))
		must(t, err)
		entry := hostrule.Rule{Host: "new.test", Port: 443}
		if c.host != "" {
			entry.Host = c.host
		}
		text, err := layers.AddAllowed([]byte(c.user), entry, true)
		if (err != nil) != (c.want == "") || !strings.Contains(string(text), c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, text, err, c.want)
		}
		if layers.UserAllows(entry.Host, entry.Port, true) {
			t.Errorf("%s: the host passes before the file is written", name)
		}
	}
}
