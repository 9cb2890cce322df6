package dirmove

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inOwnNamespace runs the test again where it may mount, and reports whether this is that run.
func inOwnNamespace(t *testing.T) bool {
	const marker = "PARCAI_TEST_NAMESPACE"
	if os.Getenv(marker) != "" {
		return true
	}
	child := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	return false
}

func always() bool { return true }

func describe(t *testing.T, tree string) (lines []string) {
	check(t, filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		content, _ := os.ReadFile(path)
		lines = append(lines, fmt.Sprint(path, info.Mode(), info.ModTime(), string(content)))
		return nil
	}))
	return lines
}

// The upper layer gets one more inode each time, so each step that needs one fails in turn.
func TestRebuildOnAFullDiskChangesNothing(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	t.Chdir(testkit.TempDir(t))
	for _, name := range []string{"a", "b", "sub/c", "sub/d", "sub/deep/e", "other/f"} {
		check(t, os.MkdirAll(filepath.Dir("lower/old/"+name), 0o750))
		check(t, os.WriteFile("lower/old/"+name, []byte(name), 0o640))
	}
	check(t, errors.Join(os.Chmod("lower/old/sub", 0o550), os.Mkdir("disk", 0o700), os.Mkdir("view", 0o700)))
	failures := 0
	for spare, done := uint64(0), false; !done; spare++ {
		check(t, unix.Mount("disk", "disk", "tmpfs", 0, "nr_inodes=1000"))
		if errors.Is(unix.Setxattr("disk", "user.probe", nil, 0), unix.ENOTSUP) {
			check(t, unix.Unmount("disk", 0))
			t.Skip("before Linux 6.6, tmpfs cannot be an upper layer here")
		}
		check(t, errors.Join(os.Mkdir("disk/upper", 0o700), os.Mkdir("disk/work", 0o700)))
		check(t, unix.Mount("view", "view", "overlay", 0, "userxattr,lowerdir=lower,upperdir=disk/upper,workdir=disk/work"))
		var disk unix.Statfs_t
		check(t, unix.Statfs("disk", &disk))
		check(t, unix.Mount("", "disk", "", unix.MS_REMOUNT, fmt.Sprint("nr_inodes=", disk.Files-disk.Ffree+1+spare)))

		before := describe(t, "view/old")
		old, err := locate("view/old")
		check(t, err)
		err = makeMovable(old, always)
		unix.Close(old.dir)
		if after := describe(t, "view/old"); !slices.Equal(before, after) {
			t.Errorf("with %d spare inodes (%v):\n%q\nbecame\n%q", spare, err, before, after)
		}
		if done = err == nil; done {
			check(t, unix.Mount("", "disk", "", unix.MS_REMOUNT, "nr_inodes=1000"))
			check(t, unix.Rename("view/old", "view/new"))
		} else if failures++; failures > 100 {
			t.Fatal(err)
		}
		check(t, errors.Join(unix.Unmount("view", 0), unix.Unmount("disk", 0)))
	}
	if failures < 5 {
		t.Errorf("only %d steps failed", failures)
	}
}

// A mount point cannot be moved, so the entries before it have to go back.
func TestRebuildRollsBackWhatItMoved(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	t.Chdir(testkit.TempDir(t))
	check(t, os.MkdirAll("top/old", 0o750))
	for i := range 10 {
		check(t, os.WriteFile(fmt.Sprint("top/old/", i), []byte{byte(i)}, 0o600))
	}
	top, err := locate("top/old")
	check(t, err)
	names, err := top.list(-1)
	check(t, err)
	last := "top/old/" + names[len(names)-1]
	check(t, unix.Mount(last, last, "", unix.MS_BIND, ""))
	defer func() { check(t, unix.Unmount(last, 0)) }()
	before := describe(t, "top/old")
	stat, err := top.stat()
	check(t, err)
	if err := rebuild(top, &stat, always); !errors.Is(err, unix.EBUSY) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir("top"); len(left) != 1 || !slices.Equal(before, describe(t, "top/old")) {
		t.Errorf("left %v and %q", left, describe(t, "top/old"))
	}
}

func TestRebuildStopsWhenTheCallerIsGone(t *testing.T) {
	t.Chdir(testkit.TempDir(t))
	check(t, os.MkdirAll("top/old/sub", 0o750))
	check(t, os.Chmod("top/old", 0o550))
	old, err := locate("top/old")
	check(t, err)
	defer unix.Close(old.dir)
	before := describe(t, "top/old")
	stat, err := old.stat()
	check(t, err)
	if err := rebuild(old, &stat, func() bool { return false }); !errors.Is(err, unix.ECANCELED) || !slices.Equal(before, describe(t, "top/old")) {
		t.Errorf("got %v and %q", err, describe(t, "top/old"))
	}
}

func TestClaimsBlockOnlyTheirOwnTree(t *testing.T) {
	var c claims
	release := c.take("/p/a")
	c.take("/p/ab", "/q")()
	order := make(chan string, 2)
	go func() {
		c.take("/p/a/sub")()
		order <- "second"
	}()
	c.take("/elsewhere")()
	order <- "first"
	release()
	if first, second := <-order, <-order; first != "first" || second != "second" {
		t.Errorf("got %s, %s", first, second)
	}
}
