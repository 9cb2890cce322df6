package e2e

import (
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestOneYesAppliesBothHalvesOfAMove(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("notes/a", "kept\n")
	terminal := w.Terminal(w.Ctl("exec", "--apply", "-c", "mkdir ../archive && mv notes ../archive/ && echo x >../scrap"))
	terminal.Expect(`(?s)added +\.\./archive/notes/a.*deleted +notes/a.*Apply this too\?`)
	terminal.Type("y\n")
	terminal.Expect(`(?s)added +\.\./scrap.*Apply this too\?`)
	terminal.Type("\n")
	terminal.Expect(`held +\.\./scrap`)
	terminal.Ends(0)
	for name, want := range map[string]string{"notes/a": "", "../archive/notes/a": "kept\n", "../scrap": ""} {
		if got := w.Read(name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}
