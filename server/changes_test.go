package server

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/testkit"
)

func TestADeniedLinkIsFoundThroughALinkToTheProject(t *testing.T) {
	project, alias := testkit.TempDir(t), filepath.Join(testkit.TempDir(t), "alias")
	if err := errors.Join(os.Symlink(project, alias), os.Symlink(testkit.TempDir(t), filepath.Join(project, "link"))); err != nil {
		t.Fatal(err)
	}
	reader := policy.Policy{Deny: []policy.Path{{Path: filepath.Join(alias, "link")}}}
	for path, refused := range map[string]bool{"link": true, "other": false} {
		if err := checkReader(reader, project, []string{path}, false); (err != nil) != refused {
			t.Errorf("%s: %v", path, err)
		}
	}
}
