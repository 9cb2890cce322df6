package executor

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/plan"
)

func hidden(target string) plan.Mount { return plan.Mount{Kind: plan.Hidden, Target: target} }

func readOnly(target, source string) plan.Mount {
	return plan.Mount{Kind: plan.ReadOnly, Target: target, Source: source}
}

func writable(target, source string) plan.Mount {
	return plan.Mount{Kind: plan.Writable, Target: target, Source: source}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestViewHoldsOnlyThePlan(t *testing.T) {
	s := newSession(t)
	outside := s.file("outside", "secret")
	s.file("ro/f", "shown")
	b := s.box(
		plan.Mount{Kind: plan.Skeleton, Target: "/data"},
		readOnly("/data/deep/ro", s.path("ro")),
		writable("/data/rw", s.folder("rw")),
		plan.Mount{Kind: plan.Link, Target: "/data/in/link", Source: "../deep/ro/f"},
	)
	b.prints("ls /data; cat /data/in/link; echo written >/data/rw/f", "deep\nin\nrw\nshown")
	if s.read("rw/f") != "written\n" {
		t.Error("the write did not reach the host")
	}
	for _, path := range []string{"/new", "/data/new", "/data/deep/ro/f", "/dev/new"} {
		b.fails("touch "+path, "Read-only")
	}
	b.fails("cat "+outside, "No such file")
	b.fails("cat /proc/self/root/../.."+outside, "No such file")
	b.prints("ls -m /dev | tr -d '\n ' | sed s/mqueue,//", "fd,full,null,ptmx,pts,random,shm,stderr,stdin,stdout,tty,urandom,zero")
	b.prints("echo x >/dev/null; head -c 3 /dev/urandom >/dev/shm/f; wc -c </dev/shm/f", "3\n")
	b.prints(`grep -v nosuid /proc/self/mounts; grep -v nodev /proc/self/mounts | grep -v ' /dev/'; :`, "")
	b.probes("ok", "pty")
}

func TestReadOnlyCoversMountsBelow(t *testing.T) {
	const below = `grep ' /host/' /proc/self/mounts | cut -d' ' -f4 | cut -d, -f1-3 | sort -u`
	newSession(t).box(readOnly("/host", "/dev")).prints(below, "ro,nosuid,nodev\n")
}

func TestGrantAboveScratchShowsNoOverlay(t *testing.T) {
	s := newSession(t)
	s.project()
	s.box(readOnly("/all", s.dir)).prints("ls -A /all/scratch", "")
}

func TestHiddenCannotBeOpened(t *testing.T) {
	s := newSession(t)
	s.file("rw/file", "a")
	s.file("rw/folder/f", "b")
	check(os.Symlink(s.file("rw/plain", "c"), s.path("rw/link")))
	grant := writable(s.path("rw"), s.path("rw"))
	s.box(grant).prints("cd "+grant.Target+"; cat file folder/f link", "abc")
	mounts := []plan.Mount{grant}
	for _, name := range []string{"file", "folder", "folder/f", "link", "absent/deep", "plain/under"} {
		mounts = append(mounts, hidden(s.path("rw/"+name)))
	}
	b := s.box(mounts...)
	for script, reason := range map[string]string{
		"cat file": "denied", "ls folder": "denied", "cat link": "denied",
		"chmod 777 file": "Read-only", "rm -f file": "busy", "mv folder other": "busy",
	} {
		b.fails("cd "+grant.Target+"; "+script, reason)
	}
	b.prints("cat "+s.path("rw/plain"), "c")
	if exists(s.path("rw/absent")) {
		t.Error("hiding made a path on the host")
	}
}

func TestHidePrivate(t *testing.T) {
	s := newSession(t)
	s.file("conf/public", "a")
	check(os.Chmod(s.file("conf/deep/shadow", "b"), 0o640))
	s.file("conf/keys/k", "c")
	check(os.Chmod(s.path("conf/keys"), 0o711))
	check(os.Chmod(s.file("conf/work/own", "d"), 0o600))
	p := s.plan(readOnly("/conf", s.path("conf")), writable("/conf/work", s.path("conf/work")))
	s.launch(p).prints("cd /conf; cat public deep/shadow keys/k", "abc")
	p.HidePrivate = []string{"/conf", "/absent"}
	b := s.launch(p)
	b.prints("cd /conf; cat public work/own", "ad")
	b.fails("cat /conf/deep/shadow", "denied")
	b.fails("cat /conf/keys/k", "denied")
	s.replace("conf/deep/shadow", "new")
	if _, err := b.Start(shell("true")); !errors.Is(err, ErrStale) {
		t.Errorf("after the mask fell off: %v", err)
	}
}

func TestStaleViewStartsNothing(t *testing.T) {
	for name, change := range map[string]func(*session){
		"/rw/secret":  func(s *session) { s.replace("rw/secret", "new") },
		"/rw/later":   func(s *session) { s.file("rw/later", "new") },
		"/tmp/a/rule": func(s *session) { check(os.RemoveAll(s.path("tmp/a"))) },
	} {
		s := newSession(t)
		s.file("rw/secret", "old")
		mounts := []plan.Mount{writable("/rw", s.path("rw")), hidden("/rw/secret"), hidden("/rw/later"), readOnly("/tmp/a/rule", s.file("rule", "r"))}
		b := s.box(mounts...)
		b.prints("cat /tmp/a/rule", "r")
		change(s)
		if _, err := b.Start(shell("true")); !errors.Is(err, ErrStale) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
		s.box(mounts...).prints("cat /tmp/a/rule /rw/secret /rw/later 2>/dev/null; :", "r")
	}
}

func TestCoveredMountsAreNotStale(t *testing.T) {
	s := newSession(t)
	s.file("other/gone", "shown")
	s.box(
		readOnly("/tmp/a/b", s.folder("first")), hidden("/tmp/a/gone"), readOnly("/tmp/a", s.path("other")),
		hidden("/tmp/c"), readOnly("/tmp/c/d", s.path("first")),
	).prints("cat /tmp/a/gone", "shown")
}

func TestFoldersAboveMountPointsArePinned(t *testing.T) {
	s := newSession(t)
	s.file("project/sub/dir/secret", "")
	b := s.box(s.private("/home", "home"), writable("/home/a/b/grant", s.folder("grant")), s.project(), hidden("/project/sub/dir/secret"))
	for _, folder := range []string{"/home/a", "/home/a/b", "/home/a/b/grant", "/project/sub", "/project/sub/dir"} {
		b.probes("EBUSY", "rename", folder, folder+"2")
	}
	b.prints("mkdir /home/free; touch /home/free/f; ln /home/free/f /home/a/hard", "")
	b.probes("ok", "rename", "/home/free", "/home/a/b/free")
	s.box(s.private("/home", "home")).probes("ok", "rename", "/home/a", "/home/a2")
}

func TestWhatIsInTheWayInAPrivateFolderIsMovedAside(t *testing.T) {
	s := newSession(t)
	decoy := s.folder("decoy")
	s.file("tmp/file", "kept")
	s.file("tmp/file.moved-1", "earlier")
	s.file("tmp/folder/f", "kept too")
	check(os.Symlink(decoy, s.path("tmp/link")))
	check(os.Symlink(decoy+"/new", s.path("tmp/filelink")))
	one := s.file("src/f", "x")
	b := s.box(readOnly("/tmp/file", s.path("src")), readOnly("/tmp/folder", one), readOnly("/tmp/link/in", s.path("src")), readOnly("/tmp/filelink", one))
	b.prints("cd /tmp; cat file/f folder link/in/f filelink file.moved-1 file.moved-2 folder.moved-1/f; readlink link.moved-1", "xxxxearlierkeptkept too"+decoy+"\n")
	if len(must(os.ReadDir(decoy))) != 0 {
		t.Error("a link was followed")
	}
	s.box().fails("cat /tmp/folder", "denied")
}

func TestPlansThatCannotBeCarriedOut(t *testing.T) {
	s := newSession(t)
	src, user := s.folder("src"), s.folder("user")
	check(os.Symlink(src, s.path("user/link")))
	inode := must(os.Stat(src)).Sys().(*syscall.Stat_t).Ino
	for reason, mounts := range map[string][]plan.Mount{
		"/user/new: no such file":     {writable("/user", user), readOnly("/user/new", src)},
		"/user/link: the path leads":  {writable("/user", user), readOnly("/user/link", src)},
		user + "/link: the path lead": {readOnly("/x", user+"/link")},
		"missing: no such file":       {readOnly("/x", s.path("missing"))},
		"changed since":               {{Kind: plan.ReadOnly, Target: "/x", Source: src, Inode: inode + 1}},
		"not a clean":                 {readOnly("/x/../y", src)},
		"the sandbox's own":           {readOnly("/proc/1", src)},
		"only in the root":            {{Kind: plan.Link, Target: "/tmp/l", Source: "x"}},
		"not mounted":                 {{Kind: plan.CopyOnWrite, Target: "/x", Source: "unknown"}},
		"unknown kind":                {{Target: "/x"}},
	} {
		if _, err := s.Launch(s.plan(mounts...)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
	if exists(s.path("user/new")) {
		t.Error("a mount point was made in the user's folder")
	}
	s.box(plan.Mount{Kind: plan.ReadOnly, Target: "/x", Source: src, Inode: inode}).prints("ls -d /x", "/x\n")
}
