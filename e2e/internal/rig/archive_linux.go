package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/testkit"
)

// At makes a world in a given folder, since stored state names its project's path.
// Other runs of the tests wait for their turn at it.
func At(t testing.TB, root string) *World {
	t.Helper()
	parent, err := os.Open(filepath.Dir(root))
	Check(t, err)
	t.Cleanup(func() { parent.Close() })
	Check(t, unix.Flock(int(parent.Fd()), unix.LOCK_EX))
	testkit.RemoveAll(root) // A run that was killed leaves it.
	Check(t, os.Mkdir(root, 0o755))
	t.Cleanup(func() { testkit.RemoveAll(root) })
	w := newWorld(t, root)
	t.Cleanup(w.close)
	return w
}

// Testdata returns the path of a file of the suite's.
func Testdata(name string) string { return staged("testdata", name) }

// Pack writes a folder to a .tar.gz. It leaves out what has one of the names.
func Pack(folder, archive string, without ...string) error {
	args := []string{"--create", "--owner=:0", "--group=:0", "--numeric-owner"}
	for _, name := range without {
		args = append(args, "--exclude="+name)
	}
	return tar(folder, archive, append(args, ".")...)
}

// Unpack reverses Pack.
func Unpack(archive, folder string) error {
	return tar(folder, archive, "--extract", "--same-permissions", "--no-same-owner")
}

// tar keeps the attributes with which an overlay marks a folder that hides the lower one's.
func tar(folder, archive string, args ...string) error {
	common := []string{"--gzip", "--xattrs", "--xattrs-include=user.overlay.opaque", "--file", archive, "--directory", folder}
	if out, err := exec.Command("tar", append(common, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("tar: %w\n%s", err, out)
	}
	return nil
}
