package policy

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sources writes the three files. The project has the folders private and src.
func sources(t testing.TB, admin, user, project string) Sources {
	t.Helper()
	root := testkit.TempDir(t)
	s := Sources{AdminFile: root + "/policy.json", UserFile: root + "/config.json", Home: root + "/home", Project: root + "/app", Cwd: root + "/app/src"}
	must(t, os.MkdirAll(s.Cwd, 0o755))
	must(t, os.Mkdir(s.Project+"/private", 0o755))
	for path, content := range map[string]string{s.AdminFile: admin, s.UserFile: user, s.Project + "/" + ProjectFile: project} {
		if content != "" {
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return s
}

func resolve(s Sources, f Flags, trusted bool) (Policy, error) {
	layers, err := Load(s)
	if err != nil {
		return Policy{}, err
	}
	return layers.Resolve(f, trusted)
}

func pathsOf(s Sources, paths []Path) string {
	var names []string
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(path.Path, filepath.Dir(s.Project)))
	}
	return strings.Join(names, " ")
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error()+" | "+problem.HintOf(err), want) || problem.HintOf(err) == "" {
		t.Errorf("%.80q: got %v (hint %q), want %q", input, err, problem.HintOf(err), want)
	} else if strings.ContainsAny(err.Error(), "\x1b\n") || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("%.80q: unsafe to print: %q", input, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\n\"deny\": [\"private\"],\n\"allow\": [\"~/d\"],\n\"on_exit\": \"apply\"\n}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll("// why\n"+clean, "\n", "\r"), "// caf\xe9\n" + clean + "// no line end",
		`{"deny": ["./private/",], /* c */ "allow": ["$HOME/d"], "on_exit": "apply", "rw": null, "$schema": "x",}`,
		`{" Deny ": [" private "], "ALLOW": ["${HOME}//d/."], "On_Exit": " Apply"}`,
	} {
		s := sources(t, "", "", text)
		p, err := resolve(s, Flags{}, true)
		if err != nil || pathsOf(s, p.Deny) != "/app/private" || pathsOf(s, p.Allow) != "/home/d" || p.Mode != Apply {
			t.Errorf("%q: got %+v, %v", text, p, err)
		}
	}
}

func TestFilesThatAskForNothing(t *testing.T) {
	for _, text := range []string{
		"", " \r\n", "\ufeff", "// later", "{}", `{"secrets": " Auto", "unmask": [], "network": {"blocklist": [], "ask": false}, "commands": [], "toolchains": true}`,
		`{"network": true, "secrets": null, "secret_log": false, "on_exit": "ask", "verbose": false,
		  "allow": [], "rw": [], "deny": [], "allowed_domains": [], "blocked_domains": [], "env": {}}`,
	} {
		layers, err := Load(sources(t, "", `{"review": {"enabled": false, "base_url": "http://localhost/v1"}, "secret_hosts": {}}`, text))
		must(t, err)
		p, err := layers.Resolve(Flags{}, true)
		if want := (Policy{Toolchains: true, Clone: "auto", Backend: "auto", AutoSecrets: true}); err != nil || !reflect.DeepEqual(p, want) || layers.Grants().Digest != "" {
			t.Errorf("%q: got %+v, %v", text, p, err)
		}
	}
}

func TestRefusedProjectFiles(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"denny\": []}":                       `.parcai.json:2: unknown key "denny"; the nearest known key is "deny"`,
		`{"network": {"allowlst": []}}`:           `"network.allowlist"`,
		`{"blocklist": []}`:                       `written "network": {"blocklist": ...}`,
		`{"network.allowlist": []}`:               `written "network": {"allowlist": ...}`,
		`{"\u001b[2J": 1}`:                        "unknown key",
		"{\"deny\": [\"a\"],\n\"DENY\": []}":      `:2: the key "deny" appears twice`,
		`{"deny": "private"}`:                     "expected a list",
		"{\"deny\": [\n\nnull]}":                  `:3: "deny": expected a "string", found null`,
		`{"network": "false"}`:                    "expected an object",
		`{"toolchains": 0}`:                       "true or false",
		`{"on_exit": "keep"}`:                     "ask, apply, discard",
		`[]`:                                      "expected an object",
		"{\n\"deny\": [\"a\"]\n\"rw\": []}":       ":3: invalid character",
		"{\n\"deny\": [\n":                        ":2: the file ends",
		"SECRET=1":                                ":1: a word without quotes",
		`{"env": {"A": "SECRET\q"}}`:              "unknown \\ escape",
		`{"env": ["A B=SECRET"]}`:                 "not a variable's name",
		`{"env": {"PORT": 80}}`:                   `"env.PORT": expected a "string"`,
		"{\x00}\x00":                              "UTF-8",
		"{\"deny\": [\"caf\xe9\"]}":               "UTF-8",
		`{"deny": [" "]}`:                         "empty",
		`{"deny": ["*.pem"]}`:                     "pattern",
		`{"deny": ["private/**"]}`:                "pattern",
		`{"deny": ["private\\keys"]}`:             "pattern",
		`{"deny": ["a/$USER"]}`:                   "variable",
		`{"deny": ["$XDG_DATA_HOME/x"]}`:          "cannot expand",
		`{"deny": ["~other/x"]}`:                  "cannot expand",
		`{"deny": ["/src"]}`:                      `write "src"`,
		`{"history": {"budget": "1MiB"}}`:         "may not set",
		`{"clone": "copy"}`:                       "config.json",
		`{"network": {"hosts": {}}}`:              "may not set",
		`{"review": {"enabled": false}}`:          "may not set",
		`{"commands": [{"match": "rm"}]}`:         "no action",
		strings.Repeat("[", maxBrackets+1):        "lists and objects",
		"{}" + strings.Repeat(" ", maxFileSize+1): "larger than",
	} {
		_, err := Load(sources(t, "", "", text))
		wantError(t, text, err, want)
	}
}

func TestRefusedUserFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{"rw": ["out"]}`:                               "serves every project",
		`{"review": {"enabled": true}}`:                 `needs "base_url" and "model"`,
		`{"network": {"hosts": {"a": "b"}}}`:            "not an IP address",
		`{"network": {"upstream_proxy": "u:SECRET@p"}}`: "not a URL",
	} {
		_, err := Load(sources(t, "", text, ""))
		wantError(t, text, err, want)
	}
}

func TestRefusedFlags(t *testing.T) {
	s := sources(t, `{"on_exit": "ask"}`, "", "")
	for want, flags := range map[string]Flags{
		"--rw: a path is empty":        {RW: []string{""}},
		"--deny: \"a,b\" does not":     {Deny: []string{"a,b"}},
		"--env: \"\" is not":           {Env: []string{"=SECRET"}},
		"--backend: unknown value":     {Backend: "docker"},
		"--apply is not allowed":       {Mode: Apply},
		"--in-place is not allowed: /": {Mode: InPlace},
	} {
		_, err := resolve(s, flags, true)
		wantError(t, want, err, want)
	}
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	for want, create := range map[string]func(s Sources, path string) error{
		"is a link":             func(s Sources, path string) error { return os.Symlink(s.UserFile, path) },
		"is not a regular file": func(_ Sources, path string) error { return syscall.Mkfifo(path, 0o644) },
	} {
		s := sources(t, "", "{}", "")
		must(t, create(s, s.Project+"/"+ProjectFile))
		_, err := Load(s)
		wantError(t, want, err, want)
	}
	s := sources(t, "", "", "")
	must(t, os.Symlink("dots.json", s.UserFile))
	_, err := Load(s)
	wantError(t, "a dangling link", err, "missing file")
	must(t, os.WriteFile(filepath.Dir(s.UserFile)+"/dots.json", []byte(`{"verbose": true}`), 0o644))
	if p, err := resolve(s, Flags{}, false); !p.Verbose {
		t.Errorf("the user's linked file was not read: %v", err)
	}
}

func TestLayers(t *testing.T) {
	s := sources(t,
		`{"deny": ["a"], "env": {"A": "admin"}, "clone": "copy"}`,
		`{"deny": ["u"], "allow": ["~/u"], "toolchains": false, "clone": "overlay", "env": ["U"]}`,
		`{"deny": ["p"], "allow": ["../p"], "rw": ["out"], "toolchains": true, "network": false, "env": {"A": "project"}, "on_exit": "discard"}`)
	flags := Flags{Deny: []string{"f"}, Allow: []string{"~/f\xff"}, Env: []string{"A=flag"}}
	p, err := resolve(s, flags, false)
	must(t, err)
	if pathsOf(s, p.Deny) != "/app/a /app/u /app/p /app/src/f" || pathsOf(s, p.Allow) != "/home/u /home/f\xff" || p.RW != nil ||
		p.Toolchains || !p.NoNetwork || p.Mode != Stage || p.Clone != "copy" || !slices.Equal(p.Env, []string{"U", "A=flag", "A=admin"}) ||
		p.Deny[0].From != s.AdminFile || p.Deny[3].From != "--deny" {
		t.Errorf("untrusted: %+v", p)
	}
	p, err = resolve(s, flags, true)
	if err != nil || pathsOf(s, p.Allow) != "/home/u /p /home/f\xff" || pathsOf(s, p.RW) != "/app/out" || p.Mode != Discard || p.Toolchains {
		t.Errorf("trusted: %+v, %v", p, err)
	}
}

func TestNothingLoosensTheAdministrator(t *testing.T) {
	loose := `{"network": true, "on_exit": "apply", "toolchains": true}`
	p, err := resolve(sources(t, `{"network": {"allowlist": []}, "on_exit": "ask", "toolchains": false}`, loose, loose), Flags{}, true)
	if err != nil || !p.NoNetwork || p.Mode != Stage || p.Toolchains {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestDenialsFindWhatWasMeant(t *testing.T) {
	s := sources(t, "", "", "")
	for _, name := range []string{"[id]", "x ", "$HOME", "private/deep"} {
		must(t, os.Mkdir(s.Project+"/"+name, 0o755))
	}
	must(t, os.Symlink("private/deep", s.Project+"/l"))
	s.Cwd = s.Project
	spaced := "x "
	for text, want := range map[string]string{
		"[id]": "/app/[id]", "[id]/later": "/app/[id]/later", spaced: "/app/x ", "./$HOME": "/app/$HOME", "l/../f": "/app/private/f",
		"Private/DEEP": "/app/Private/DEEP /app/private/deep",
	} {
		if p, err := resolve(s, Flags{Deny: []string{text}}, false); pathsOf(s, p.Deny) != want {
			t.Errorf("%q: got %q, %v; want %q", text, pathsOf(s, p.Deny), err, want)
		}
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	s := sources(t, "", "", "")
	grants := func(text string) Grants {
		must(t, os.WriteFile(s.Project+"/"+ProjectFile, []byte(text), 0o644))
		layers, err := Load(s)
		must(t, err)
		return layers.Grants()
	}
	must(t, os.Symlink("private", s.Project+"/l"))
	const text = `{"allow": ["l", "~/d"], "env": {"A": "\u001b"}}`
	first := grants(text)
	if want := []string{"read " + s.Project + "/private (through the link " + s.Project + "/l)", "read " + s.Home + "/d", `set "A=\x1b"`}; !slices.Equal(first.Lines, want) {
		t.Errorf("got %q, want %q", first.Lines, want)
	}
	if grants(`{"env": ["A=\u001b"], /* same */ "allow": ["$HOME/d/", "./l", "l"], "deny": ["x"]}`).Digest != first.Digest {
		t.Error("spelling changed the digest")
	}
	seen := map[string]bool{"": true, first.Digest: true}
	must(t, os.Remove(s.Project+"/l"))
	must(t, os.Symlink("src", s.Project+"/l"))
	for _, other := range []string{text, `{"allow": ["l"]}`, `{"rw": ["l"]}`, `{"env": ["A"]}`, `{"env": ["A="]}`, `{"on_exit": "apply"}`, `{"on_exit": "discard"}`} {
		digest := grants(other).Digest
		if seen[digest] {
			t.Errorf("%s has no digest of its own", other)
		}
		seen[digest] = true
	}
}

func BenchmarkPerCommand(b *testing.B) {
	s := sources(b, "", `{"deny": ["private"], "env": ["NPM_TOKEN"]}`, `{"allow": ["/usr/share"], "deny": [".env"], "rw": [], "env": {"CI": "1"}}`)
	for b.Loop() {
		_, err := FindProject(s.Cwd, "", []string{s.Home, s.Home})
		must(b, err)
		layers, err := Load(s)
		must(b, err)
		_, err = layers.Resolve(Flags{}, layers.Grants().Digest != "")
		must(b, err)
	}
}

func TestAnEnclosingProjectOnlyTightens(t *testing.T) {
	s := sources(t, "", "", `{"deny": ["sub/key"], "network": false, "rw": ["/data"], "on_exit": "apply"}`)
	nested := s
	nested.Project += "/sub"
	p, err := resolve(nested, Flags{}, true)
	if err != nil || pathsOf(s, p.Deny) != "/app/sub/key" || !p.NoNetwork || len(p.RW) > 0 || p.Mode != Stage {
		t.Errorf("got %+v, %v", p, err)
	}
}
