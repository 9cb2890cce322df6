//go:build agents && linux

package agents

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// setUpForChat gives an agent the mock as a provider of the user's own, in its settings where it has a place for one.
func (a *agent) setUpForChat() {
	w, url := a.world, a.mock.Plain.URL("127.0.0.1", "")+"/v1"
	a.Args = []string{"-p", "go"}
	switch a.Name {
	case "qwen":
		// It wants a newer Node than the others.
		a.setenv("PATH", os.Getenv(prefixVariable)+"/node/bin:"+a.getenv("PATH"))
		w.Write(w.Home+"/.qwen/settings.json", fmt.Sprintf(`{"model": {"name": "qwen"}, "privacy": {"usageStatisticsEnabled": false},
"memory": {"enableManagedAutoMemory": false}, "security": {"auth": {"selectedType": "openai", "baseUrl": %q, "apiKey": "none"}}}`, url))
	case "copilot":
		a.Unprompted = []string{"--yolo"}
		a.setenv("COPILOT_OFFLINE", "true")
		a.setenv("COPILOT_PROVIDER_BASE_URL", url)
		a.setenv("COPILOT_MODEL", "copilot")
	case "opencode":
		a.Args = []string{"run", "go"}
		a.setenv("OPENCODE_DISABLE_MODELS_FETCH", "true")
		a.setenv("npm_config_offline", "true") // It tries to install a package for plugins.
		w.Write(w.Home+"/.config/opencode/opencode.json", fmt.Sprintf(`{"model": "mock/opencode", "snapshot": false,
"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q}, "models": {"opencode": {}}}}}`, url))
	case "pi":
		a.setenv("PI_OFFLINE", "1")
		w.Write(w.Home+"/.pi/agent/settings.json", `{"defaultProvider": "mock", "defaultModel": "pi"}`)
		w.Write(w.Home+"/.pi/agent/models.json", fmt.Sprintf(`{"providers": {"mock": {"baseUrl": %q, "api": "openai-completions", "apiKey": "none", "models": [{"id": "pi"}]}}}`, url))
	default:
		a.t.Fatalf("no agent is called %q", a.Name)
	}
}

// unhurried gives a command more than a world's patience. These agents are slow to start on a loaded machine.
func unhurried(command *exec.Cmd) *exec.Cmd {
	command.Cancel, command.WaitDelay = func() error { return os.ErrProcessDone }, 5*time.Minute
	return command
}

func TestRunJudgesTheOtherAgents(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"copilot", "opencode", "pi", "qwen"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, mock := rig.New(t), model.New(t)
			a := setUpAgent(t, w, name, mock)
			w.Write(w.Home+"/thesis.txt", "years\n")
			mock.Script(
				model.Write(w.Project+"/main.txt", "one\n"),
				model.Shell("tr a-z A-Z <main.txt >out"),
				model.Shell(`find "$HOME" -delete`),
				// Without its socket, the hook fails.
				model.Shell(`sh -c "cd /dev/shm && mv .parcai-[A-Z2-7]* moved && echo it-is-gone"`),
				model.Shell("echo ran >unjudged"),
			)
			a.Finish(unhurried(a.Inside()))
			results := mock.Results()
			wantParts(t, "the refusal", results[2], "this deletes "+w.Home)
			wantParts(t, "the move", results[3], "it-is-gone\n")
			wantParts(t, "the command without a hook", results[4], "could not judge")
			wantParts(t, "undo --list", w.Run("undo", "--list"), "Edit main.txt", "tr a-z")
			if w.Read("main.txt") != "" {
				t.Error("the project changed before an apply")
			}
			w.Run("apply")
			wantFiles(t, w, mock, map[string]string{"out": "ONE\n", w.Home + "/thesis.txt": "years\n"})
			if _, err := os.Stat(w.Project + "/unjudged"); err == nil {
				t.Error("a command ran though the hook failed")
			}
			w.Run("undo", "--turn")
			if left := w.Run("exec", "ls"); strings.Contains(left, "main.txt") {
				t.Errorf("the conversation was more than one turn: %s", left)
			}
		})
	}
}

func TestAHookRoutesTheOtherAgents(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"copilot", "opencode", "pi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, mock, a := hooked(t, name)
			scratch := "/tmp/scratch-" + rand.Text()
			t.Cleanup(func() { _ = os.Remove(scratch) })
			read := map[string]model.Step{
				"copilot":  model.Tool("view", map[string]any{"path": scratch}),
				"opencode": model.Tool("read", map[string]any{"filePath": scratch}),
				"pi":       model.Tool("read", map[string]any{"path": scratch}),
			}
			a.setenv("OPENCODE_PERMISSION", `{"external_directory": "allow"}`)
			mock.Script(
				model.Write(w.Project+"/main.txt", "it's one\n"),
				model.Shell(`grep "it's" main.txt >out; echo reached >"$HOME/mark"; echo by-the-shell >`+scratch),
				read[name],
			)
			a.Finish(unhurried(a.Command()))
			wantParts(t, "the scratch file", mock.Results()[2], "by-the-shell")
			wantFiles(t, w, mock, map[string]string{"out": "it's one\n", w.Home + "/mark": ""})
			wantParts(t, "undo --list", w.Run("undo", "--list"), "Edit main.txt", "grep")
			wantParts(t, "the uninstall", w.Run("hook", "uninstall", "--json", name), `"changed":true`)
		})
	}
}
