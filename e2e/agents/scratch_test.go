//go:build agents && linux

package agents

import (
	"os"
	"regexp"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestAHookedAgentsShellAndToolsAgree(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w, mock, a := hooked(t, name)
		tmp, err := os.MkdirTemp("/tmp", "parcai-scratch-") //nolint:usetesting // It must lie apart from the project.
		rig.Check(t, err)
		t.Cleanup(func() { rig.Check(t, os.RemoveAll(tmp)) })
		folder, read := tmp, model.Tool("Read", map[string]any{"file_path": tmp + "/out"})
		switch name {
		case "codex": // It reads with its shell.
			read = model.Shell("true")
		case "gemini": // Its tools refuse /tmp.
			folder = w.Home + "/.gemini/tmp/project"
			read = model.Tool("read_file", map[string]any{"file_path": folder + "/out"})
		}
		w.Write(w.Home+"/."+name+"/skills/s/run.sh", "echo skill\n")
		mock.Script(
			model.Write(folder+"/in", "tool\n"),
			model.Shell("{ cat "+folder+"/in; sh ~/."+name+"/skills/s/run.sh; } >"+folder+"/out"),
			read,
			model.Edit(folder+"/out", "tool\n", "edited\n"),
			model.Shell("cat "+folder+"/out >seen; seq 100000"),
		)
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{"seen": "edited\nskill\n"})
		if name == "codex" { // It saves no output.
			return
		}
		results := mock.Results()
		saved := regexp.MustCompile(`/[\w/.-]+/tool-(results|outputs)/[\w/.-]+\.txt`).FindString(results[len(results)-1])
		mock.Script(model.Shell("grep -x 54321 " + saved + " </dev/null >found"))
		a.Finish(a.Command())
		wantFiles(t, w, mock, map[string]string{"found": "54321\n"})
	})
}
