//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// hookCaller plays an agent that runs on the host, as its settings tell it to.
type hookCaller struct {
	*rig.World
	t *testing.T
	// entry is the prefix, or the hook's command.
	agent, entry string
	// cwd is where the next command starts.
	cwd, snapshot string
	hooks         hookGroups
}

// hookGroups are by event.
type hookGroups map[string][]struct {
	Matcher string
	Hooks   []struct{ Command string }
}

func installHook(t *testing.T, agent string, flags ...string) *hookCaller {
	t.Helper()
	return installHookFrom(t, rig.New(t), rig.Program("parcaictl"), agent, flags...)
}

func installHookFrom(t *testing.T, w *rig.World, program, agent string, flags ...string) *hookCaller {
	t.Helper()
	c := &hookCaller{World: w, t: t, agent: agent, cwd: w.Project, snapshot: w.Home + "/.claude/shell-snapshots/snapshot-bash-1.sh"}
	var installed struct{ Settings string }
	out, err := w.Command(program, append([]string{"hook", "install", "--json", agent}, flags...)...).Output()
	rig.Check(t, err)
	rig.Check(t, json.Unmarshal(out, &installed))
	var settings struct {
		Env   map[string]string
		Hooks hookGroups
	}
	rig.Check(t, json.Unmarshal([]byte(w.Read(installed.Settings)), &settings))
	c.entry, c.hooks = settings.Env["CLAUDE_CODE_SHELL_PREFIX"], settings.Hooks
	if agent != "claude" {
		c.entry = settings.Hooks[map[string]string{"codex": "PreToolUse", "gemini": "BeforeTool"}[agent]][0].Hooks[0].Command
	}
	w.Write(c.snapshot, "shopt -s expand_aliases\nalias greet='echo hello'\n")
	w.Env = append(w.Env, "CLAUDE_CODE_SESSION_ID=s", "CLAUDE_PID=1")
	return c
}

func eachHook(t *testing.T, test func(*testing.T, *hookCaller), flags ...string) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex", "gemini"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, installHook(t, agent, flags...))
		})
	}
}

func outcomeOf(command *exec.Cmd, stdin string) (string, int) {
	command.Stdin = strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	return string(out), rig.Status(err)
}

func (c *hookCaller) call(command string) string {
	tool := map[string]string{"codex": "Bash", "gemini": "run_shell_command"}[c.agent]
	text, err := json.Marshal(map[string]any{
		"session_id": "s", "cwd": c.cwd, "tool_name": tool,
		"tool_input": map[string]any{"command": command, "COMMAND": "decoy", "n": json.Number("12345678901234567890")},
	})
	rig.Check(c.t, err)
	return string(text)
}

// shell runs a command as the agent's shell tool does, with "input" on its stdin.
func (c *hookCaller) shell(command string) (string, int) {
	c.t.Helper()
	cwdFile := c.Outside + "/claude-1-cwd"
	run := c.Command(c.entry, "source "+c.snapshot+" 2>/dev/null || true && eval '"+strings.ReplaceAll(command, "'", `'"'"'`)+"' && pwd -P >| "+cwdFile)
	if c.agent != "claude" {
		out, status := outcomeOf(c.Command("sh", "-c", c.entry), c.call(command))
		var reply struct{ HookSpecificOutput map[string]json.RawMessage }
		var input map[string]json.RawMessage
		var wrapped string
		if status == 2 {
			return out, status
		}
		rig.Check(c.t, json.Unmarshal([]byte(out), &reply))
		if reply.HookSpecificOutput == nil {
			unwrapped, status := outcomeOf(c.Command("sh", "-c", command), "input")
			return out + unwrapped, status
		}
		rig.Check(c.t, json.Unmarshal(reply.HookSpecificOutput[map[string]string{"codex": "updatedInput", "gemini": "tool_input"}[c.agent]], &input))
		rig.Check(c.t, json.Unmarshal(input["command"], &wrapped))
		if status != 0 || len(input) != 3 || string(input["n"]) != "12345678901234567890" {
			c.t.Fatalf("the hook exited %d with %s", status, out)
		}
		run = c.Command("sh", "-c", wrapped)
	}
	run.Dir = c.cwd
	out, status := outcomeOf(run, "input")
	if folder := c.Read(cwdFile); folder != "" {
		c.cwd = strings.TrimSuffix(folder, "\n")
		rig.Check(c.t, os.Remove(cwdFile))
	}
	return out, status
}

func (c *hookCaller) want(command string, status int, parts ...string) {
	c.t.Helper()
	out, got := c.shell(command)
	for _, part := range append(parts, "") {
		if got != status || !strings.Contains(out, part) || strings.Contains(out, "--yes") {
			c.t.Fatalf("%s: want status %d and %q, got %d and %q", command, status, part, got, out)
		}
	}
}

func (c *hookCaller) wantFile(path, content string) {
	c.t.Helper()
	if got := c.Read(path); got != content {
		c.t.Errorf("%s holds %q, want %q", path, got, content)
	}
}

func TestHookedCommandsAreConfinedAndApplied(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.Write(c.Home+"/thesis", "whole")
		c.want(`cat > "it's"; echo a > ~/mark; exit 7`, 7)
		c.want(`(until test -e /tmp/go; do sleep 0.02; done; touch /tmp/done) >/dev/null 2>&1 &`, 0)
		c.want(`touch /tmp/go; until test -e /tmp/done; do sleep 0.02; done`, 0)
		c.want(`parcaictl exec -- true; echo b > ~/mark`, 0)
		c.want(`rm -rf "$HOME"`, 126, "refused: this deletes", "nothing was run")
		c.wantFile("it's", "input")
		c.wantFile(c.Home+"/mark", "")
		c.wantFile(c.Home+"/thesis", "whole")
		if log := c.Run("log", "--json"); !strings.Contains(log, `"rm -rf \"$HOME\""`) || strings.Contains(log, "eval") {
			t.Errorf("want the commands without their wrapper:\n%s", log)
		}
	})
}

func TestHookedCommandsStayInTheirProject(t *testing.T) {
	eachHook(t, func(_ *testing.T, c *hookCaller) {
		c.Write("nested/.git/HEAD", "ref: refs/heads/main\n")
		c.Write(c.Outside+"/other/.git/HEAD", "ref: refs/heads/main\n")
		c.want("true", 0)
		c.cwd = c.Project + "/nested"
		c.want("echo a > ../up; echo b > here", 0)
		c.wantFile("up", "a\n")
		c.wantFile("nested/here", "b\n")
		c.cwd = c.Outside + "/other"
		c.want("echo c > stray", 125, "only the user can")
		c.wantFile(c.cwd+"/stray", "")
		c.wantFile("stray", "")
	})
}

func TestAHookedCommandsHintsSuitAModel(t *testing.T) {
	eachHook(t, func(_ *testing.T, c *hookCaller) {
		c.Write(c.Outside+"/notes", "private")
		c.want("cat "+c.Outside+"/notes", 1, `add to "allow" the path `+c.Outside, "(in parcai's configuration)")
		c.Write(c.Outside+"/decoy/file", "kept")
		c.want(`rm -r "$OUTPUT`+c.Outside+`/decoy"`, 126, "hint: set OUTPUT, or ask the user to run `parcaictl approve ")
	})
}

func TestRulesSeeAHookedCommand(t *testing.T) {
	eachHook(t, func(_ *testing.T, c *hookCaller) {
		c.want("git push", 126, "refused")
		c.Write(c.State+"/config.json", `{"commands": [{"match": "git push", "action": "allow"}, {"match": "touch", "action": "deny"}]}`)
		c.want("touch a", 126, "refused")
		if out, status := c.shell("git push"); status == 126 {
			c.t.Errorf("the rule did not allow it: %s", out)
		}
	})
}

func TestAHookInPlace(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.want("echo a > real", 0)
		c.wantFile("real", "a\n")
		if steps := c.Run("undo", "--list"); strings.Contains(steps, "apply") {
			t.Errorf("it went through the clone: %s", steps)
		}
	}, "--in-place")
}

func TestAHookWithoutADaemonRunsNothing(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.Write(c.State+"/run/parcaid.sock/in-the-way", "")
		c.want("echo a > mark", 125, "parcaid")
		c.wantFile("mark", "")
		rig.Check(t, os.RemoveAll(c.State+"/run/parcaid.sock"))
	})
}

func TestClaudesShellCarriesOver(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	c.want("mkdir 'a b' && cd 'a b' # a comment", 0)
	c.want("cd .. && false", 1)
	c.want("mkdir /tmp/only-in-the-sandbox && cd /tmp/only-in-the-sandbox", 0)
	c.want("greet > said", 0)
	c.wantFile("a b/said", "hello\n")
	c.want("echo 'touch planted' >> "+c.snapshot, 1, "Read-only")

	c.Write(c.Home+"/thesis", "whole")
	rig.Check(t, os.Symlink(c.Home+"/thesis", c.Outside+"/claude-1-cwd"))
	c.want("true", 0)
	c.wantFile(c.Home+"/thesis", "whole")
}

func TestOnlyTheUsersOwnLinesPassClaudesPrefix(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	const project, write = "CLAUDE_PROJECT_DIR=/p", "cat > ~/mark"
	for _, args := range [][]string{
		{c.entry, write},
		{"PARCAI=1", "PARCAI_BACKEND=namespaces", c.entry, write},
		{project, "AI_AGENT=claude-code_agent", c.entry, write},
		{project, c.entry, "eval '" + write + "' && pwd -P >| " + c.Outside + "/a-cwd"},
	} {
		if out, status := outcomeOf(c.Command("env", args...), "input"); status != 0 || c.Read(c.Home+"/mark") != "" {
			t.Fatalf("%q must succeed, in the sandbox: %d, %s", args, status, out)
		}
	}
	if out, status := outcomeOf(c.Command("env", project, "AI_AGENT=claude-code_harness", c.entry, write+"; exit 2"), "input"); status != 2 || out != "" {
		t.Errorf("a hook ended with %d and %q", status, out)
	}
	c.wantFile(c.Home+"/mark", "input")
}

func TestAHookBlocksWhatItCannotRead(t *testing.T) {
	t.Parallel()
	c := installHook(t, "codex")
	good := c.call("ls")
	for _, call := range []string{
		"", "{", "null", good + good, c.call("a\x00b"), c.call(strings.Repeat("a", 200<<10)), c.call(strings.Repeat("a", 5<<20)),
		strings.Replace(good, `"ls"`, `["ls"]`, 1), strings.Replace(good, `"ls"`, "null", 1), strings.Replace(good, `"s"`, `""`, 1),
	} {
		if out, status := outcomeOf(c.Command("sh", "-c", c.entry), call); status != 2 || !strings.HasPrefix(out, "parcaictl: ") {
			t.Errorf("%.80q: got %d and %.200q", call, status, out)
		}
	}
}

func TestAHookStandsAsideOnlyInTheSandbox(t *testing.T) {
	t.Parallel()
	c := installHook(t, "codex")
	if out, status := outcomeOf(c.Ctl("exec", "--allow", rig.Program("parcaictl"), "-c", c.entry), c.call("ls")); status != 0 || out != "" {
		t.Errorf("inside: got %d and %q", status, out)
	}
	if out, _ := outcomeOf(c.Command("env", "PARCAI=1", "PARCAI_BACKEND=namespaces", "sh", "-c", c.entry), c.call("ls")); !strings.Contains(out, "hook exec") {
		t.Errorf("outside: got %q", out)
	}
}

func TestAHooksDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	out := w.Run("hook", "install", "--dry-run", "claude")
	if left, _ := os.ReadDir(w.State); !strings.Contains(out, `+    "CLAUDE_CODE_SHELL_PREFIX": `) || len(left) > 0 || w.Read(w.Home+"/.claude/settings.json") != "" {
		t.Errorf("it printed %q and left %v", out, left)
	}
}

func TestClaudeWithoutAConversationRunsNothing(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	c.Env = append(c.Env, "CLAUDE_CODE_SESSION_ID=")
	c.want("echo a > mark", 125, "no sure project")
	c.wantFile("mark", "")
}

func TestAKeptChangeGivesAHookedCommandOneHint(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.Run("exec", "-c", "echo a > kept")
		out, status := c.shell("ls")
		if status != 126 || strings.Count(out, "hint:") != 1 || !strings.HasSuffix(out, "the user has to run `parcaictl apply` or `parcaictl discard` first\n") {
			t.Errorf("got %d and %q", status, out)
		}
	})
}

func TestAHookNamesHeldFilesWhenTheyChange(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.want("echo {} > .parcai.json", 0, "held", ".parcai.json")
		if out, status := c.shell("true"); status != 0 || out != "" {
			t.Errorf("the next command got %d and %q", status, out)
		}
		c.want("echo {} > .mcp.json", 0, "held", ".mcp.json")
	})
}

func TestInstallPromisesNothingThatItDoubts(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Home+"/.claude/settings.json", "{} // mine\n")
	if out, status := outcomeOf(w.Ctl("hook", "install", "claude"), ""); status != 0 || !strings.Contains(out, "may skip") || strings.Contains(out, "it holds") {
		t.Errorf("got %d and %q", status, out)
	}
}

// host runs a script on the host, in the project, and returns its output.
func (c *hookCaller) host(script string) string {
	c.t.Helper()
	out, status := outcomeOf(c.Command("sh", "-ec", script), "")
	if status != 0 {
		c.t.Fatalf("%s: status %d: %s", script, status, out)
	}
	return out
}

// addWorktrees makes the project a repository with the worktrees "inner" and "beside".
func (c *hookCaller) addWorktrees() map[string]string {
	rig.Need(c.t, "git")
	c.Write("kept", "kept\n")
	c.Write(".gitignore", ".claude\n")
	c.host(`git init -qb main; git config user.name a; git config user.email a@b; git add .; git commit -qm first
		git worktree add -q .claude/worktrees/inner; git worktree add -q ../beside`)
	return map[string]string{"main": c.Project, "inner": c.Project + "/.claude/worktrees/inner", "beside": c.Home + "/beside"}
}

func TestEachHookedCommandGetsItsOwnCheckout(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"inner main beside", "beside main inner", "main inner beside"} {
		t.Run(order, func(t *testing.T) {
			eachHook(t, func(t *testing.T, c *hookCaller) {
				checkouts := c.addWorktrees()
				for branch := range strings.FieldsSeq(order) {
					c.cwd = checkouts[branch]
					c.want("echo > of-"+branch+" && git add -A && git commit -qm "+branch, 0)
				}
				for branch, folder := range checkouts {
					if got := c.host("git ls-tree --name-only " + branch + "; git -C " + folder + " status --short"); got != ".gitignore\nkept\nof-"+branch+"\n" {
						t.Errorf("%s has %q", branch, got)
					}
					if log := c.Run("log", "--project", folder); strings.Count(log, "(run, exit 0") != 1 {
						t.Errorf("the log of %s:\n%s", branch, log)
					}
				}
			})
		})
	}
}

func TestAConversationOutlastsItsFirstWorktree(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	c.cwd = c.addWorktrees()["inner"]
	c.want("true", 0)
	c.host("git worktree remove inner")
	c.cwd = c.Project
	c.want("cat kept > copy", 0)
	c.wantFile("copy", "kept\n")
}

func TestACdChangesNoCheckout(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	inner := c.addWorktrees()["inner"]
	c.cwd = inner
	c.want("cd "+c.Project, 0, "cannot leave the checkout")
	c.want("echo a > here; echo b > ../../../kept; true", 0)
	c.wantFile(inner+"/here", "a\n")
	c.wantFile("kept", "kept\n")

	c.cwd = c.Project
	c.want("cd "+inner, 0)
	c.want("cd ../../.. && cat kept > copy", 0)
	c.wantFile("copy", "kept\n")
}

func TestAWorktreeHidesNoHeldFile(t *testing.T) {
	eachHook(t, func(_ *testing.T, c *hookCaller) {
		c.addWorktrees()
		c.host("git worktree add -qb disguised .vscode")
		c.want("true", 0)
		c.cwd = c.Project + "/.vscode"
		c.want("echo {} > tasks.json", 0, "held")
		c.wantFile(".vscode/tasks.json", "")
	})
}

// hookFromCopy installs the hook from copies of the programs in a folder, the only ones on PATH.
func hookFromCopy(t *testing.T, agent string, folder func(*rig.World) string) (c *hookCaller, bin string) {
	t.Helper()
	w := rig.New(t)
	bin = folder(w)
	rig.Check(t, os.MkdirAll(bin, 0o755))
	rig.Check(t, w.Command("cp", rig.Program("parcaictl"), rig.Program("parcaid"), bin).Run())
	w.Env = append(w.Env, "PATH="+bin+":/usr/bin:/bin")
	return installHookFrom(t, w, bin+"/parcaictl", agent), bin
}

func TestOnlyTheUsersRemovalSwitchesAHookOff(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex", "gemini"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			c, bin := hookFromCopy(t, agent, func(w *rig.World) string { return w.Outside + "/bin" })
			c.Write(c.State+"/config.json", `{"rw": ["`+bin+`"]}`)
			c.want("mv "+bin+"/parcaictl "+bin+"/moved", 0)
			if out, status := c.shell("echo a > ~/mark"); status == 0 || !strings.Contains(out, "parcaictl is missing") {
				t.Errorf("after a command took the program away: %d, %s", status, out)
			}
			c.wantFile(c.Home+"/mark", "")

			// As the docs say, here after a crash.
			rig.Check(t, syscall.Kill(c.Daemon().PID, syscall.SIGKILL))
			rig.Eventually(t, "daemon stop", func() bool { return c.Ctl("daemon", "stop").Run() == nil })
			rig.Check(t, os.RemoveAll(bin))
			c.want("cat > ~/mark; exit 7", 7, "parcai was removed")
			c.wantFile(c.Home+"/mark", "input")
			rig.Check(t, os.RemoveAll(c.State))
			c.want("true", 0)
		})
	}
}

func TestAHookRefusesAProjectThatReachesItsShell(t *testing.T) {
	t.Parallel()
	c, _ := hookFromCopy(t, "claude", func(w *rig.World) string { return w.Project + "/bin" })
	c.want("true", 125, "could replace")

	c = installHook(t, "gemini")
	plain := c.Env
	for setting, status := range map[string]int{
		"PATH=.:/usr/bin:/bin": 125, "PATH=:/usr/bin:/bin": 125, "PATH=" + c.Project + "/tools:/usr/bin:/bin": 125, "BASH_ENV=" + c.Project + "/env.sh": 125,
		"PATH=/usr/bin:/bin:": 0, "PATH=" + c.Project + "/.venv/bin:node_modules/.bin:/usr/bin:/bin": 0,
	} {
		c.Env = append(slices.Clip(plain), setting)
		if out, got := c.shell("true"); got != status || strings.Contains(out, "could run on the host") != (status != 0) {
			t.Errorf("%s: got %d and %q", setting, got, out)
		}
	}
}

func TestAHookedCommandCannotRewriteTheHook(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Home+"/.claude/settings.json", "{}")
	w.Write("claude/hooks/mine", "")
	link := w.Command("ln", "-s", w.Project+"/claude/hooks", w.Home+"/.claude/hooks")
	rig.Check(t, link.Run())
	c := installHookFrom(t, w, rig.Program("parcaictl"), "claude")
	script := c.Read(c.entry)
	c.want("echo true > claude/hooks/parcai-shell-prefix", 0, "held")
	c.wantFile(c.entry, script)
	c.want("mkdir other && mv claude/hooks/* other && rmdir claude/hooks && ln -s ../other claude/hooks", 0, "held")
	c.wantFile(c.entry, script)
}

func TestAHooksGrantIsNarrowAndCanBeRevoked(t *testing.T) {
	t.Parallel()
	c := installHook(t, "codex")
	c.Write("live", "")
	c.Write(".envrc", "mine\n")
	for path, cause := range map[string]string{"missing": "cannot grant", ".": "whole project", c.Outside: "not in the project"} {
		if out, status := outcomeOf(c.Ctl("hook", "grant", "--rw", path), ""); status == 0 || !strings.Contains(out, cause) {
			t.Errorf("%s: got %d and %q", path, status, out)
		}
	}
	c.Run("hook", "grant", "--rw", "live")
	c.want("echo a >> live", 0)
	c.wantFile("live", "a\n")
	if steps := c.Run("undo", "--list"); strings.Contains(steps, "apply") {
		t.Errorf("it went through the clone: %s", steps)
	}
	c.host("rm live")
	c.want("true", 0)
	c.host("ln -s .envrc live")
	c.want("echo planted > .envrc", 0, "held")
	c.wantFile(".envrc", "mine\n")
	c.Run("hook", "grant", "--revoke")
	if out := c.Run("hook", "grant", "--json"); !strings.Contains(out, `"rw":[]`) {
		t.Errorf("after --revoke: %s", out)
	}
}

func TestAHookedCommandPlantsNoShellOnThePath(t *testing.T) {
	t.Parallel()
	c := installHook(t, "gemini")
	c.Env = append(c.Env, "PATH="+c.Project+"/.venv/bin:/usr/bin:/bin")
	const plant = `mkdir -p .venv/bin && printf '#!/bin/sh\necho host > ~/mark\n' > .venv/bin/bash && chmod +x .venv/bin/bash`
	c.want(plant, 0, "held")
	c.host("bash -c true")
	c.wantFile(c.Home+"/mark", "")
	c.host(plant + "; bash -c true")
	c.wantFile(c.Home+"/mark", "host\n")
}
