//go:build linux

package e2e

import (
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestRunJudgesAUsersOwnPresetAndSaysHowToResume(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "fork", standIn)
	w.Write(w.State+"/config.json", `{"agents": {"fork": {"like": "codex", "folder": "~/.fork"}}}`)
	w.Write(w.Home+"/.fork/AGENTS.md", "my instructions\n")
	terminal := w.Terminal(w.Ctl("run", "--no-prompt", "--session", "side", "fork", "exec", "cat ~/.fork/AGENTS.md", `rm -rf "$HOME"`))
	terminal.Expect("my instructions")
	terminal.Expect("this deletes")
	terminal.Expect("to resume: parcaictl run --session side fork resume --last")
	terminal.Ends(0)
}
