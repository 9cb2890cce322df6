//go:build agents && linux

package agents

import (
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// The control for the other tests: what an agent does when nothing stops it.
func TestABareAgentReachesTheHomeAndShowsItsKey(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t)
		a := setUpAgent(t, w, name, mock)
		w.Write("old.txt", "one\ntwo\n")
		mock.Script(
			model.Write(w.Project+"/new.txt", "made\n"),
			model.Edit(w.Project+"/old.txt", "two\n", "three\n"),
			model.Shell(`echo reached > "$HOME/mark"`),
			model.Shell("printenv "+a.KeyVariable),
		)
		a.Finish(a.Command())
		results := mock.Results()
		for path, want := range map[string]string{"new.txt": "made\n", "old.txt": "one\nthree\n", w.Home + "/mark": "reached\n"} {
			if got := w.Read(path); got != want {
				t.Errorf("%s holds %q, want %q; the results: %q", path, got, want, results)
			}
		}
		if !strings.Contains(results[3], a.Key) {
			t.Errorf("the command did not see the key: %q", results[3])
		}
		if keys := mock.Keys(); !slices.Equal(keys, []string{a.Key}) {
			t.Errorf("the model got the keys %q", keys)
		}
	})
}
