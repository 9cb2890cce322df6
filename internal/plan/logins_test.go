package plan

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

// withFakes gives an input a vault in which REAL becomes FAKE, and returns where each value is bound.
func withFakes(in *Input) *[]string {
	var bound []string
	in.Policy.AutoSecrets = true
	in.Fake = func(_, name, value string, hosts []hostrule.Rule) (string, error) {
		bound = append(bound, fmt.Sprint(name, " ", value, " ", hosts))
		return strings.NewReplacer("REAL", "FAKE", "gho_", "gho-").Replace(value), nil
	}
	return &bound
}

func allCopies(in Input) (copies string, lacking []string) {
	all := in.settings(in.host())
	for _, content := range all.files {
		copies += string(content)
	}
	return copies, all.hadLogin
}

func TestLoginsBecomeFakes(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	const maven = `.m2/settings.xml = <settings><mirrors><mirror><id>corp</id><url>https://m.test/</url></mirror></mirrors><servers>%s</servers></settings>`
	for name, c := range map[string]struct {
		files, want, bound []string
		lacks              string // is in the hint
	}{
		"npm": {
			files: []string{".npmrc = //n.test:8443/x/:_authToken=REAL1a2b3c\n//n.test:8443/y/:_auth=" + encode("me:REAL4d5e6f") + "\n_authToken=${TOKEN}"},
			want:  []string{"/x/:_authToken=FAKE1a2b3c\n", "_auth=" + encode("me:FAKE4d5e6f"), "_authToken=${TOKEN}"},
			bound: []string{
				"npmrc@n.test REAL1a2b3c [n.test:8443]", "npmrc@n.test+2 REAL4d5e6f [n.test:8443]",
				"npmrc@registry.npmjs.org REAL7g8h9i [registry.npmjs.org:443 registry.yarnpkg.com:443]",
			},
		},
		"a short password goes with its user": {
			files: []string{".npmrc = //n.test/:username=someone\n//n.test/:_password=" + encode("REAL")},
			want:  []string{"username=someone", "_password=" + encode("FAKE")}, bound: []string{"npmrc@n.test someone:REAL [n.test:443]"},
		},
		"plain http": {
			files: []string{".npmrc = registry=http://n.test/\n//n.test/:_authToken=REAL1a2b3c\n//localhost:4873/:_authToken=local1a2b3c"},
			want:  []string{"_authToken=local1a2b3c"}, bound: []string{"npmrc@n.test REAL1a2b3c []"},
			lacks: "n.test does not use https: `parcaictl secrets unmask npmrc@n.test`",
		},
		"yarn": {
			files: []string{".yarnrc.yml = npmScopes:\n  a: {npmRegistryServer: 'https://y.test', npmAuthToken: REAL1a2b3c}\nnpmRegistries:\n  //z.test: {npmAuthIdent: 'me:REAL4d5e6f'}"},
			want:  []string{"npmAuthToken: FAKE1a2b3c", "npmAuthIdent: me:FAKE4d5e6f"},
			bound: []string{"yarnrc.yml@y.test REAL1a2b3c [y.test:443]", "yarnrc.yml@z.test REAL4d5e6f [z.test:443]"},
		},
		"pip and netrc": {
			files: []string{
				".config/pip/pip.conf = [global]\nextra-index-url = https://me:REAL%2F1a2b3c@p.test/s https://REAL4d5e6f:@q.test/s https://r.test:444/s",
				".netrc = machine bank.test login me password REALbank1\nmachine r.test\n login me # note\n password REAL7g8h9i\ndefault login x password REALany12",
			},
			want:  []string{"https://me:FAKE%2F1a2b3c@p.test/s https://FAKE4d5e6f:@q.test/s https://r.test:444/s", "machine r.test login me password FAKE7g8h9i\n"},
			bound: []string{"pip.conf@p.test REAL/1a2b3c [p.test:443]", "pip.conf@q.test REAL4d5e6f [q.test:443]", "netrc@r.test REAL7g8h9i [r.test:444]"},
		},
		"uv and go": {
			files: []string{".config/uv/uv.toml = [[index]]\nurl='https://me:REAL1a2b3c@u.test/s'", ".config/go/env = GOPROXY=https://me:REAL4d5e6f@g.test,direct"},
			want:  []string{"https://me:FAKE1a2b3c@u.test/s", "GOPROXY=https://me:FAKE4d5e6f@g.test,direct"},
			bound: []string{"uv.toml@u.test REAL1a2b3c [u.test:443]", "env@g.test REAL4d5e6f [g.test:443]"},
		},
		"a proxy's login stays out": {files: []string{".npmrc = https-proxy=https://me:REAL1a2b3c@x.test"}, want: []string{"=https://x.test"}, lacks: ".npmrc"},
		"cargo": {
			files: []string{
				".cargo/config.toml = [registry]\nglobal-credential-providers=['cargo:token','cargo:libsecret']\n[registries.a]\nindex='sparse+https://c.test/i/'",
				".cargo/credentials.toml = [registries.a]\ntoken='Bearer REAL1a2b3c'\n[registries.unknown]\ntoken='REAL4d5e6f'",
			},
			want: []string{`token = "Bearer FAKE1a2b3c"`, `providers = ["cargo:token"]`}, bound: []string{"credentials.toml@c.test REAL1a2b3c [c.test:443]"}, lacks: "credentials.toml",
		},
		"maven": {
			files: []string{fmt.Sprintf(maven, `<server><id>corp</id><username>me</username><password>REAL1a2b3c</password><configuration><httpHeaders>
				<property><name>Private-Token</name><value>REAL4d5e6f</value></property></httpHeaders></configuration></server>`)},
			want:  []string{"<username>me<", "<password>FAKE1a2b3c<", "<name>Private-Token<", "<value>FAKE4d5e6f<"},
			bound: []string{"settings.xml@m.test REAL1a2b3c [m.test:443]", "settings.xml@m.test+2 REAL4d5e6f [m.test:443]"},
		},
		"a server that only a pom places": {
			files: []string{fmt.Sprintf(maven, `<server><id>pom</id><username>me</username><password>REAL1a2b3c</password></server>`)}, lacks: "settings.xml",
		},
		"gh": {
			files: []string{".config/gh/hosts.yml = e.test:\n  user: me\n  oauth_token: REAL1a2b3c\n  users: {me: {oauth_token: REAL1a2b3c}, boss: {oauth_token: REAL4d5e6f}}"},
			want:  []string{"oauth_token: FAKE1a2b3c", "user: me"}, bound: []string{"hosts.yml@e.test REAL1a2b3c [e.test:443]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := realInput(t, c.files...)
			in.Environ = []string{"TOKEN=REAL7g8h9i"}
			if copies, _ := allCopies(in); strings.Contains(copies, "REAL") || strings.Contains(copies, "local1") {
				t.Errorf("without masking the copies hold a login:\n%s", copies)
			}
			bound := withFakes(&in)
			copies, lacking := allCopies(in)
			if strings.Contains(copies, "REAL") || slices.ContainsFunc(c.want, func(want string) bool { return !strings.Contains(copies, want) }) {
				t.Errorf("want %q and no real value in:\n%s", c.want, copies)
			}
			if got := strings.ReplaceAll(strings.Join(*bound, "\n"), "=", ""); got != strings.Join(c.bound, "\n") {
				t.Errorf("bound %q, want %q", *bound, c.bound)
			}
			if hint := strings.Join(lacking, ""); !strings.Contains(hint, c.lacks) || c.lacks == "" && hint != "" {
				t.Errorf("the hint names %q, want %q", hint, c.lacks)
			}
		})
	}
}

func TestAFileThatCommandsCanWriteBindsNothing(t *testing.T) {
	in := realInput(t, ".cargo/config.toml = [registries.a]\nindex='https://c.test/'", ".cargo/credentials.toml = [registries.a]\ntoken='REAL1a2b3c'")
	bound := withFakes(&in)
	if allCopies(in); len(*bound) != 1 {
		t.Fatalf("bound %q", *bound)
	}
	*bound, in.Policy.RW = nil, flagged("--rw", in.Home+"/.cargo/config.toml")
	if copies, _ := allCopies(in); len(*bound) != 0 || strings.Contains(copies, "token") {
		t.Errorf("bound %q, with the copies:\n%s", *bound, copies)
	}
}

func TestTheKeyringIsAskedOnceAndOnlyWhenNeeded(t *testing.T) {
	const gh = "#!/bin/sh\necho \"$PWD $* $LEAK\" >>$HOME/calls; echo REALtoken"
	in := realInput(t, ".config/gh/hosts.yml = github.com: {user: me}", "bin/gh* = "+gh, "app/bin/gh* = #!/bin/sh\nexit 1")
	in.Environ = []string{"HOME=" + in.Home, "LEAK=1", "PATH=bin:" + in.Project + "/bin:" + in.Home + "/bin"}
	bound := withFakes(&in)
	copies, _ := allCopies(in)
	if _, err := os.Stat(in.Home + "/calls"); err == nil || !strings.Contains(copies, "oauth_token: gho-") || !strings.Contains((*bound)[0], "api.github.com:443") {
		t.Fatalf("want a bound fake and no call, got %v, %q and:\n%s", err, *bound, copies)
	}
	for range 2 {
		if token, err := Deferred(strings.Fields((*bound)[0])[1])(t.Context()); token != "REALtoken" {
			t.Fatal(token, err)
		}
	}
	if calls := string((disk{}).read(filepath.Join(in.Home, "calls"))); calls != "/ auth token --hostname github.com \n" {
		t.Errorf("gh was called as %q", calls)
	}
}
