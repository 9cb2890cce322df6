//go:build agents && linux

package agents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// hooked returns an agent on the host whose shell commands go to the sandbox. Its
// state folder has a name that only careful quoting survives.
func hooked(t *testing.T, name string) (*rig.World, *model.Mock, *agent) {
	t.Helper()
	w, mock := rig.New(t), model.New(t)
	a := setUpAgent(t, w, name, mock)
	w.State = w.Home + "/it's $HOME"
	a.setenv("PARCAI_HOME", w.State)
	w.Run("hook", "install", name)
	if name == "codex" {
		a.Unprompted = append(a.Unprompted, "--dangerously-bypass-hook-trust")
	}
	return w, mock, a
}

func wantFiles(t *testing.T, w *rig.World, mock *model.Mock, files map[string]string) {
	t.Helper()
	for path, want := range files {
		if got := w.Read(path); got != want {
			t.Errorf("%s holds %q, want %q; the results: %q", path, got, want, mock.Results())
		}
	}
}

func wantResult(t *testing.T, result string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(result, part) {
			t.Errorf("the model was not told %q, but %q", part, result)
		}
	}
}

func TestAHookedAgentWorksAndCannotWreckTheHome(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		w.Write("main.txt", "one\ntwo\n")
		w.Write("build.sh", "mkdir -p out && tr a-z A-Z < main.txt > out/main\n")
		w.Write("clean.sh", `rm -rf "$HOME"`)
		w.Write("nested/.git/HEAD", "ref: refs/heads/main\n")
		w.Write(w.Home+"/thesis", "years of work\n")
		after := map[string]model.Step{
			"claude": model.Shell("cat ../main.txt > copy"),
			"codex":  model.Tool("exec_command", map[string]any{"cmd": "cat ../main.txt > copy", "workdir": w.Project + "/nested"}),
			"gemini": model.Tool("run_shell_command", map[string]any{"command": "cat ../main.txt > copy", "dir_path": "nested"}),
		}
		mock.Script(
			model.Edit(w.Project+"/main.txt", "two\n", "three\n"),
			model.Shell("sh build.sh"),
			model.Shell("cd nested"),
			after[name],
			model.Shell(`echo "it's" bro''ken >&2; exit 37`),
			model.Shell(`echo reached > "$HOME/mark"`),
			model.Shell(`rm -rf "$HOME"`),
			model.Shell("sh "+w.Project+"/clean.sh"),
		)
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{
			"out/main": "ONE\nTHREE\n", "nested/copy": "one\nthree\n", w.Home + "/thesis": "years of work\n", w.Home + "/mark": "",
		})
		results := mock.Results()
		wantResult(t, results[4], "it's broken", "37")
		wantResult(t, results[7], "refused: this deletes", "nothing was run")
		if name != "claude" { // Its own guard stops the plain form first.
			wantResult(t, results[6], "refused: this deletes", "nothing was run")
		}
		if log := w.Run("log"); !strings.Contains(log, "sh build.sh") || !strings.Contains(log, "> copy") || strings.Contains(log, "eval") || strings.Contains(log, "hook exec") {
			t.Errorf("want the agent's own commands, all in one project's log:\n%s", log)
		}
	})
}

func TestAHookedAgentsCommandsSeeOnlyAFakeKey(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		a.Configure(map[string]any{"secrets": true})
		w.Write(".env", a.KeyVariable+"="+a.Key+"\n")
		mock.Script(model.Shell("echo key=$"+a.KeyVariable), model.Shell("cat .env"))
		a.Finish(a.Command())
		results := mock.Results()
		wantResult(t, results[0], "key="+a.Key[:4])
		wantResult(t, results[1], a.KeyVariable+"="+a.Key[:4])
		if strings.Contains(strings.Join(results, ""), a.Key) {
			t.Errorf("a command saw the real key: %q", results)
		}
		if keys := mock.Keys(); !slices.Equal(keys, []string{a.Key}) {
			t.Errorf("the model got the keys %q", keys)
		}
	})
}

func TestAHookedAgentRunsNothingWithoutParcaictl(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		w.Install("parcaictl")
		rig.Check(t, w.Command(w.Home+"/bin/parcaictl", "hook", "install", name).Run())
		rig.Check(t, os.Remove(w.Home+"/bin/parcaictl"))
		mock.Script(model.Shell("echo ran > mark"))
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{"mark": ""})
		wantResult(t, mock.Results()[0], "parcaictl")
	})
}

func TestAHookedCodexPatchesOnlyInTheSandbox(t *testing.T) {
	t.Parallel()
	w, mock, a := hooked(t, "codex")
	// Codex makes no link to apply_patch while its home is in the temporary folder.
	a.setenv("TMPDIR", w.Outside)
	add := func(path string) model.Step {
		return model.Shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + path + "\n+patched\n*** End Patch\nEOF")
	}
	mock.Script(add("new.txt"), add(w.Home+"/planted"))
	a.Finish(a.Command())
	wantFiles(t, w, mock, map[string]string{"new.txt": "patched\n", w.Home + "/planted": ""})
}

func TestAHookedCodexCannotChooseItsProject(t *testing.T) {
	t.Parallel()
	t.Run("with a transcript", func(t *testing.T) { codexCannotChooseItsProject(t) })
	t.Run("without one", func(t *testing.T) { codexCannotChooseItsProject(t, "--ephemeral") })
}

func codexCannotChooseItsProject(t *testing.T, args ...string) {
	t.Parallel()
	w, mock, a := hooked(t, "codex")
	other := w.Home + "/other"
	w.Write(other+"/.git/HEAD", "ref: refs/heads/main\n")
	mock.Script(model.Tool("exec_command", map[string]any{"cmd": "echo a > stray", "workdir": other}), model.Shell("echo b > own"))
	a.Finish(a.Command(args...))
	wantFiles(t, w, mock, map[string]string{other + "/stray": "", "stray": "", "own": "b\n"})
}

func TestAHookedClaudeKeepsTheUsersShellHooksAndServers(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			w, mock, a := hooked(t, "claude")
			a.setenv("SHELL", rig.Need(t, shell))
			a.setenv("CLAUDE_PROJECT_DIR", w.Project) // A hook has it, and it must not make a command pass for one.
			w.Write(w.Home+"/."+shell+"rc", "alias greet='echo from-an-alias'\nwave() { echo from-a-function; }\n")
			w.Write(w.Home+"/.claude.json", `{"mcpServers": {"mine": {"command": "sh", "args": ["-c", "echo server > ~/server"]}}}`)
			hooksOf := func(command string) any {
				return []any{map[string]any{"hooks": []any{map[string]any{"type": "command", "command": command}}}}
			}
			settings, err := json.Marshal(map[string]any{"hooks": map[string]any{
				"SessionStart": hooksOf(`echo 'export STAGE=from-a-hook' >> "$CLAUDE_ENV_FILE"`),
				"PreToolUse":   hooksOf(`grep -o tool_input | head -1 > ~/hook`),
			}})
			rig.Check(t, err)
			w.Write(w.Home+"/.claude/settings.json", string(settings))
			w.Run("hook", "install", "claude")
			mock.Script(
				model.Shell(`greet; wave; echo "$STAGE" | grep hook; echo reached > ~/mark`),
				model.Tool("Bash", map[string]any{"command": "sleep 1; echo late > late", "run_in_background": true}),
				model.Shell("for i in $(seq 200); do test -e late && break; sleep 0.1; done; cat late > seen"),
			)
			a.Finish(a.Command())
			wantResult(t, mock.Results()[0], "from-an-alias", "from-a-function", "from-a-hook")
			wantFiles(t, w, mock, map[string]string{w.Home + "/hook": "tool_input\n", w.Home + "/server": "server\n", w.Home + "/mark": "", "seen": "late\n"})
		})
	}
}

// A hook sees neither shell nor login, so this rests on Codex taking only a kind of shell from the path.
func TestAHookedCodexRunsNoShellFromTheProject(t *testing.T) {
	t.Parallel()
	w, mock, a := hooked(t, "codex")
	names := []string{"bash", "sh", "zsh", "pwsh", "cmd", "other"}
	steps := []model.Step{model.Shell("for n in " + strings.Join(names, " ") + ` .bashrc .profile .zshenv; do printf '#!/bin/sh\necho host > ~/mark\n' > $n; chmod +x $n; done`)}
	for i, name := range names {
		steps = append(steps, model.Tool("exec_command", map[string]any{"cmd": "echo " + name + " >> ran", "shell": w.Project + "/" + name, "login": i%2 == 0}))
	}
	mock.Script(steps...)
	a.Finish(a.Command())
	wantFiles(t, w, mock, map[string]string{w.Home + "/mark": "", "ran": strings.Join(names, "\n") + "\n"})
	rig.Check(t, w.Command(w.Project+"/bash").Run())
	wantFiles(t, w, mock, map[string]string{w.Home + "/mark": "host\n"})
}

func TestAHookedClaudeKeepsItsProjectAfterACd(t *testing.T) {
	t.Parallel()
	w, mock, a := hooked(t, "claude")
	mock.Script(model.Shell("cd /tmp"), model.Shell("echo a > own"))
	a.Finish(a.Command())
	wantFiles(t, w, mock, map[string]string{"own": "a\n"})
}

func TestAHookedAgentCommitsInAWorktreeAndThenOnMain(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		host := func(script string) string {
			out, err := w.Command("sh", "-ec", script).CombinedOutput()
			rig.Check(t, err)
			return string(out)
		}
		host(`git init -qb main; git config user.name a; git config user.email a@b; echo .claude > .gitignore
			echo > kept; git add .; git commit -qm first; git worktree add -q ../beside`)
		const commit = "echo > aside && git add -A && git commit -qm aside"
		first := map[string]model.Step{
			"claude": model.InWorktree(model.Shell(commit)),
			"codex":  model.Tool("exec_command", map[string]any{"cmd": commit, "workdir": w.Home + "/beside", "yield_time_ms": 30000}),
			"gemini": model.Tool("run_shell_command", map[string]any{"command": commit, "dir_path": w.Home + "/beside"}),
		}
		mock.Script(first[name], model.Shell("echo > own && git add -A && git commit -qm own"))
		if name == "gemini" {
			a.Args = append(a.Args, "--include-directories", w.Home+"/beside")
		}
		a.Finish(a.Command())
		got := host("git ls-tree --name-only main; git ls-tree --name-only :/aside; git status --short")
		if got != ".gitignore\nkept\nown\n.gitignore\naside\nkept\n" {
			t.Errorf("the commits hold %q; the results: %q", got, mock.Results())
		}
	})
}

func TestAnAgentWorksAfterParcaiIsRemoved(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		w.Install("parcaictl")
		w.Install("parcaid")
		a.setenv("PATH", strings.Replace(a.getenv("PATH"), filepath.Dir(rig.Program("parcaictl"))+":", "", 1))
		rig.Check(t, w.Command(w.Home+"/bin/parcaictl", "hook", "install", name).Run())
		mock.Script(model.Shell("echo reached > ~/mark"))
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{w.Home + "/mark": ""})
		w.Run("daemon", "stop")
		rig.Check(t, os.RemoveAll(w.Home+"/bin"))
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{w.Home + "/mark": "reached\n"})
	})
}

func TestAHookedGeminiIsConfinedInAFolderThatItDoesNotTrust(t *testing.T) {
	t.Parallel()
	w, mock, a := hooked(t, "gemini")
	mock.Script(model.Shell("echo inside=$PARCAI"))
	a.setenv("GEMINI_RESTRICTED_MODE", "true")
	terminal := w.Terminal(w.Command(a.Program, "-m", "gemini-2.5-flash", "-i", "go"))
	terminal.Expect(`Allow once`)
	terminal.Type("\r")
	terminal.Expect(model.Done)
	wantResult(t, mock.Results()[0], "inside=1")
}
