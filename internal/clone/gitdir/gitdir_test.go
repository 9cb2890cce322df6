package gitdir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAGitFoldersOwnStoreHoldsObjects(t *testing.T) {
	top := t.TempDir()
	module := filepath.Join(top, ".git/modules/lib")
	if err := errors.Join(os.MkdirAll(module, 0o700), os.WriteFile(filepath.Join(module, "HEAD"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		".git/objects/ab/cd": true, "sub/.git/lfs/x": true, ".git/modules/lib/objects/ab": true,
		"objects/ab": false, "a.git/objects/ab": false, ".git/refs/heads/objects": false, ".git/modules/lib/refs/objects": false,
	} {
		if got := (Tree{Sides: []string{top}}).IsObject(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if !(Tree{IsGitDir: true}).IsObject("objects/ab") {
		t.Error("a git folder that is cloned by itself has no objects")
	}
}
