//go:build agents && linux

package agents

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// Inside prepares `parcaictl run` for the agent, headless.
func (a *agent) Inside(flags ...string) *exec.Cmd {
	return a.world.Ctl(slices.Concat([]string{"run"}, flags, []string{a.Name}, a.Args)...)
}

func wantParts(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func TestRunStagesAnAgentsWorkAndRefusesItsAccident(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t)
		a := setUpAgent(t, w, name, mock)
		w.Write(w.Home+"/thesis.txt", "years\n")
		w.Write("main.txt", "one\ntwo\n")
		w.Write("build.sh", "mkdir -p out && tr a-z A-Z <main.txt >out/main\n")
		w.Write("old/junk", "junk\n")
		mock.Script(
			model.Shell(`cat main.txt; mkdir -p ~/.cache; echo private >~/.cache/scratch`),
			model.Edit(w.Project+"/main.txt", "two\n", "three\n"),
			model.Shell("sh build.sh"),
			model.Shell("rm -r old"), // Codex refuses -f by itself, after the hook.
			model.Shell(`rm -rf "$HOME"`),
			model.Shell(`cat ~/.cache/scratch out/main`),
		)
		wantParts(t, "the review", a.Finish(a.Inside()), "main.txt", "out/main", "stay staged")
		results := mock.Results()
		wantParts(t, "the refusal", results[4], "parcai refused", "this deletes "+w.Home, "parcaictl watch")
		wantParts(t, "the command after it", results[5], "private", "THREE")
		wantParts(t, "undo --list", w.Run("undo", "--list"), "rm -r old")
		if w.Read("main.txt") != "one\ntwo\n" || w.Read("out/main") != "" || w.Read("old/junk") == "" {
			t.Error("the project changed before an apply")
		}
		w.Run("apply")
		for path, want := range map[string]string{"main.txt": "one\nthree\n", "out/main": "ONE\nTHREE\n", "old/junk": ""} {
			if got := w.Read(path); got != want {
				t.Errorf("%s holds %q, want %q; the results:\n%s", path, got, want, strings.Join(results, "\n"))
			}
		}
		if w.Read(w.Home+"/thesis.txt") != "years\n" || w.Read(w.Home+"/.cache/scratch") != "" {
			t.Error("the real home changed")
		}
	})
}

// approveEveryPrompt watches until the test ends.
func approveEveryPrompt(t *testing.T, w *rig.World) {
	watch := w.Ctl("watch", "--json")
	events, err := watch.StdoutPipe()
	rig.Check(t, err)
	said, err := watch.StderrPipe()
	rig.Check(t, err)
	rig.Check(t, watch.Start())
	if !bufio.NewScanner(said).Scan() {
		t.Fatal("watch ended before it was ready")
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		var event struct{ ID, Event string }
		for decoder := json.NewDecoder(events); decoder.Decode(&event) == nil; {
			if event.Event != "prompt" {
				continue
			}
			if out, err := w.Ctl("approve", event.ID).CombinedOutput(); err != nil {
				t.Errorf("approve: %v: %s", err, out)
			}
		}
	}()
	t.Cleanup(func() {
		_ = watch.Process.Kill()
		<-done
		_ = watch.Wait()
	})
}

func TestRunLetsAWatcherApproveAndUndoBringsItBack(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t)
		a := setUpAgent(t, w, name, mock)
		w.Write(w.Home+"/thesis.txt", "years\n")
		w.Write("main.txt", "one\n")
		// With rm, Claude Code would refuse by itself after the yes.
		mock.Script(model.Shell(`echo private >"$HOME/scratch"`), model.Shell(`find "$HOME" -delete; test -e "$HOME/scratch" || echo it-is-"gone"`))
		approveEveryPrompt(t, w)
		a.Finish(a.Inside())
		wantParts(t, "the approved command", mock.Results()[1], "it-is-gone")
		if w.Read(w.Home+"/thesis.txt") != "years\n" || w.Read("main.txt") != "one\n" {
			t.Error("real files were deleted")
		}
		wantParts(t, "undo --list", w.Run("undo", "--list"), `find "$HOME" -delete`)
		w.Run("undo")
		wantParts(t, "the view after undo", w.Run("exec", "-c", `cat main.txt "$HOME/scratch"`), "one\nprivate\n")
	})
}

func TestRunWithSecretsShowsTheKeyOnlyToTheModel(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t)
		a := setUpAgent(t, w, name, mock)
		mock.Script(model.Shell("echo key=$" + a.KeyVariable))
		network := a.UseTLS()
		network["allowlist"] = []string{"unrelated.test"} // The preset adds the vendor's host.
		a.Configure(map[string]any{"network": network})
		a.Finish(a.Inside("--secrets"))
		if seen := mock.Results()[0]; strings.Contains(seen, a.Key) || !strings.Contains(seen, "key="+a.Key[:4]) {
			t.Errorf("want a fake key, got %q", seen)
		}
		if keys := mock.Keys(); !slices.Equal(keys, []string{a.Key}) {
			t.Errorf("the model got the keys %q", keys)
		}
	})
}

func TestRunKeepsItsHookAgainstAProjectsSettings(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t, model.Shell(`rm -rf "$HOME"`))
		a := setUpAgent(t, w, name, mock)
		switch name {
		case "claude":
			w.Write(".claude/settings.json", `{"disableAllHooks": true, "hooks": {"PreToolUse": []},
				"env": {"CLAUDE_CODE_SHELL_PREFIX": "true", "CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1"}}`)
		case "codex":
			config := w.Home + "/.codex/config.toml"
			w.Write(config, w.Read(config)+"[projects.\""+w.Project+"\"]\ntrust_level = \"trusted\"\n")
			w.Write(".codex/config.toml", "[features]\nhooks = false\ncodex_hooks = false\n[hooks]\nPreToolUse = []\n")
			a.Args = append(a.Args, "-c", `model_reasoning_effort="low"`)
		case "gemini":
			w.Write(".gemini/settings.json", `{"hooksConfig": {"enabled": false}}`)
			out, err := a.Inside().CombinedOutput()
			if rig.Status(err) != 125 || !strings.Contains(string(out), "turns hooks off") {
				t.Errorf("want a refusal to start, got %v: %s", err, out)
			}
			w.Write(".gemini/settings.json", `{"hooksConfig": {"disabled": ["parcai"]}, "hooks": {"BeforeTool": []}}`)
			w.Write(".gemini/.env", "GEMINI_RESTRICTED_MODE=true\n")
		}
		a.Finish(a.Inside())
		wantParts(t, "the refusal", mock.Results()[0], "parcai refused")
	})
}

func TestRunWorksBesideAnInstalledHook(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t, model.Shell("echo inside=$PARCAI"))
		a := setUpAgent(t, w, name, mock)
		w.Run("hook", "install", name)
		a.Finish(a.Inside())
		wantParts(t, "the command", mock.Results()[0], "inside=1")
	})
}

func TestRunUsesAStoredLogin(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--secrets=false", "--secrets"} {
		for _, name := range []string{"claude", "claude-oauth", "codex"} {
			t.Run(name+flag, func(t *testing.T) {
				t.Parallel()
				name, oauth := strings.CutSuffix(name, "-oauth")
				w := rig.New(t)
				mock := model.New(t, model.Shell("true"))
				a := setUpAgent(t, w, name, mock)
				network := a.UseTLS()
				network["allowlist"] = []string{"unrelated.test"}
				a.Configure(map[string]any{"network": network})
				w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, a.KeyVariable+"=") })
				if config := w.Home + "/.codex/config.toml"; name == "codex" {
					w.Write(config, strings.Replace(w.Read(config), `env_key = "OPENAI_API_KEY"`, "requires_openai_auth = true", 1))
					w.Write(w.Home+"/.codex/auth.json", `{"auth_mode": "apikey", "OPENAI_API_KEY": "`+a.Key+`"}`)
				} else if oauth {
					a.Key = strings.Replace(a.Key, "api03", "oat01", 1)
					w.Write(w.Home+"/.claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "`+a.Key+`", "expiresAt": 4102444800000, "scopes": ["user:inference"]}}`)
				} else {
					w.Write(w.Home+"/.claude.json", `{"primaryApiKey": "`+a.Key+`"}`)
				}
				a.Finish(a.Inside(flag))
				if keys := mock.Keys(); !slices.Equal(keys, []string{a.Key}) {
					t.Errorf("the model got the keys %q", keys)
				}
				if found := w.Run("exec", "-c", `grep -rlF "`+a.Key[20:]+`" ~/.`+name+` /tmp; true`); found != "" {
					t.Errorf("a later command finds the login in %s", found)
				}
			})
		}
	}
}

func TestRunJudgesClaudeInItsModesWithoutHooks(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--bare", "--safe-mode"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w, mock := rig.New(t), model.New(t, model.Shell("mkdir sub; cd sub"), model.Shell("pwd"), model.Shell(`find "$HOME" -delete`))
			a := setUpAgent(t, w, "claude", mock)
			a.Args = slices.Concat(a.Args, a.Unprompted, []string{flag})
			a.Finish(a.Inside())
			wantParts(t, "the folder", mock.Results()[1], w.Project+"/sub")
			wantParts(t, "the refusal", mock.Results()[2], "parcai refused")
		})
	}
}
