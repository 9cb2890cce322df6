package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// UID is the user and group that tests started as root drop to. It is not
// nobody's, which is how a user namespace shows foreign owners.
const UID = 61234

// Unprivileged is a TestMain body: it runs the tests with a throw-away home and,
// when started as root, as UID, so that a broken guard can harm nothing.
func Unprivileged(m *testing.M) int {
	const marker = "PARCAI_TEST_UNPRIVILEGED"
	if os.Getenv(marker) != "" {
		return m.Run()
	}
	err := rerun(marker + "=1")
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return max(exit.ExitCode(), 1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot run the tests unprivileged:", err)
		return 1
	}
	return 0
}

func rerun(marker string) error {
	home, err := os.MkdirTemp("", "parcai-test-")
	if err != nil {
		return err
	}
	defer RemoveAll(home)
	// The test binary lies in a folder that only its builder may enter.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	program := filepath.Join(home, filepath.Base(self))
	if err := os.WriteFile(program, binary, 0o755); err != nil {
		return err
	}
	child := exec.Command(program)
	for _, arg := range os.Args[1:] {
		// That log lies beside the binary, out of the child's reach.
		if !strings.HasPrefix(arg, "-test.testlogfile") {
			child.Args = append(child.Args, arg)
		}
	}
	child.Dir, child.Stdout, child.Stderr = home, os.Stdout, os.Stderr
	child.Env = append(os.Environ(), marker, "HOME="+home, "PARCAI_HOME=", "XDG_CONFIG_HOME=", "PATH=/usr/local/bin:/usr/bin:/bin")
	if os.Geteuid() == 0 {
		if err := os.Chown(home, UID, UID); err != nil {
			return err
		}
		child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: UID, Gid: UID}}
	}
	return child.Run()
}

// TempDir is t.TempDir without links in its path, for trees with read-only folders.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { RemoveAll(dir) })
	return dir
}

// RemoveAll removes a tree that a test made, read-only folders included.
func RemoveAll(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
