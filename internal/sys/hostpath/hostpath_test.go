package hostpath

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRealFollowsLinksToWhatIsMissing(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.MkdirAll(root+"/a/b", 0o700),
		os.Symlink("a/b", root+"/deep"), os.Symlink(root+"/deep/new", root+"/dangling"), os.Symlink("loop", root+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/deep/x/y": "/a/b/x/y", "/deep/../x": "/a/x", "/dangling": "/a/b/new", "/loop/": "/loop",
	} {
		if got := Real(root + path); got != root+want {
			t.Errorf("%s leads to %s, want %s", path, got, root+want)
		}
	}
}
