package command

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestLinksAreResolvedOnlyUpToTheProject(t *testing.T) {
	top := testkit.TempDir(t)
	project := filepath.Join(top, "real/project")
	err := errors.Join(os.MkdirAll(project+"/src", 0o755), os.Symlink("real", top+"/alias"),
		os.Symlink("real/project", top+"/short"), os.Symlink("/usr", project+"/out"))
	if err != nil {
		t.Fatal(err)
	}
	at := Target{Project: project, Cwd: project + "/src"}
	for given, want := range map[string]string{
		"a": "/src/a", "../out": "/out", "../out/bin": "/out/bin",
		top + "/alias/project/new/file": "/new/file", top + "/short": "", top + "/short/out/bin": "/out/bin",
	} {
		if got := at.Abs(given); got != project+want {
			t.Errorf("%s is %s, want %s", given, got, project+want)
		}
	}
}
