package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/sys/statedir"
)

var agents = []string{Claude, Codex, Gemini}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type user struct {
	Route
	env      map[string]string
	settings string
}

func newUser(t *testing.T, agent string) user {
	home := t.TempDir()
	u := user{Route: Route{Agent: agent, Program: "/it's my/parcaictl", State: statedir.Dir(home + "/state")}, env: map[string]string{"HOME": home}}
	u.settings = settingsPath(agent, u.getenv)
	check(t, os.MkdirAll(filepath.Dir(u.settings), 0o755))
	return u
}

func (u user) getenv(name string) string { return u.env[name] }

func (u user) do(t *testing.T, plan func(func(string) string) (Change, error)) Change {
	t.Helper()
	change, err := plan(u.getenv)
	check(t, err)
	check(t, change.Commit())
	return change
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// savedForms have something in each container, so they come back without a receipt too.
var savedForms = []string{
	"{\n  \"model\": \"opus\"\n}\n",
	"\uFEFF{\r\n\t\"model\": \"opus\" // mine\r\n}",
	"// top\n{\n    /* a */ \"z\": 1.50,\n    \"a\": \"\\u00e9\", // last\n}\n// end",
	`{"env":{"A":"b"},"hooks":{"Stop":[]}}`,
	`{ "a": 1 /* , */ , }`,
	"{\n  \"a\": 1  \n\n}",
	"{\n  \"env\": {\n    \"A\": \"b\"\n  },\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"hooks\": [{\"command\": \"mine\"}]}\n    ],\n    \"BeforeTool\": [1]\n  }\n}\n",
}

var emptyForms = []string{"", "\n", "\uFEFF", "{}", "{\n}\n", "{ // nothing\n}", `{"env": {}, "hooks": {"PreToolUse": [], "BeforeTool": [ ]}}`, `{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}`}

func TestInstallRepeatsAndUninstallRestoresTheBytes(t *testing.T) {
	for _, agent := range agents {
		for i, original := range append(savedForms[:len(savedForms):len(savedForms)], emptyForms...) {
			u := newUser(t, agent)
			check(t, os.WriteFile(u.settings, []byte(original), 0o640))
			installed := u.do(t, u.Install).After
			d, err := jsonedit.Parse(installed)
			check(t, err)
			for _, e := range u.entries(u.settings) {
				if chain, _, _ := findOurs(d, agent, e); chain == nil {
					t.Errorf("%s: no entry for %q in %q", agent, e.event, installed)
				}
			}
			if strings.Contains(original, "\r") && strings.Count(string(installed), "\n") != strings.Count(string(installed), "\r\n") {
				t.Errorf("%s: mixed line ends in %q", agent, installed)
			}
			stripped := string(Strip(agent, installed))
			if _, err := jsonedit.Parse([]byte(stripped)); err != nil || strings.Contains(stripped, "parcai") || i < len(savedForms) && stripped != original {
				t.Errorf("%s: %q became %q, then %q", agent, original, installed, stripped)
			}
			if u.do(t, u.Install).Changes() {
				t.Errorf("%s: a second install changed %q", agent, original)
			}
			u.InPlace = true
			u.do(t, u.Install)
			u.do(t, u.Uninstall)
			if info, err := os.Stat(u.settings); err != nil || info.Mode() != 0o640 || read(u.settings) != original {
				t.Errorf("%s: %q came back as %q, %v", agent, original, read(u.settings), info)
			}
		}
	}
}

func TestAnEntryFollowsItsNeighboursLayout(t *testing.T) {
	got, err := with(Claude, []byte("{\n\t\"model\": \"opus\" // mine\n}\n"), entry{text: "/p"})
	if want := "{\n\t\"model\": \"opus\", // mine\n\t\"env\": {\n\t\t\"CLAUDE_CODE_SHELL_PREFIX\": \"/p\"\n\t}\n}\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	const ours = `{"command": "p hook answer codex --state s || exit 2"}`
	for before, want := range map[string]string{
		`{"hooks": {"PreToolUse": [{"hooks": [` + ours + `, {"command": "mine"}]}]}}`:   `{"hooks": {"PreToolUse": [{"hooks": [ {"command": "mine"}]}]}}`,
		"{\n \"hooks\": {\"PreToolUse\": [{\"hooks\": [" + ours + "]}]},\n \"a\": 1\n}": "{\n \"a\": 1\n}",
		"{\"hooks\": {\"PreToolUse\": [ // why\n{\"hooks\": [" + ours + "]}]}}":         "{\"hooks\": {\"PreToolUse\": [ // why\n]}}",
	} {
		u := newUser(t, Codex)
		u.do(t, u.Install)
		check(t, os.WriteFile(u.settings, []byte(before), 0o600))
		if u.do(t, u.Uninstall); read(u.settings) != want {
			t.Errorf("%q became %q", before, read(u.settings))
		}
	}
}

func TestALinkedOrMissingFile(t *testing.T) {
	u := newUser(t, Codex)
	check(t, os.Symlink("../dotfiles.json", u.settings))
	target := u.env["HOME"] + "/dotfiles.json"
	if u.do(t, u.Install); !strings.Contains(read(target), orBlock) {
		t.Errorf("the link's target holds %q", read(target))
	}
	u.do(t, u.Uninstall)
	if _, err := os.Stat(target); !os.IsNotExist(err) {
		t.Errorf("the file that install made is still there: %v", err)
	}
	_, err := os.Readlink(u.settings)
	check(t, err)
}

func TestVariablesMoveTheSettings(t *testing.T) {
	env := map[string]string{"HOME": "/h", "CLAUDE_CONFIG_DIR": "/a", "CODEX_HOME": "/b", "GEMINI_CLI_HOME": "/c"}
	for agent, want := range map[string]string{Claude: "/a/settings.json", Codex: "/b/hooks.json", Gemini: "/c/.gemini/settings.json"} {
		if got := settingsPath(agent, user{env: env}.getenv); got != want {
			t.Errorf("%s: got %s", agent, got)
		}
	}
}

func TestInstallRefuses(t *testing.T) {
	for _, c := range []struct{ agent, settings, cause string }{
		{Claude, "{\n\"a\": }", "line 2"},
		{Claude, "[]", "does not hold a JSON object"},
		{Claude, "\xff\xfe{\x00}\x00", "UTF-16"},
		{Claude, `{"env": null}`, `"env" is not an object`},
		{Claude, `{"env": {}, "env": {}}`, "twice"},
		{Claude, `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/audit"}}`, `already sets CLAUDE_CODE_SHELL_PREFIX to "/bin/audit"`},
		{Codex, `{"hooks": {"PreToolUse": {}}}`, "not a list"},
	} {
		u := newUser(t, c.agent)
		check(t, os.WriteFile(u.settings, []byte(c.settings), 0o600))
		if _, err := u.Install(u.getenv); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v", c.settings, err)
		}
		if got := Strip(c.agent, []byte(c.settings)); string(got) != c.settings {
			t.Errorf("Strip made %q of %q", got, c.settings)
		}
	}
	u := newUser(t, Claude)
	u.env[PrefixVariable] = "/bin/audit"
	if _, err := u.Install(u.getenv); err == nil || !strings.Contains(err.Error(), "your environment") {
		t.Errorf("a prefix in the environment: got %v", err)
	}
}

func TestAFileWrittenMeanwhileIsKept(t *testing.T) {
	u := newUser(t, Gemini)
	change, err := u.Install(u.getenv)
	check(t, err)
	check(t, os.WriteFile(u.settings, []byte(`{"a": 1}`), 0o600))
	if err := change.Commit(); err == nil || read(u.settings) != `{"a": 1}` {
		t.Errorf("got %v and %q", err, read(u.settings))
	}
}

func TestInstallWarnsOfSettingsThatDefeatIt(t *testing.T) {
	for _, c := range []struct {
		agent, settings string
		warnings        int
	}{{Claude, "{}", 0}, {Claude, "{} // c", 1}, {Gemini, "{} // c", 0}, {Gemini, `{"a": 1,}`, 1}, {Gemini, `{"hooksConfig": {"enabled": false}}`, 1}} {
		if got := (Change{route: Route{Agent: c.agent}, After: []byte(c.settings)}).advice(); len(got) != c.warnings {
			t.Errorf("%s, %q: got %v", c.agent, c.settings, got)
		}
	}
}

func TestUninstallFindsNothingInAValueOfAnotherKind(t *testing.T) {
	for _, settings := range []string{`{"hooks":null}`, `{"hooks":[]}`, `{"hooks":{"PreToolUse":null}}`} {
		u := newUser(t, Codex)
		check(t, os.WriteFile(u.settings, []byte(settings), 0o600))
		if u.do(t, u.Uninstall).Changes() || read(u.settings) != settings {
			t.Errorf("%s became %s", settings, read(u.settings))
		}
	}
}
