package executor

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/plan"
)

func TestOverlayIsSharedAndSparesTheHost(t *testing.T) {
	const odd = "a,b:c\\ \n\xff=d"
	s := newSession(t)
	s.file(odd+"/f", "host")
	s.file(odd+"/gone", "host")
	s.file(odd+"/env", "real")
	s.file("fakes/env", "fake")
	o := s.overlay(odd)
	o.Lower = []string{s.path("fakes"), s.path(odd)}
	root := must(s.Mount(o))
	check(must(s.Mount(o)).Close())
	m := plan.Mount{Kind: plan.CopyOnWrite, Target: "/p", Source: odd}
	first, second := s.box(m), s.box(m)
	first.prints("cd /p; printf clone >f; rm gone", "")
	second.prints("cd /p; ls; cat env f", "env\nf\nfakeclone")
	if s.read(odd+"/f")+s.read(odd+"/gone")+s.read(odd+".upper/f") != "hosthostclone" {
		t.Error("the host changed")
	}
	check(unix.Renameat(int(root.Fd()), "f", int(root.Fd()), "by-daemon"))
	second.prints("cat /p/by-daemon", "clone")
	o.Lower = o.Lower[1:]
	if _, err := s.Mount(o); err == nil {
		t.Error("other layers were taken for the mounted ones")
	}
}

func TestRefreshShowsHostEdits(t *testing.T) {
	s := newSession(t)
	s.file("project/f", "old")
	b := s.box(s.project())
	b.prints("cd /project; cat f; test ! -e new", "old")
	s.replace("project/f", "saved")
	s.file("project/new", " new")
	check(s.Refresh("project"))
	b.prints("cd /project; cat f new; touch writable", "saved new")
	if s.Refresh("unknown") == nil {
		t.Error("refreshed what is not mounted")
	}
}

func TestOverlayCanBeMountedAgain(t *testing.T) {
	s := newSession(t)
	s.file("project/a", "1")
	s.file("project/b", "2")
	b := s.box(s.project())
	b.prints("printf x >>/project/a", "")
	if err := s.Unmount("project"); !errors.Is(err, syscall.EBUSY) {
		t.Errorf("under a live sandbox: %v", err)
	}
	check(b.Close(0))
	root := must(s.Mount(s.overlay("project")))
	check(s.Unmount("project"))
	check(s.Unmount("project"))
	if !isClosed(root) {
		t.Error("the root folder keeps the overlay alive")
	}
	s.file("project.upper/c", "3")
	s.box(s.project()).prints("cd /project; cat a c; sleep 600 &", "1x3")
	check(s.Close())
	s.restart()
	s.box(s.project()).prints("cd /project; printf y >>b; cat a b", "1x2y")
}

func TestCacheFallsBackToReadOnly(t *testing.T) {
	s := newSession(t)
	s.file("good/f", "a")
	s.file("bad/f", "b")
	bad := s.overlay("bad")
	bad.Work = bad.Upper + "/work"
	if _, err := s.Mount(bad); err == nil {
		t.Fatal("mounted with the work folder inside the upper one")
	}
	p := s.plan(plan.Mount{Kind: plan.CopyOnWrite, Target: "/good", Source: "good"}, plan.Mount{Kind: plan.CopyOnWrite, Target: "/bad", Source: "bad"})
	p.Overlays = []plan.Overlay{s.overlay("good"), bad}
	b := s.launch(p)
	b.prints("cat /good/f /bad/f; touch /good/new", "ab")
	b.fails("touch /bad/new", "Read-only")
	if notices := b.Notices(); len(notices) != 1 || !strings.HasPrefix(notices[0].Message, "/bad is read-only") {
		t.Errorf("notices: %v", notices)
	}
	if exists(s.path("good/new")) || p.Mounts[len(p.Mounts)-1].Kind != plan.CopyOnWrite {
		t.Error("the host's cache or the caller's plan changed")
	}
}

func TestOverlaysThatAreRefused(t *testing.T) {
	s := newSession(t)
	check(os.Symlink(s.folder("real"), s.path("link")))
	for _, o := range []plan.Overlay{
		{Name: "../x", Lower: []string{s.path("real")}},
		{Name: "", Lower: []string{s.path("real")}},
		{Name: "x"},
		{Name: "x", Lower: []string{s.path("link")}},
	} {
		o.Upper, o.Work = s.path("upper"), s.path("work")
		if _, err := s.Mount(o); err == nil {
			t.Errorf("mounted %+v", o)
		}
	}
}
