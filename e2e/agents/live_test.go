//go:build agents && linux

package agents

import (
	"slices"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// Claude Code refuses to edit a file that seems to have changed since it wrote it.
func TestALiveClaudeEditsWhatWasJustApplied(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("main.txt", fiveLines)
	mock := model.New(t, append(someWork(w), model.Tool("Edit", map[string]any{"file_path": w.Project + "/main.txt", "old_string": "two", "new_string": "TWO"}))...)
	a := setUpAgent(t, w, "claude", mock)
	a.Finish(w.Ctl(append([]string{"run", "--live", a.Name}, a.Args...)...))
	w.WantSteps(append(slices.Clone(stepsOfSomeWork), "Edit main.txt")...)
	wantFiles(t, w, mock, map[string]string{"main.txt": "ONE\nTWO\nthree\nfour\nfive\n", "out": "built\nmore\n"})
	w.Run("undo", "--turn")
	wantFiles(t, w, mock, map[string]string{"main.txt": fiveLines, "out": "", "new/deep/file": ""})
}
