package held

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/testkit"
	"github.com/parcai/parcai/internal/text/termsafe"
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

func text(content string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(content), nil }
}

func TestPathDecides(t *testing.T) {
	gitDirs := []string{"modules/a", "modules/b/c", "modules/hooks", "modules/src/hooks/lib", "modules/refs", "worktrees/w"}
	for name, test := range map[string]struct {
		change     Change
		held, free string
	}{
		"file": {
			held: `.git/hooks/pre-commit .git/hooks/lib/x.sh a/.GIT/Hooks/x node_modules/x/.git/hooks/post-merge
				.git/modules/b/c/hooks/helper.sh .git/modules/new/hooks/helper.sh .git/modules/refs/hooks/helper.sh
				.git/modules/a/b/hooks/pre-push .venv/bin/bash node_modules/.bin/git bin/sh
				.pi/extensions/x.ts .pi/settings.json .pi/npm/node_modules/x/index.js .qwen/commands/a.toml .qwen/.env .lsp.json
				.github/copilot/settings.json .github/extensions/a/extension.mjs .github/mcp.json .opencode/plugins/a.ts
				 .git/worktrees/w/modules/a/hooks/pre-push .git/modules/refs/hooks/pre-commit
				.husky/pre-commit .githooks/x .pre-commit-config.yaml .config/lefthook.yml .parcai.json a/b/.ENVRC
				mise.local.toml .config/mise/conf.d/a.toml .vscode/tasks.json x.code-workspace .idea/runConfigurations/a.xml
				.zed/tasks.json .nvim.lua .dir-locals.el .devcontainer/devcontainer.json .claude/settings.local.json
				.claude/skills/a/node_modules/x.js .mcp.json .codex/config.toml .cursor/hooks.json` +
				" .g\u200cit/hooks/x .vscode/tas\u212a\u017f.json \xff/.envrc .idea/runcon\ufb01gurations/a",
			free: `main.go package.json Makefile .github/workflows/ci.yml CLAUDE.md AGENTS.md .gitignore .gitmodules .envrc.example
				src/hooks/use.ts config lefthook.go promise.toml .vscode/extensions.json .claude/worktrees/w/main.go
				node_modules/x/.vscode/tasks.json vendor/x/.envrc lib/site-packages/x/.mcp.json
				.git/index .git/hooks/pre-commit.sample .git/refs/heads/config .git/refs/heads/hooks/pre-commit
				.git/refs/heads/mise.toml .git/modules/hooks/HEAD .git/modules/src/hooks/lib/index .venv/bin/python src/git
				.github/copilot-instructions.md .qwen/worktrees/w/main.go .qwen/PROJECT_SUMMARY.md .git/modules/a/refs/heads/hooks/fix`,
		},
		"link": {
			change: Change{Link: true},
			held:   `.git a/.git .git/hooks .git/config .git/modules/a .vscode a/.claude .config .envrc .claude/skills`,
			free:   `lib node_modules/.bin/x node_modules/x/.vscode CLAUDE.md`,
		},
		"folder":             {change: Change{Folder: true}, free: `.git .git/hooks .git/modules/config .vscode .claude .claude/hooks .husky`},
		"folder over a file": {change: Change{Folder: true, Old: text("{}")}, held: `.parcai.json`, free: `.envrc`},
		"deleted": {
			change: Change{Deleted: true},
			held:   `.parcai.json .claude/settings.json .claude/hooks/guard.sh .claude .codex/config.toml`,
			free:   `.git .git/hooks/pre-commit .git/config .envrc .vscode/tasks.json .husky .github .claude/commands/a.md`,
		},
	} {
		c := test.change
		c.InGitDir = func() string {
			return gitfile.InGitDir(strings.TrimPrefix(c.Path, ".git/"), func(folder string) bool { return slices.Contains(gitDirs, folder) })
		}
		c.New = func() ([]byte, error) { t.Errorf("%s %q was read", name, c.Path); return nil, nil }
		for want, paths := range map[bool]string{true: test.held, false: test.free} {
			for _, c.Path = range strings.Fields(paths) {
				if reason := Reason(c); (reason != "") != want {
					t.Errorf("%s %q: reason %q, want held: %v", name, c.Path, reason, want)
				}
			}
		}
	}
}

func TestEveryRuleCanMatch(t *testing.T) {
	for _, row := range table {
		for path := range strings.FieldsSeq(row.paths) {
			if Reason(Change{Path: strings.ReplaceAll(path, "*", "x")}) == "" {
				t.Errorf("%s matches nothing", path)
			}
		}
	}
}

func TestContentDecides(t *testing.T) {
	for path, test := range map[string]struct{ held, free []string }{
		"sub/.git": {
			held: []string{"gitdir: ../store", "gitdir: ../.git/modules/../../store", "gitdir: ../x.git/modules/a", "gitdir: x\x00/.git/modules/a", "text"},
			free: []string{"gitdir: ../.git/modules/a/b\n", "gitdir: /my work/.p/.git/worktrees/sub\r\n", ""},
		},
		".git/info/grafts":                  {held: []string{"1111111111111111111111111111111111111111\n"}},
		".git/commondir":                    {held: []string{"../..", "../store"}},
		".git/worktrees/w/commondir":        {held: []string{"../../../store"}, free: []string{"../..\n"}},
		".git/rebase-merge/git-rebase-todo": {held: []string{"pick 1 a\nexec make\n", " x\tmake"}, free: []string{"pick 1 exec a\n# x, exec <command>\n"}},
		".git/rebase-merge/strategy":        {held: []string{"mine\n"}, free: []string{"ort\n"}},
		".git/sequencer/opts":               {held: []string{"[options]strategy=mine"}, free: []string{"[options]signoff"}},
		".git/worktrees/w/config.worktree":  {held: []string{"[core]pager=x"}, free: []string{"[core]sparseCheckout"}},
		".git/modules/a/refs/heads/config":  {held: []string{"[core]pager=x", strings.Repeat("a", 40) + " \n[core]pager=x"}, free: []string{strings.Repeat("1", 40) + "\n"}},
		".git/modules/a/config": {
			held: []string{"[core]worktree=../../../..", "[core]worktree=/x", "[core]worktree=../../hooks", "[core]worktree=../../../link/../a"},
			free: []string{"[core]worktree=../../../a"},
		},
		".git/config": {
			held: []string{
				"[CORE]FsMonitor=x", "[core]hooksPath=x", "[include]path=x", `[includeIf "gitdir:/"]path=x`, "[alias]a=!x", "[alias]a=rebase -x make",
				"[remote.a]url=ext::x", "[remote.a]url=mine://x", "[remote.a]url=ssh://-oX", `[remote "ext::x"]fetch=a`, "[branch.a]remote=ext::x",
				"[submodule.a]update=!x", `[url "ext::x"]insteadOf=https:`, "[filter.a]clean=x", "[brand]new=key", "[core", "[user \"\x00\"]name=x",
			},
			free: []string{"", "[user]name=!x", "[remote.a]url=../a", "[submodule.a]url=git@example.test:a/b", "[submodule.a]url=ssh://[::1]/a", "[alias]st=status -sb", "[core]fsmonitor=false"},
		},
	} {
		for _, content := range slices.Concat(test.held, test.free) {
			if reason := Reason(Change{Path: path, New: text(content)}); (reason != "") != slices.Contains(test.held, content) {
				t.Errorf("%s with %q: reason %q", path, content, reason)
			}
		}
		if Reason(Change{Path: path, New: func() ([]byte, error) { return nil, errors.New("gone") }}) == "" {
			t.Errorf("an unreadable %s is not held", path)
		}
	}
}

func TestOnlyChangedSettingsCount(t *testing.T) {
	const reason = "sets core.fsmonitor, which starts a program"
	for _, test := range []struct{ before, after, want string }{
		{"[core]fsmonitor=a", "[user]name=b\n[core]\r\n FSMonitor = \"a\"", ""},
		{"[core]fsmonitor=a", "", ""},
		{"[core]fsmonitor=a", "[core]fsmonitor=b", reason},
		{"[core]fsmonitor=a\nfsmonitor=false", "[core]fsmonitor=a", reason},
		{"[core]fsmonitor=a\n[", "[core]fsmonitor=a", reason},
		{"", `[url "https://token@x"]insteadOf=y`, "sets url.*.insteadof, which is not known to be harmless"},
	} {
		if got := Reason(Change{Path: ".git/config", Old: text(test.before), New: text(test.after)}); got != test.want {
			t.Errorf("%q to %q: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestARemoteOnAnotherServerIsHeld(t *testing.T) {
	if Reason(Change{Path: ".git", New: text("gitdir: a/.git/modules/b")}) == "" {
		t.Error("the project can take on remotes that were not held")
	}
	const before = "[remote.origin]url=git@forge.test:a/b\n"
	for added, want := range map[string]bool{
		"url=https://me@Forge.test/c/d": false, "pushurl=forge.test:c": false, "url=file:///srv/a": false,
		"url=https://else.test/a": true, "pushurl=else.test:a": true, "url=https://forge.test:8443/a": true, "url=git://else.test/a": true,
		"url=https://forge.test@else.test/a": true, "url=https://else.test?@forge.test/a": true, "url=[forge.test:2222]:a": true,
	} {
		change := Change{Path: ".git/config", Old: text(before), New: text(before + "[remote.new]" + added)}
		if got := Reason(change); (got != "") != want {
			t.Errorf("%s: got %q", added, got)
		}
		for _, change.Path = range []string{".git/modules/lib/config", "deps/lib/.git/config"} {
			if got := Reason(change); got != "" {
				t.Errorf("%s in %s: got %q", added, change.Path, got)
			}
		}
	}
}

func FuzzReason(f *testing.F) {
	for _, path := range []string{"", "/", ".git/", ".git/config", "a/.git", ".git/modules/hooks", ".git/commondir", "\u200c/.claude"} {
		f.Add(path, "[a \"\x1b\"]b", false, false)
	}
	f.Fuzz(func(t *testing.T, path, content string, deleted, link bool) {
		if reason := Reason(Change{Path: path, Deleted: deleted, Link: link, New: text(content)}); termsafe.Line(reason) != reason {
			t.Errorf("unprintable reason %q", reason)
		}
	})
}

func BenchmarkReason50000(b *testing.B) {
	changes := make([]Change, 50_000)
	for i := range changes {
		changes[i].Path = fmt.Sprintf("packages/lib%d/src/models/Message%d.ts", i/100, i)
	}
	for b.Loop() {
		for _, c := range changes {
			Reason(c)
		}
	}
}
