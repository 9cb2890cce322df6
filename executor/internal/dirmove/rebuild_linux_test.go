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

// makeMovable treats the folder "view/old".
func makeMovable(t *testing.T, wanted func() bool) error {
	target, err := filepath.Abs("view")
	check(t, err)
	old, err := locate(target + "/old")
	check(t, err)
	defer unix.Close(old.dir)
	_, err = (&overlay{journal: journal{file: openJournal(t)}, target: target}).makeMovable(old, wanted)
	return err
}

func openJournal(t *testing.T) *os.File {
	file, err := os.OpenFile("journal", os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

// mountView shows a few folders at "view", one of them read-only.
func mountView(t *testing.T) {
	t.Chdir(testkit.TempDir(t))
	for _, name := range []string{"a", "b", "c", "sub/d", "sub/e", "sub/deep/f"} {
		check(t, os.MkdirAll(filepath.Dir("lower/old/"+name), 0o750))
		check(t, os.WriteFile("lower/old/"+name, []byte(name), 0o640))
	}
	check(t, errors.Join(os.Chmod("lower/old/sub", 0o550), os.Mkdir("upper", 0o700), os.Mkdir("work", 0o700), os.Mkdir("view", 0o700)))
	check(t, unix.Mount("view", "view", "overlay", 0, "userxattr,lowerdir=lower,upperdir=upper,workdir=work"))
	t.Cleanup(func() { check(t, unix.Unmount("view", unix.MNT_DETACH)) })
}

func expectWhole(t *testing.T, before []string) {
	t.Helper()
	if left, _ := os.ReadDir("view"); len(left) != 1 || !slices.Equal(before, describe(t)) {
		t.Errorf("left %v, and\n%q\nbecame\n%q", left, before, describe(t))
	}
}

func describe(t *testing.T) (lines []string) {
	check(t, filepath.WalkDir("view/old", func(path string, entry fs.DirEntry, err error) error {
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

		before := describe(t)
		err := makeMovable(t, always)
		expectWhole(t, before)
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
	mountView(t)
	before := describe(t)
	for _, name := range []string{"view/old/a", "view/old/b", "view/old/c"} {
		check(t, unix.Mount(name, name, "", unix.MS_BIND, ""))
		if err := makeMovable(t, always); !errors.Is(err, unix.EBUSY) {
			t.Errorf("got %v", err)
		}
		expectWhole(t, before)
		check(t, unix.Unmount(name, 0))
	}
}

func TestRebuildStopsWhenTheCallerIsGone(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	mountView(t)
	before := describe(t)
	for steps := 0; ; steps++ {
		left := steps
		err := makeMovable(t, func() bool { left--; return left >= 0 })
		expectWhole(t, before)
		if err == nil && steps > 0 {
			return
		}
		if !errors.Is(err, unix.ECANCELED) {
			t.Fatalf("after %d steps: %v", steps, err)
		}
	}
}

func TestRecoveryPutsPiecesBack(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	mountView(t)
	const workshop = "view/" + workshopPrefix + "X/"
	file := openJournal(t)
	_, err := file.WriteString(workshopPrefix + "X\x0040550 old/sub\x00777 old")
	check(t, errors.Join(err, os.Chmod("view/old/sub", 0o750), os.MkdirAll(workshop+freshName, 0o700)))
	check(t, errors.Join(os.Symlink("old/sub", workshop+originName), os.Rename("view/old/sub/d", workshop+freshName+"/d")))
	root, err := os.Open("view")
	check(t, err)
	defer root.Close()
	check(t, Recover(int(root.Fd()), file))
	out, err := exec.Command("sh", "-c", "cd view; ls -A; stat -c %a old old/sub; cat old/sub/d ../journal").CombinedOutput()
	if string(out) != "old\n750\n550\nsub/d" {
		t.Errorf("got %q, %v", out, err)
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
