//go:build agents && linux

package agents

import (
	"os"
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

// Without a preset: the proxy alone leads the vendor's name to the mock.
func TestAnAgentUnderExecWorksWithAFakeKey(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		mock := model.New(t)
		a := setUpAgent(t, w, name, mock)
		mock.Script(model.Shell("echo key=$" + a.KeyVariable))
		a.Configure(map[string]any{"network": a.UseTLS()})
		settings := w.Read(w.Home+"/.codex/config.toml") + w.Read(w.Home+"/.gemini/settings.json")
		const settle = `mkdir -p ~/.$0; printf %s "$1" > ~/.$0/$2; shift 2; exec "$@"`
		file := map[string]string{"claude": "unused", "codex": "config.toml", "gemini": "settings.json"}[name]
		args := []string{"exec", "--secrets", "--yes", "--allow", os.Getenv(prefixVariable)}
		for _, variable := range []string{"ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"} {
			args = append(args, "--env", variable+"="+a.getenv(variable))
		}
		a.Finish(w.Ctl(slices.Concat(args, []string{"--", "sh", "-c", settle, name, settings, file}, a.Command().Args)...))
		if seen := mock.Results()[0]; strings.Contains(seen, a.Key) || !strings.Contains(seen, "key="+a.Key[:4]) {
			t.Errorf("want a fake key, got %q", seen)
		}
		if keys := mock.Keys(); !slices.Equal(keys, []string{a.Key}) {
			t.Errorf("the model got the keys %q", keys)
		}
	})
}
