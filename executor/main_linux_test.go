package executor

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	Main()
	runProbe()
	os.Exit(testkit.Unprivileged(m))
}

var testEnv = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// session is a holder with a folder for its test's files.
type session struct {
	*Holder
	t   testing.TB
	dir string
}

func newSession(t testing.TB) *session {
	t.Helper()
	s := &session{t: t, dir: testkit.TempDir(t)}
	s.restart()
	return s
}

func (s *session) restart() {
	s.t.Helper()
	h, err := StartHolder(s.folder("scratch"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.Holder = h
	s.t.Cleanup(func() {
		check(h.Close())
		quiet(s.t, &h.helper)
	})
}

// quiet brings a helper's panic or data race to light.
func quiet(t testing.TB, h *helper) {
	if h.lastWords != "" && testing.CoverMode() == "" {
		t.Errorf("the %s said: %s", h.name, h.lastWords)
	}
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *session) folder(name string) string {
	check(os.MkdirAll(s.path(name), 0o755))
	return s.path(name)
}

func (s *session) file(name, content string) string {
	s.folder(filepath.Dir(name))
	check(os.WriteFile(s.path(name), []byte(content), 0o644))
	return s.path(name)
}

func (s *session) read(name string) string { return string(must(os.ReadFile(s.path(name)))) }

// replace saves a file as an editor does.
func (s *session) replace(name, content string) {
	check(os.Rename(s.file(name+".new", content), s.path(name)))
}

func (s *session) private(target, name string) plan.Mount {
	return plan.Mount{Kind: plan.Writable, Target: target, Source: s.folder(name), Private: true}
}

func (s *session) overlay(name string) plan.Overlay {
	return plan.Overlay{Name: name, Lower: []string{s.folder(name)}, Upper: s.path(name + ".upper"), Work: s.path(name + ".work")}
}

// project shows the folder "project" copy-on-write at /project.
func (s *session) project() plan.Mount {
	check(must(s.Mount(s.overlay("project"))).Close())
	return plan.Mount{Kind: plan.CopyOnWrite, Target: "/project", Source: "project"}
}

// plan adds mounts to the system's folders, a /tmp, and this binary as /probe.
func (s *session) plan(mounts ...plan.Mount) plan.Plan {
	probe := plan.Mount{Kind: plan.ReadOnly, Target: "/probe", Source: must(os.Executable())}
	return plan.Plan{Mounts: slices.Concat(rootfs.System(), []plan.Mount{probe, s.private("/tmp", "tmp")}, mounts)}
}

type box struct {
	*Sandbox
	t testing.TB
}

func (s *session) box(mounts ...plan.Mount) box { return s.launch(s.plan(mounts...)) }

func (s *session) launch(p plan.Plan) box {
	s.t.Helper()
	sandbox, err := s.Launch(p)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		check(sandbox.Close(0))
		quiet(s.t, &sandbox.helper)
	})
	return box{sandbox, s.t}
}

// transcript is output that a test can read while it grows.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(data)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

type running struct {
	*Process
	t   testing.TB
	out *transcript
}

func shell(script string) Command { return Command{Argv: []string{"sh", "-c", script}} }

func probe(args ...string) Command {
	return Command{Argv: append([]string{"/probe", probeFlag}, args...)}
}

func (b box) start(c Command) running {
	b.t.Helper()
	out := &transcript{}
	if c.Stdout == nil {
		c.Stdout = out
	}
	if c.Env == nil {
		c.Env = testEnv
	}
	p, err := b.Start(c)
	if err != nil {
		b.t.Fatal(err)
	}
	return running{p, b.t, out}
}

func (r running) await(text string) {
	r.t.Helper()
	if !eventually(func() bool { return strings.Contains(r.out.String(), text) }) {
		r.t.Fatalf("no %q in %q", text, r.out)
	}
}

func (r running) send(text string) { must(r.Stdin().Write([]byte(text))) }

// ends waits for the given exit, and returns the output.
func (r running) ends(want Exit) string {
	r.t.Helper()
	if exit, err := r.Wait(); exit != want || err != nil {
		r.t.Fatalf("got %+v, %v; want %+v; output: %q", exit, err, want, r.out)
	}
	return r.out.String()
}

func (b box) run(c Command) string {
	b.t.Helper()
	return b.start(c).ends(Exit{})
}

func (b box) prints(script, want string) {
	b.t.Helper()
	if got := b.run(shell(script)); got != want {
		b.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (b box) fails(script, reason string) {
	b.t.Helper()
	r := b.start(shell(script))
	if exit := must(r.Wait()); exit.Code == 0 || !strings.Contains(r.out.String(), reason) {
		b.t.Errorf("%s: got %+v and %q, want a failure with %q", script, exit, r.out, reason)
	}
}

func (b box) probes(want string, args ...string) {
	b.t.Helper()
	if got := b.run(probe(args...)); got != want {
		b.t.Errorf("probe %q: got %q, want %q", args, got, want)
	}
}

func probeUnconfined(args ...string) string {
	return string(must(exec.Command(must(os.Executable()), append([]string{probeFlag}, args...)...).Output()))
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}
