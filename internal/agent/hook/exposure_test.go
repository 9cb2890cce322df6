package hook

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

func TestOnlyABinBelowTheProjectsTopMayLeadThePath(t *testing.T) {
	home := hostpath.Real(t.TempDir())
	project, link := filepath.Join(home, "a", "bin"), filepath.Join(home, "bin")
	if err := os.MkdirAll(project+"/scripts", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(project+"/scripts", link); err != nil {
		t.Fatal(err)
	}
	route := Route{Agent: Codex, Program: home + "/parcaictl"}
	for folder, blocked := range map[string]bool{project: true, link: true, project + "/.venv/bin": false} {
		env := map[string]string{"PATH": folder + ":/bin"}
		if err := route.CheckExposure(project, func(name string) string { return env[name] }); (err != nil) != blocked {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}
