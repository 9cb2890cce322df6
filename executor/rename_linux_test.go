package executor

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// describe prints all that a rename must keep of the tree in the current folder.
const describe = `find . \( -type d -printf '%p %m %T@\n' \) -o -printf '%p %y %m %s %T@ %l\n' | sort; find . -type f -perm -400 | sort | xargs cat`

func (s *session) oldTree() {
	for _, name := range []string{"f", "\xff", "sub/deep/g", "locked/inner/h", "secret", "deleted"} {
		s.file("project/old/"+name, name)
	}
	s.folder("project/old/empty")
	check(os.Symlink("../nowhere", s.path("project/old/link")))
	check(syscall.Mkfifo(s.path("project/old/fifo"), 0o640))
	for name, mode := range map[string]os.FileMode{"locked/inner": 0o500, "locked": 0o555, "secret": 0, "sub": 0o750 | os.ModeSetgid} {
		check(os.Chmod(s.path("project/old/"+name), mode))
	}
}

func TestRenameOfAHostFolderKeepsEverything(t *testing.T) {
	s := newSession(t)
	s.oldTree()
	hasAttributes := unix.Setxattr(s.path("project/old/sub"), "user.note", []byte("kept"), 0) == nil
	b := s.box(s.project())
	b.prints("cd /project/old; rm deleted; mkdir staged; echo new >staged/f; echo more >>sub/deep/g", "")
	before := b.run(shell("cd /project/old; " + describe))
	b.probes("ok", "rename", "/project/old/", "/project/new")
	b.prints("cd /project/new; "+describe, before)
	b.prints("ls -A /project", "new\n")
	if s.read("project/old/sub/deep/g") != "sub/deep/g" {
		t.Error("the host changed")
	}
	if _, err := unix.Getxattr(s.path("project.upper/new/sub"), "user.note", nil); hasAttributes && err != nil {
		t.Error("a folder's attribute is gone:", err)
	}
}

func TestRenameWouldFailWithoutHelp(t *testing.T) {
	s := newSession(t)
	s.file("project/old/f", "")
	root := int(must(s.Mount(s.overlay("project"))).Fd())
	if err := unix.Renameat(root, "old", root, "new"); !errors.Is(err, unix.EXDEV) {
		t.Errorf("got %v", err)
	}
}

func TestRenameForms(t *testing.T) {
	noReplace, exchange := strconv.Itoa(unix.RENAME_NOREPLACE), strconv.Itoa(unix.RENAME_EXCHANGE)
	const unchanged = "a/1 b/2 empty file"
	for _, test := range []struct {
		args       []string
		want, tree string
	}{
		{[]string{"rename", "a", "b/../c"}, "ok", "b/2 c/1 empty file"},
		{[]string{"rename", "/proc/self/cwd/a", "b/a"}, "ok", "b/2 b/a/1 empty file"},
		{[]string{"rename", "a", "empty"}, "ok", "b/2 empty/1 file"},
		{[]string{"renameat2", "b", "../a", "c", noReplace}, "ok", "b/2 b/c/1 empty file"},
		{[]string{"renameat2", ".", "a", "b", exchange}, "ok", "a/2 b/1 empty file"},
		{[]string{"renameat2", ".", "file", "b", exchange}, "ok", "a/1 b empty file/2"},
		{[]string{"rename", "a", "a"}, "ok", unchanged},
		{[]string{"rename", "a", "b"}, "ENOTEMPTY", unchanged},
		{[]string{"rename", "a", "file"}, "ENOTDIR", unchanged},
		{[]string{"rename", "a", "a/in"}, "EINVAL", unchanged},
		{[]string{"rename", "a", "missing/a"}, "ENOENT", unchanged},
		{[]string{"rename", "a", "/tmp/a"}, "EXDEV", unchanged},
		{[]string{"renameat2", ".", "a", "empty", noReplace}, "EEXIST", unchanged},
	} {
		t.Run(strings.Join(test.args, " "), func(t *testing.T) {
			s := newSession(t)
			for _, name := range []string{"a/1", "b/2", "file"} {
				s.file("project/"+name, "")
			}
			s.folder("project/empty")
			b := s.box(s.project())
			c := probe(test.args...)
			c.Dir = "/project"
			if got := b.run(c); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			b.prints(`cd /project; find . -empty -printf '%P\n' | sort | xargs`, test.tree+"\n")
			if test.tree == unchanged && len(must(os.ReadDir(s.path("project.upper")))) > 0 {
				t.Error("a rename that changes nothing copied files")
			}
		})
	}
}

func TestRenameLosesNoWritesOfAnOpenFile(t *testing.T) {
	s := newSession(t)
	s.file("project/old/log", "0\n")
	s.box(s.project()).prints("cd /project; exec 3>>old/log; echo 1 >&3; /probe -probe rename old new; echo 2 >&3; cat new/log", "ok0\n1\n2\n")
}

func TestRenamesSurviveSignalsAndEachOther(t *testing.T) {
	const callers, each = 4, 10
	s := newSession(t)
	var commands []Command
	for caller := range callers {
		args := []string{"rename-under-signals"}
		for i := range each {
			name := fmt.Sprintf("project/%d-%d", caller, i)
			s.file(name+"/sub/f", "x")
			args = append(args, "/"+name)
		}
		commands = append(commands, probe(args...))
	}
	b := s.box(s.project())
	var all []running
	for _, c := range commands {
		all = append(all, b.start(c))
	}
	for _, r := range all {
		if out := r.ends(Exit{}); out != "ok" {
			t.Error(out)
		}
	}
	b.prints("cd /project; ls -A | grep -v renamed$; cat *.renamed/sub/f", strings.Repeat("x", callers*each))
}
