//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestDiffIsColouredPagedAndSafeOnATerminal(t *testing.T) {
	t.Parallel()
	rig.Need(t, "less")
	w := rig.New(t)
	w.Run("exec", "-c", `{ printf '\033]0;title\007\n'; seq 200; echo last; } >long`)
	terminal := w.Terminal(w.Ctl("diff"))
	terminal.Expect(`\x1b\[32m\+10\b`)
	if strings.Contains(terminal.Screen(), "last") {
		t.Error("the patch was not paged")
	}
	terminal.Type("G")
	terminal.Expect(`\+last`)
	terminal.Type("q")
	terminal.Ends(0)

	unpaged := w.Ctl("diff")
	unpaged.Env = append(unpaged.Env, "PAGER=", "NO_COLOR=1")
	terminal = w.Terminal(unpaged)
	terminal.Expect(`(?s)title.*\+last`)
	terminal.Ends(0)
	if strings.ContainsAny(terminal.Screen(), "\x1b\a") {
		t.Errorf("control bytes reached the terminal: %q", terminal.Screen())
	}
}

func TestAHeldFileNeedsItsOwnYes(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	terminal := w.Terminal(w.Ctl("exec", "--apply", "-c", "echo x | tee plain .envrc .mcp.json"))
	terminal.Expect(`(?s)added +\.envrc.*Apply this too\?`)
	terminal.Type("\n")
	terminal.Expect(`(?s)added +\.mcp\.json.*Apply this too\?`)
	terminal.Type("y\n")
	terminal.Expect(`held +\.envrc`)
	terminal.Ends(0)
	for name, want := range map[string]string{"plain": "x\n", ".envrc": "", ".mcp.json": "x\n"} {
		if got := w.Read(name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}
