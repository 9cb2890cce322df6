package nofollow

import (
	"errors"
	"os"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

func TestNoLinkIsFollowed(t *testing.T) {
	t.Chdir(testkit.TempDir(t))
	made := errors.Join(os.Mkdir("outside", 0o700), os.WriteFile("outside/f", nil, 0o600), os.MkdirAll("tree/closed", 0o700),
		os.Symlink("../outside", "tree/link"), os.Symlink("../../outside", "tree/closed/link"), os.Chmod("tree/closed", 0))
	dir, err := Open("tree")
	if err := errors.Join(made, err); err != nil {
		t.Fatal(err)
	}
	defer dir.Force().Close()
	for _, folder := range []string{"link", "closed/link", "../outside"} {
		_, _, opened := dir.OpenFile(folder + "/f")
		for i, err := range []error{opened, dir.Chmod(folder, 0o777), dir.Mkdir(folder+"/d", 0o700), dir.Unlink(folder + "/f"), dir.Move(folder+"/f", dir, "g")} {
			if err == nil {
				t.Errorf("operation %d went through %s", i, folder)
			}
		}
	}
	if dir.Chmod("..", 0o700) == nil {
		t.Error("the mode of the folder above was set")
	}
	if closed, err := dir.Stat("closed"); err != nil || closed.Mode != 0 {
		t.Errorf("the lifted mode was not put back: %o, %v", closed.Mode, err)
	}
	if err := errors.Join(RemoveTree("tree"), os.Remove("outside/f")); err != nil {
		t.Error(err)
	}
}

func TestAFailedCopyLeavesWhatWasThere(t *testing.T) {
	t.Chdir(testkit.TempDir(t))
	made := errors.Join(os.WriteFile("file", []byte("new"), 0o600), os.Symlink("file", "link"), os.WriteFile("taken", []byte("old"), 0o600))
	dir, err := Open(".")
	if err := errors.Join(made, err); err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for _, name := range []string{"file", "link"} {
		current, _ := dir.Stat(name)
		outdated := current
		outdated.ModTime--
		for _, stamp := range []Stamp{current, outdated} {
			err := Version{Dir: dir, Name: name, Stamp: stamp}.CopyTo(dir, "taken", 0o600)
			if kept, _ := os.ReadFile("taken"); err == nil || string(kept) != "old" {
				t.Fatalf("copying %s gave %v, and left %q", name, err, kept)
			}
		}
	}
}
