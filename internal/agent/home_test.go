package agent

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/policy"
)

func TestAChosenModelLastsAndAPlantedHookDoesNot(t *testing.T) {
	u := newUser(t)
	own := u.home + "/.claude/settings.json"
	u.write(own, "\uFEFF{\"model\": \"sonnet\"}\r\n")
	place := u.place("a", "claude")
	inside := place.PrivateHome + "/.claude/settings.json"
	change := func(settings string) {
		run := u.enter(place)
		u.write(inside, settings)
		u.check(run.Leave())
	}
	want := func(place Place, settings string) {
		t.Helper()
		run := u.enter(place)
		u.holds(place.PrivateHome+"/.claude/settings.json", settings)
		u.check(run.Leave())
	}
	change(`{"model":"opus[1m]","effortLevel":"$(x)","apiKeyHelper":"planted"}`)
	want(place, `{"model":"opus[1m]"}`)
	want(u.place("a", "claude", "--settings", `{"model":"once"}`), `{"model":"once"}`)
	want(place, `{"model":"opus[1m]"}`)
	want(u.place("b", "claude"), u.read(own))
	change(`{}`)
	want(place, `{}`)
	u.write(own, `{"model":"haiku"}`)
	want(place, `{"model":"haiku"}`)
}

func TestCodexKeepsItsModelAndItsTrust(t *testing.T) {
	u := newUser(t)
	u.write(u.home+"/.codex/config.toml", "[profiles.a]\r\nmodel = \"other\"\r\n")
	place := u.place("a", "codex")
	inside, trust := place.PrivateHome+"/.codex/config.toml", "[projects.\""+u.project+"\"]\ntrust_level = \"trusted\"\n"
	run := u.enter(place)
	u.write(inside, "model = \"gpt-6\"\nnotify = [\"planted\"]\n"+trust+"[projects.\"/other\"]\ntrust_level = \"trusted\"\n")
	u.check(run.Leave())
	u.enter(place)
	u.holds(inside, "model = \"gpt-6\"\n[profiles.a]\r\nmodel = \"other\"\r\n\n"+trust)
}

func TestThisProjectsServersComeInAndItsTrustLasts(t *testing.T) {
	u := newUser(t)
	u.write(u.home+"/.claude.json", `{"projects":{"/other":{"mcpServers":{"b":{}}},"`+u.project+`":{"hasTrustDialogAccepted":false,"history":[1],"mcpServers":{"a":{}}}}}`)
	place := u.place("a", "claude")
	inside := place.PrivateHome + "/.claude/.claude.json"
	of := func(fields string) string { return `{"projects":{"` + u.project + `":{` + fields + `}}}` }
	u.write(inside, of(`"hasTrustDialogAccepted":true`))
	run := u.enter(place)
	u.holds(inside, of(`"hasTrustDialogAccepted":true,"mcpServers":{"a":{}}`))
	u.check(run.Leave())
	u.holds(inside, of(`"hasTrustDialogAccepted":true`))
}

// shownFiles is a sandbox that has just these files.
type shownFiles map[string]string

func (s shownFiles) Type(name string) (fs.FileMode, bool) {
	_, exists := s[name]
	return 0, exists
}
func (s shownFiles) Link(string) (string, bool)             { return "", false }
func (s shownFiles) Read(name string, _ int) ([]byte, bool) { return []byte(s[name]), true }

func TestOneNoticeNamesWhatIsLeftOutAndItsFlags(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"code/my server/main.js", "code/team/run", "code/granted/run", "hook.sh", ".ssh/id", ".claude/scripts/own.py"} {
		u.write(u.home+"/"+name, "")
	}
	u.write(u.home+"/.claude/plugins/cache/big.js", strings.Repeat("x", maxFile+1))
	u.write(u.home+"/.claude.json", `{"mcpServers":{"a":{"command":"node","args":["`+u.home+`/code/my server/main.js","~/.claude/scripts/own.py","~/code/granted/run"]}}}`)
	u.write(u.home+"/.claude/settings.json", `{"statusLine":{"command":"sh \"$HOME/hook.sh\" /missing"}}`)
	place := u.place("a", "claude")
	place.Granted = []string{u.home + "/code/granted"}
	place.Files = shownFiles{u.project + "/.mcp.json": `{"mcpServers":{"b":{"command":"~/code/team/run","args":["~/.ssh/id","` + u.home + `"]}}}`}
	notices := u.enter(place).Notices
	want := strings.ReplaceAll("`--allow H/.claude/plugins/cache --allow 'H/code/my server' --allow H/code/team --allow H/hook.sh`", "H/", u.home+"/")
	if len(notices) != 1 || !strings.Contains(notices[0].Hint, want) {
		t.Errorf("want %s, got %q", want, notices)
	}
}

func TestALoginCarriesNoCommandToAnotherProject(t *testing.T) {
	u := newUser(t)
	a, b := u.place("a", "pi"), u.place("b", "pi")
	run := u.enter(a)
	u.write(a.PrivateHome+"/.pi/agent/auth.json", `{"a":{"key":"made-up"},"b":{"key":"!planted"},"https://x.example":{"key":"K"}}`)
	u.check(run.Leave())
	u.holds(a.PrivateHome+"/.pi/agent/auth.json", "")
	u.enter(b)
	u.holds(b.PrivateHome+"/.pi/agent/auth.json", `{"a":{"key":"made-up"}}`)
}

func TestCopilotsTokenForGitHubStaysOutside(t *testing.T) {
	u := newUser(t)
	u.write(u.home+"/.copilot/config.json", "// managed\n"+`{"copilotTokens":{"me":"made-up"},"trustedFolders":["/a"]}`)
	place := u.place("a", "copilot")
	u.enter(place)
	u.holds(place.PrivateHome+"/.copilot/config.json", `{"trustedFolders":["/a"]}`)
}

func TestAnAgentThatWouldSkipItsHookIsRefused(t *testing.T) {
	for _, line := range []string{"qwen --bare", "qwen --safe-mode", "opencode run --pure", "copilot --config-dir=x", "copilot"} {
		u := newUser(t)
		place := u.place("a", strings.Fields(line)...)
		if line == "copilot" {
			place.Files = shownFiles{u.project + "/.github/copilot/settings.json": `{"disableAllHooks":true}`}
		}
		preset, _ := Find(place.Argv[0])
		if _, err := preset.Enter(place); err == nil || !strings.Contains(err.Error(), "would not be judged") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAUsersOwnPreset(t *testing.T) {
	u := newUser(t)
	own := []policy.Agent{
		{Name: "fork", Like: "pi", Folder: ".fork", Settings: []string{"more.json"}},
		{Name: "plain", Folder: ".config/plain", Unprompted: "--yes"},
		{Name: "typo", Like: "pie"}, {Name: "homeless"}, {Name: "squatter", Folder: ".claude"},
	}
	enter := func(name string) (Place, Run) {
		preset, err := Choose("/bin/"+name, own)
		u.check(err)
		place := u.place(name, name)
		run, err := preset.Enter(place)
		u.check(err)
		return place, run
	}
	u.write(u.home+"/.fork/more.json", "{}")
	place, run := enter("fork")
	u.holds(place.PrivateHome+"/.fork/more.json", "{}")
	if !slices.Equal(run.Argv, []string{"fork", "-e", u.home + "/.fork/extensions/parcai.js"}) || run.Resume != "fork --continue" {
		t.Errorf("it starts as %q, and resumes as %q", run.Argv, run.Resume)
	}
	u.check(Conceal(place.PrivateHome))
	u.holds(place.PrivateHome+"/.fork/more.json", "")
	u.check(run.Leave())

	_, run = enter("plain")
	if !slices.Equal(run.Argv, []string{"plain", "--yes"}) || len(run.Notices) != 1 || !strings.Contains(run.Notices[0].Message, "not judged") {
		t.Errorf("it starts as %q, with %q", run.Argv, run.Notices)
	}
	u.check(run.Leave())
	for _, name := range []string{"typo", "homeless", "squatter"} {
		if _, err := Choose(name, own); err == nil {
			t.Errorf("the preset of %s is accepted", name)
		}
	}
}
