package executor

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/executor/internal/bwrap"
	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

// newWrapped is a session without a holder.
func newWrapped(t *testing.T) *session {
	t.Helper()
	t.Parallel()
	testkit.Need(t, "bwrap")
	return &session{t: t, dir: testkit.TempDir(t)}
}

func (s *session) wrap(p plan.Plan) box {
	s.t.Helper()
	sandbox, err := bubblewrap{}.Launch(p, s.folder("scratch"), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		check(sandbox.Close(0))
		quiet(s.t, &sandbox.helper)
	})
	return box{sandbox, s.t}
}

func (s *session) work() plan.Mount {
	return plan.Mount{Kind: plan.Writable, Target: "/work", Source: s.folder("work")}
}

func TestProbe(t *testing.T) {
	s := newWrapped(t)
	for _, backend := range []string{"namespaces", "bubblewrap"} {
		if err := BackendNamed(backend).Probe(s.folder("scratch")); err != nil {
			t.Errorf("%s: %v", backend, err)
		}
		if left := must(os.ReadDir(s.path("scratch"))); len(left) > 0 {
			t.Errorf("%s left %v", backend, left)
		}
		if err := BackendNamed(backend).Probe(s.path("missing")); err == nil || errors.As(err, new(*diagnose.Refusal)) {
			t.Errorf("%s without its folder: %v", backend, err)
		}
	}
}

func TestBubblewrapView(t *testing.T) {
	s := newWrapped(t)
	s.file("work/a/b/key", "secret")
	s.file("work/keys/key", "secret")
	s.file("shown/open", "open")
	check(os.Chmod(s.file("shown/private", "secret"), 0o600))
	check(os.Symlink("../run/settings", s.path("shown/link")))
	p := s.plan(s.work(),
		plan.Mount{Kind: plan.Hidden, Target: "/work/a/b/key"},
		plan.Mount{Kind: plan.Hidden, Target: "/work/keys"},
		plan.Mount{Kind: plan.Hidden, Target: "/work/later"},
		plan.Mount{Kind: plan.ReadOnly, Target: "/shown", Source: s.path("shown")},
		plan.Mount{Kind: plan.ReadOnly, Target: "/shown/link", Source: s.file("settings", "ours")},
		plan.Mount{Kind: plan.Skeleton, Target: "/tmp/bare"},
		plan.Mount{Kind: plan.Link, Target: "/tmp/bare/link", Source: "/shown/open"})
	p.HidePrivate = []string{"/shown"}
	b := s.wrap(p)
	b.prints("cat /tmp/bare/link /shown/link; echo new >/work/a/new; echo >/dev/shm/x", "openours")
	for script, reason := range map[string]string{
		"cat /work/a/b/key": "denied", "ls /work/keys": "denied", "cat /shown/private": "denied", "chmod 700 /work/keys": "Read-only",
		"touch /new": "Read-only", "touch /dev/new": "Read-only", "touch /shown/new": "Read-only", "touch /tmp/bare/new": "Read-only",
		"mv /work/a /work/z": "busy", "mv /work/a/b /work/a/z": "busy", "ls /proc/1/fd": "denied", "ls " + s.dir: "No such",
	} {
		b.fails(script, reason)
	}
	b.prints("echo $PPID; ls /proc/$$/fd", "1\n0\n1\n2\n")
	if _, err := os.Lstat(s.path("work/later")); err == nil || s.read("work/a/new") != "new\n" {
		t.Error("the granted folder holds other than what the command wrote")
	}
	s.file("work/later", "secret")
	if _, err := b.Start(shell("true")); !errors.Is(err, ErrStale) {
		t.Errorf("after a path to hide appeared: %v", err)
	}
}

func TestBubblewrapMountPoints(t *testing.T) {
	s := newWrapped(t)
	check(os.Symlink(s.folder("decoy"), s.folder("tmp")+"/planted"))
	check(os.Symlink(s.path("decoy"), s.folder("work")+"/planted"))
	check(os.Symlink("file", s.path("work/link")))
	file := s.file("file", "shown")
	s.wrap(s.plan(plan.Mount{Kind: plan.ReadOnly, Target: "/tmp/planted/file", Source: file})).prints("cat /tmp/planted/file", "shown")
	for reason, m := range map[string]plan.Mount{
		"no such file":            {Kind: plan.ReadOnly, Target: "/work/missing", Source: file},
		"/work/planted: the path": {Kind: plan.ReadOnly, Target: "/work/planted/file", Source: file},
		"through a symbolic link": {Kind: plan.ReadOnly, Target: "/new", Source: s.path("work/planted")},
		"bwrap cannot cover":      {Kind: plan.ReadOnly, Target: "/work/link", Source: file},
		"changed since":           {Kind: plan.ReadOnly, Target: "/new", Source: file, Inode: 1},
		"copy-on-write":           {Kind: plan.CopyOnWrite, Target: "/new", Source: "cache"},
	} {
		if _, err := (bubblewrap{}).Launch(s.plan(s.work(), m), s.folder("scratch"), nil); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	if len(must(os.ReadDir(s.path("decoy")))) > 0 || len(must(os.ReadDir(s.path("work")))) != 2 {
		t.Error("a mount point was made in the user's folders")
	}
}

func TestBubblewrapHidesBehindAClosedFolder(t *testing.T) {
	s := newWrapped(t)
	s.file("work/closed/key", "secret")
	check(os.Chmod(s.path("work/closed"), 0))
	const script = "chmod 700 /work/closed; cat /work/closed/key"
	s.wrap(s.plan(s.work(), plan.Mount{Kind: plan.Hidden, Target: "/work/closed/key"})).fails(script, "denied")
	s.wrap(s.plan(s.work())).prints(script, "secret")
}

func TestBubblewrapGateway(t *testing.T) {
	s := newWrapped(t)
	p := s.plan()
	p.Gateway = &plan.Gateway{LoopbackPorts: []uint16{80, 8080}}
	b := s.wrap(p)
	gateway := b.TakeGateway()
	defer gateway.Close()
	if gateway.Redirect == nil || gateway.Loopback[0].Addr().(*net.TCPAddr).Port != 80 {
		t.Errorf("got %+v; gaps: %q", gateway, b.Gaps())
	}
	b.prints("grep -c '^Cap.*0000000000000000' /proc/self/status", "5\n")
}

func TestBubblewrapGatewayWithoutCapabilities(t *testing.T) {
	s := newWrapped(t)
	testkit.Need(t, "bash")
	p := s.plan()
	p.Gateway = &plan.Gateway{LoopbackPorts: []uint16{80, 8080}}
	launcher := must(bwrap.Prepare(p, s.folder("scratch")))
	defer launcher.Close()
	b := box{must(wrap(launcher, false)), t}
	defer b.Close(0)
	gateway := b.TakeGateway()
	defer gateway.Close()
	gaps := strings.Join(b.Gaps(), "\n")
	if gateway.Redirect != nil || !b.publishable || !strings.Contains(gaps, "proxy variables") || !strings.Contains(gaps, "port 80 ") {
		t.Fatalf("got %+v; gaps: %s", gateway, gaps)
	}
	b.prints("bash -c 'echo >/dev/tcp/127.0.77.1/3128 && echo >/dev/tcp/127.0.0.1/8080'", "")
	check(must(gateway.Proxy.Accept()).Close())
	check(must(gateway.Loopback[0].Accept()).Close())
}
