package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/statedir"
)

func TestAPluginIsInstalledAndRemovedButAStrangersFileStays(t *testing.T) {
	for _, agent := range []string{Copilot, Opencode, Pi} {
		home := t.TempDir()
		getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
		route, path := Route{Agent: agent, Program: "/it's/parcaictl", State: statedir.Dir(filepath.Join(home, "state"))}, pluginPath(agent, getenv)
		do := func(plan func(func(string) string) (Change, error)) bool {
			change, err := plan(getenv)
			if err == nil {
				err = change.Commit()
			}
			if err != nil {
				t.Fatal(err)
			}
			return change.Changes()
		}
		if first, second, removed := do(route.Install), do(route.Install), do(route.Uninstall); !first || second || !removed {
			t.Errorf("%s: the changes are %t, %t and %t", agent, first, second, removed)
		}
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is left", path)
		}
		if err := writeFile(path, []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := route.Install(getenv); err == nil || !strings.Contains(err.Error(), "not parcai's") {
			t.Errorf("%s: over a stranger's file: %v", agent, err)
		}
	}
}
