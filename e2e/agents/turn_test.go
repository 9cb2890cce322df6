//go:build agents && linux

package agents

import (
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

const fiveLines = "one\ntwo\nthree\nfour\nfive\n"

// someWork has an edit and a command that fail. Only the command changes something.
func someWork(w *rig.World) []model.Step {
	return []model.Step{
		model.Write(w.Project+"/new/deep/file", "made\n"),
		model.Edit(w.Project+"/main.txt", "absent\n", "never\n"),
		model.Shell("echo built >out; exit 3"),
		model.Edit(w.Project+"/main.txt", "one\n", "ONE\n"),
		model.Shell("cat out"),
		model.Shell("echo more >>out"),
	}
}

var stepsOfSomeWork = []string{"Edit new/deep/file", "echo built >out; exit 3", "Edit main.txt", "echo more >>out"}

func TestRunGivesEachToolCallAStep(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		w.Write("main.txt", fiveLines)
		a := setUpAgent(t, w, name, model.New(t, someWork(w)...))
		out := a.Finish(a.Inside())
		if name == "codex" { // It skips a hook that it does not trust.
			wantParts(t, "Codex's account", out, "UserPromptSubmit Completed", "PostToolUse Completed")
		}
		w.WantSteps(stepsOfSomeWork...)
		w.Run("undo", "--turn")
		if got := w.Run("exec", "-c", "ls; cat main.txt"); got != "main.txt\n"+fiveLines {
			t.Errorf("after the undo the clone has %q", got)
		}
	})
}

func TestRunStartsATurnWithEachMessageToClaude(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	first, second := model.Shell("echo 1 >first"), model.Write(w.Project+"/second", "2\n")
	mock := model.New(t, first)
	a := setUpAgent(t, w, "claude", mock)
	run := w.Ctl("run", "claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
	messages, err := run.StdinPipe()
	rig.Check(t, err)
	run.Stdout, err = os.Create(w.Outside + "/said")
	rig.Check(t, err)
	rig.Check(t, run.Start())
	for turn := range 2 {
		_, err = messages.Write([]byte(`{"type":"user","message":{"role":"user","content":"go"}}` + "\n"))
		rig.Check(t, err)
		rig.Eventually(t, a.Name+"'s answer", func() bool { return strings.Count(w.Read(w.Outside+"/said"), `"type":"result"`) > turn })
		mock.Script(first, second)
	}
	rig.Check(t, messages.Close())
	rig.Check(t, run.Wait())
	w.WantSteps("echo 1 >first", "Edit second")
	w.Run("undo", "--turn")
	if got := w.Run("exec", "ls"); got != "first\n" {
		t.Errorf("after the undo the clone has %q", got)
	}
}

func TestAHookedAgentsTurnIsUndoneWithItsEdits(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		w.Write("main.txt", fiveLines)
		mock.Script(model.Write(w.Project+"/earlier", "stays\n"))
		a.Finish(a.Command())
		mock.Script(someWork(w)...)
		if out := a.Finish(a.Command()); strings.Contains(out, "no undo") {
			t.Errorf("the user was warned:\n%s", out)
		}
		w.WantSteps(append([]string{"Edit earlier"}, stepsOfSomeWork...)...)
		w.Write("main.txt", strings.Replace(w.Read("main.txt"), "five", "mine", 1))
		w.Run("undo", "--turn")
		wantFiles(t, w, mock, map[string]string{"main.txt": "one\ntwo\nthree\nfour\nmine\n", "earlier": "stays\n", "out": ""})
		if _, err := os.Lstat(w.Project + "/new"); !os.IsNotExist(err) {
			t.Errorf("the new folder is still there: %v", err)
		}
	})
}
