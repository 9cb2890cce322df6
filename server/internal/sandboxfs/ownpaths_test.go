package sandboxfs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/testkit"
)

func TestPlanWithoutMounts(t *testing.T) {
	home := testkit.TempDir(t)
	for _, name := range []string{"app/src/f", "out/f", "out/denied/f", ".ssh/id", "notes", ".parcai/db", ".parcai/s/clone/src/f", ".parcai/s/home/f", ".parcai/s/tmp/f"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700)
		if err := os.WriteFile(filepath.Join(home, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	project, session := home+"/app", home+"/.parcai/s"
	p, _, err := plan.Build(plan.Input{
		Project: project, Home: home, StateDir: home + "/.parcai", SessionDir: session, Capabilities: plan.Capabilities{OwnPaths: true},
		Clone: []plan.Mount{{Kind: plan.Writable, Target: project, Source: session + "/clone", Private: true}},
		Policy: policy.Policy{
			Backend: backendname.SandboxExec, RW: []policy.Path{{Path: home + "/out", From: "--rw"}}, Deny: []policy.Path{{Path: home + "/out/denied", From: "--deny"}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	view := Confined(p, nil, session+"/home")
	defer view.Close()
	for name, place := range map[string]risk.Place{
		p.Project + "/src/f": risk.Clone, session + "/home/f": risk.PrivateHome, session + "/tmp/f": risk.Scratch, home + "/out/f": risk.Real, home + "/OUT/F": risk.Real,
		project + "/src/f": risk.Closed, home + "/Out/DENIED/f": risk.Closed, home + "/.SSH/id": risk.Closed, home + "/notes": risk.Closed,
		home + "/.parcai/db": risk.Closed, "/dev/shm/f": risk.Closed,
	} {
		if _, readable := view.Read(name, 99); view.Place(name) != place || readable == (place == risk.Closed) {
			t.Errorf("%s: place %v, readable %t, want %v", name, view.Place(name), readable, place)
		}
	}
	for folder := p.Project; folder != "/"; folder = filepath.Dir(folder) {
		if mode, _ := view.Type(folder); !mode.IsDir() {
			t.Errorf("%s cannot be passed through", folder)
		}
	}
	scope := Scope(p, session+"/home", project, []string{p.Project + "/SRC", session + "/home/f", home + "/OUT", project, home + "/notes"})
	if got, want := fmt.Sprint(scope.Clone, scope.Home, scope.Real), fmt.Sprintf("[%s/src] [f] [%s/out/f]", project, home); got != want {
		t.Errorf("scope %s, want %s", got, want)
	}
}
