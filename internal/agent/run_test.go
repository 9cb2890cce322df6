package agent

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/sys/environ"
)

const (
	realKey = "sk-proj-" + "Dm4Wx8Cj1Pz6Ft3Yh9Ks2Rv7Ln5Bq0Ge8Ta1Uo6Mi3Xc9"
	auth    = "/.codex/auth.json"
)

func login(key string) string { return `{"OPENAI_API_KEY":"` + key + `"}` }

func TestSettingsComeInAndNothingElse(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{".claude/history.jsonl", ".claude/projects/x/log", ".ssh/id", ".codex/auth.json", "dotfiles/CLAUDE.md", ".claude/skills/a/SKILL.md", ".claude/commands/old.md", "private"} {
		u.write(u.home+"/"+name, name)
	}
	u.write(u.home+"/.claude/skills/large", strings.Repeat("x", maxFile+1))
	u.write(u.home+"/.claude.json", "\uFEFF"+`{"theme":"dark","projects":{"/other":{}}}`)
	u.link(u.project+"/link", u.home+"/private")
	u.link(u.home+"/.claude/CLAUDE.md", "../dotfiles/CLAUDE.md")
	refused := map[string]string{"keys": "/.ssh", "login": auth, "home": "", "loop": "/.claude/skills", "planted": "/src/project/link"}
	for name, target := range refused {
		u.link(u.home+"/.claude/skills/"+name, u.home+target)
	}
	place := u.place("a", "claude")
	inside := place.PrivateHome + "/.claude/"
	if notices := u.enter(place).Notices; len(notices) != 1 || !strings.HasSuffix(notices[0].Message, "1 more are left out") {
		t.Errorf("want one notice of six paths, got %q", notices)
	}
	u.holds(inside+"CLAUDE.md", "dotfiles/CLAUDE.md")
	u.holds(inside+"skills/a/SKILL.md", ".claude/skills/a/SKILL.md")
	u.holds(inside+".claude.json", `{"theme":"dark"}`)
	u.holds(inside+"history.jsonl", "")
	u.holds(inside+"projects/x/log", "")
	if skills, _ := os.ReadDir(inside + "skills"); len(skills) != 1 {
		t.Errorf("the skills are %v", skills)
	}

	u.write(inside+"CLAUDE.md", "planted")
	u.write(inside+"commands/own.md", "made in the session")
	u.check(os.Remove(u.home + "/.claude/commands/old.md"))
	u.enter(place)
	u.holds(inside+"CLAUDE.md", "dotfiles/CLAUDE.md")
	u.holds(inside+"commands/own.md", "made in the session")
	u.holds(inside+"commands/old.md", "")
}

func TestLinksInThePrivateHomeAreNotFollowed(t *testing.T) {
	u := newUser(t)
	u.write(u.home+"/work/config.toml", "mine")
	u.write(u.root+"/victim/config.toml", "theirs")
	u.write(u.root+"/victim/auth.json", login("theirs"))
	place := u.place("a", "codex")
	place.Env = append(place.Env, "CODEX_HOME="+u.home+"/work")
	u.link(place.PrivateHome+"/.codex", u.root+"/victim")
	stay := u.enter(place)
	u.holds(place.PrivateHome+"/.codex/config.toml", "mine")
	if got := environ.Get(stay.Env, "CODEX_HOME"); got != u.home+"/.codex" {
		t.Errorf("CODEX_HOME is %q", got)
	}
	u.check(os.RemoveAll(place.PrivateHome + "/.codex"))
	u.link(place.PrivateHome+"/.codex", u.root+"/victim")
	u.check(stay.Leave())
	u.holds(u.root+"/victim/config.toml", "theirs")
	u.holds(u.root+"/victim/auth.json", login("theirs"))
	if kept, _ := os.ReadDir(place.Logins); len(kept) > 0 {
		t.Error("a login was stored through the link")
	}
}

func TestTheNewestLoginServesEverySession(t *testing.T) {
	u := newUser(t)
	u.writeAged(u.home+auth, login("first"), time.Hour)
	a, b := u.place("a", "codex"), u.place("b", "codex")
	inA, alsoInA, inB := u.enter(a), u.enter(a), u.enter(b)
	u.holds(a.PrivateHome+auth, login("first"))

	u.writeAged(a.PrivateHome+auth, `{"OPENAI_API_KEY":"second","helper":"sh","auth_mode":{"command":"sh"}}`, time.Minute)
	u.check(inA.Sync())
	u.check(inB.Sync())
	u.holds(b.PrivateHome+auth, login("second"))
	u.holds(u.home+auth, login("first"))

	// An undo, a logout and a deletion.
	for _, content := range []string{login("first"), `{"auth_mode":"none"}`, ""} {
		if u.write(b.PrivateHome+auth, content); content == "" {
			u.check(os.RemoveAll(b.PrivateHome + "/.codex"))
		}
		u.check(inB.Sync())
		u.holds(b.PrivateHome+auth, login("second"))
	}
	for _, content := range []string{`{"OPENAI_`, login(strings.Repeat("x", maxLogin))} {
		u.write(b.PrivateHome+auth, content)
		u.check(inB.Sync())
	}
	u.check(inA.Sync())
	u.check(inA.Leave())
	if !strings.Contains(u.read(a.PrivateHome+auth), "second") {
		t.Error("one run's end took the other's login")
	}

	u.write(u.home+auth, login("third"))
	u.check(inB.Sync())
	u.holds(b.PrivateHome+auth, login("third"))
	u.check(alsoInA.Leave())
	u.holds(a.PrivateHome+auth, "")

	u.write(a.PrivateHome+auth, login("from a checkpoint"))
	u.check(Sweep(a.PrivateHome))
	u.holds(a.PrivateHome+auth, "")
	u.write(a.PrivateHome+auth, login("planted"))
	u.enter(a)
	u.holds(a.PrivateHome+auth, login("third"))
}

func TestMaskingLetsNothingRealInAndNoFakeOut(t *testing.T) {
	const token = "Zq8Lm3Xv7Rt2Kp9Wd4Hs6Ny1"
	u := newUser(t)
	u.writeAged(u.home+auth, login(realKey), time.Hour)
	u.write(u.home+"/.codex/config.toml", "[mcp_servers.x.env]\nSERVICE_TOKEN = \""+token+"\"\n")
	u.write(u.home+"/.codex/AGENTS.md", "Use \""+token+"\".\n")
	a := u.place("a", "codex")
	before := u.enter(a)
	masked := u.enter(u.masking(a))
	for _, name := range []string{auth, "/.codex/config.toml", "/.codex/AGENTS.md"} {
		got := u.read(a.PrivateHome + name)
		if len(got) != len(u.read(u.home+name)) || strings.Contains(got, realKey) || strings.Contains(got, token) {
			t.Errorf("%s holds %q; the notices: %q", name, got, masked.Notices)
		}
	}
	u.check(before.Leave())
	u.write(a.PrivateHome+auth, login("another fake"))
	u.check(masked.Leave())
	b := u.place("b", "codex")
	u.enter(b)
	u.holds(b.PrivateHome+auth, login(realKey))

	c := u.place("c", "codex")
	c.Mask = func(_ string, content []byte) ([]byte, error) { return content, nil }
	if notices := u.enter(c).Notices; len(notices) != 1 {
		t.Errorf("want a word on the login, got %q", notices)
	}
	u.holds(c.PrivateHome+auth, "")
}

func TestEveryTokenOfEveryLoginIsMasked(t *testing.T) {
	for _, p := range presets {
		u := newUser(t)
		place := u.masking(u.place("a", p.Name))
		for _, part := range p.logins {
			fields := object{}
			for field := range strings.FieldsSeq(part.secret) {
				set(fields, field, "Zq8Lm3Xv7Rt2Kp9Wd4Hs6Ny1"+field)
			}
			u.write(p.newEntry(place).sourceOf(part), string(encode(fields)))
		}
		notices := u.enter(place).Notices
		for _, part := range p.logins {
			got := u.read(place.PrivateHome + "/" + p.nameOf(part))
			if len(part.secretsIn([]byte(got))) != len(strings.Fields(part.secret)) || strings.Contains(got, "Zq8Lm3") {
				t.Errorf("%s holds %q; the notices: %q", part.file, got, notices)
			}
		}
	}
}

func TestMaskingKeepsSettingsThatOnlySoundSecret(t *testing.T) {
	for name, content := range map[string]string{
		"codex/config.toml": `model_auto_compact_token_limit = 200000
cli_auth_credentials_store = "keyring"
preferred_auth_method = "chatgpt"
[model_providers.a]
env_key = "OPENAI_API_KEY"
requires_openai_auth = true
[mcp_servers.b]
bearer_token_env_var = "SERVICE_TOKEN"
`,
		"claude/settings.json":    `{"apiKeyHelper": "vault-read anthropic", "env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "32000", "MAX_THINKING_TOKENS": "16000"}}`,
		"claude/keybindings.json": `[{"key": "ctrl+shift+enter"}]`,
	} {
		u := newUser(t)
		u.write(u.home+"/."+name, content)
		agent, _, _ := strings.Cut(name, "/")
		place := u.masking(u.place("a", agent))
		u.enter(place)
		u.holds(place.PrivateHome+"/."+name, content)
	}
}

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		argv            string
		unprompted, has int
	}{
		{"claude -p go", 1, 1},
		{"claude --dangerously-skip-permissions", 1, 1},
		{"claude --permission-mode=plan", 0, 1},
		{"claude -- --permission-mode", 1, 1},
		{"claude --bare", 0, 0},
		{"claude mcp list", 0, 0},
		{"/a/codex exec go", 1, 1},
		{"codex exec --dangerously-bypass-approvals-and-sandbox go", 1, 1},
		{"codex -a never", 0, 1},
		{"codex login", 0, 0},
	} {
		u := newUser(t)
		argv := strings.Fields(c.argv)
		preset, _ := Find(argv[0])
		got := u.enter(u.place("a", argv...)).Argv
		line := strings.Join(got, " ")
		if got[0] != argv[0] || !slices.Equal(got[len(got)-len(argv)+1:], argv[1:]) ||
			strings.Count(line, preset.unprompted) != c.unprompted || strings.Count(line, `'/opt/it'\\''s/parcaid' 'guest' '/'\\$'socket' '`+preset.Name+"' || exit 2") != c.has {
			t.Errorf("%s became %q", c.argv, got)
		}
	}
}

func TestTheUsersSettingsFlagStaysOutOfTheArguments(t *testing.T) {
	const own = `{"disableAllHooks":true,"env":{"KEY":"private"},"list":[2]}`
	u := newUser(t)
	u.write(u.project+"/own.json", own)
	u.write(u.home+"/.claude/settings.json", `{"env":{"A":"b","KEY":"old"},"list":[1]}`)
	for _, flag := range [][]string{{"--settings", own}, {"--settings=own.json"}} {
		place := u.place("a", append([]string{"claude"}, flag...)...)
		argv := u.enter(place).Argv
		settings, err := decode([]byte(argv[len(argv)-1]))
		u.check(err)
		if groups, _ := get(settings, "hooks.PreToolUse").([]any); len(argv) != 4 || len(groups) != 2 || strings.Contains(argv[3], "private") || settings["disableAllHooks"] != false {
			t.Errorf("%q became %q", flag, argv)
		}
		u.holds(place.PrivateHome+"/.claude/settings.json", `{"disableAllHooks":true,"env":{"A":"b","KEY":"private"},"list":[1,2]}`)
	}
}

func TestLinksOutsideTheAgentsFolderStayInTheirTree(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"Documents/tax", "src/skills/a/SKILL.md", "src/skills/denied/x", "dotfiles/AGENTS.md"} {
		u.write(u.home+"/"+name, "text")
	}
	for link, target := range map[string]string{
		".claude/skills": "src/skills", "src/skills/x": "Documents", "src/skills/b/same": "src/skills/a",
		".claude/rules": "src/other/rules", "src/other/rules": "Documents",
		".claude/CLAUDE.md": "dotfiles/CLAUDE.md", "dotfiles/CLAUDE.md": "dotfiles/AGENTS.md",
	} {
		u.link(u.home+"/"+link, u.home+"/"+target)
	}
	place := u.place("a", "claude")
	place.Denied = []string{u.home + "/src/skills/denied"}
	u.enter(place)
	for name, want := range map[string]string{"skills/a/SKILL.md": "text", "skills/b/same/SKILL.md": "text", "CLAUDE.md": "text", "skills/x/tax": "", "rules/tax": "", "skills/denied/x": ""} {
		u.holds(place.PrivateHome+"/.claude/"+name, want)
	}
}

func TestNoKeyOutlastsTheAgent(t *testing.T) {
	u := newUser(t)
	u.write(u.home+"/.claude/skills/x/.env", realKey)
	u.write(u.home+"/.claude.json", `{"theme":"dark","mcpServers":{"x":"`+realKey+`"}}`)
	place := u.place("a", "claude")
	stay, inside := u.enter(place), place.PrivateHome+"/.claude/"
	u.holds(inside+"skills/x/.env", realKey)
	u.write(inside+"settings.json", realKey)
	u.write(inside+"history.jsonl", "kept")
	u.check(stay.Leave())
	for name, want := range map[string]string{"skills/x/.env": "", "settings.json": "", ".claude.json": `{"theme":"dark"}`, "history.jsonl": "kept"} {
		u.holds(inside+name, want)
	}
}

func TestALoginThatCannotBeStoredIsKept(t *testing.T) {
	u := newUser(t)
	a, b := u.place("a", "codex"), u.place("b", "codex")
	preset, _ := Find("codex")
	stay, err := preset.Enter(a)
	u.check(err)
	u.write(a.PrivateHome+auth, login("new"))
	u.write(a.Logins, "in the way")
	if stay.Leave() == nil || Conceal(a.PrivateHome) == nil {
		t.Error("no failure was reported")
	}
	u.holds(a.PrivateHome+auth, login("new"))
	u.check(os.Remove(a.Logins))
	u.check(Conceal(a.PrivateHome))
	u.holds(a.PrivateHome+auth, "")
	u.enter(b)
	u.holds(b.PrivateHome+auth, login("new"))
}
