package executor

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

func childrenOf(pid int) (children []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(pid)+"\n") {
			children = append(children, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return children
}

func onlyChild(t *testing.T, pid int) int {
	t.Helper()
	children := childrenOf(pid)
	if len(children) != 1 {
		t.Fatalf("process %d has the children %v", pid, children)
	}
	return children[0]
}

func TestCloseAsksFirstAndReturnsEarly(t *testing.T) {
	s := newSession(t)
	b := s.box()
	// Until its exec, the child has the trap too, and would swallow the signals.
	r := b.start(shell("trap 'echo saved >/tmp/state; exit 7' TERM HUP; sh -c 'echo ready; exec sleep 600' & wait"))
	r.await("ready")
	check(b.Close(time.Hour))
	r.ends(Exit{Code: 7})
	if s.read("tmp/state") != "saved\n" {
		t.Error("the command had no time to save")
	}
	<-b.Done()
	if _, err := b.Start(shell("true")); err == nil {
		t.Error("started in a closed sandbox")
	}
}

func TestCloseKillsWhatStays(t *testing.T) {
	b := newSession(t).box()
	r := b.start(shell("trap '' TERM HUP; echo ready; sleep 600"))
	r.await("ready")
	check(b.Close(10 * time.Millisecond))
	r.ends(Exit{Signal: syscall.SIGKILL})
	if left := childrenOf(onlyChild(t, os.Getpid())); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestDeathOfASupervisorSparesTheOthers(t *testing.T) {
	s := newSession(t)
	doomed := s.box()
	supervisor := onlyChild(t, onlyChild(t, os.Getpid()))
	other := s.box()
	r := doomed.start(shell("sleep 600"))
	check(syscall.Kill(supervisor, syscall.SIGKILL))
	if _, err := r.Wait(); problem.HintOf(err) == "" {
		t.Errorf("got %v", err)
	}
	<-doomed.Done()
	other.prints("echo fine", "fine\n")
}

func TestDeathOfTheHolderEndsEverything(t *testing.T) {
	s := newSession(t)
	b := s.box()
	r := b.start(onTerminal("sleep", "600"))
	check(syscall.Kill(onlyChild(t, os.Getpid()), syscall.SIGKILL))
	if _, err := r.Wait(); err == nil {
		t.Error("no error")
	}
	<-b.Done()
	<-s.Done()
	if _, err := s.Launch(s.plan()); problem.HintOf(err) == "" {
		t.Errorf("got %v", err)
	}
}

func TestNothingOutlivesOrLeaksFromAKilledDaemon(t *testing.T) {
	s := &session{t: t, dir: testkit.TempDir(t)}
	check(syscall.Mkfifo(filepath.Join(s.folder("tmp"), "alive"), 0o600))
	daemon := exec.Command(must(os.Executable()), probeFlag, "daemon", s.folder("scratch"), s.path("tmp"))
	inherited := must(os.Open(s.dir))
	defer inherited.Close()
	daemon.ExtraFiles = []*os.File{inherited, inherited, inherited}
	out := bufio.NewReader(must(daemon.StdoutPipe()))
	check(daemon.Start())
	if got := must(out.ReadString('y')); got != "0\n1\n2\nready" {
		t.Errorf("descriptors: %q", got)
	}
	alive := must(os.Open(s.path("tmp/alive")))
	defer alive.Close()
	check(daemon.Process.Kill())
	_ = daemon.Wait()
	// The next holder gets the lock only when the old one's processes are gone.
	s.restart()
	check(wire.Control(alive, func(fd int) error {
		if n, err := syscall.Read(fd, make([]byte, 1)); n != 0 || err != nil {
			t.Errorf("the command still lives: %v", err)
		}
		return nil
	}))
}

func TestSecondHolderWaitsForTheFirst(t *testing.T) {
	s := newSession(t)
	started := make(chan *Holder)
	go func() { started <- must(StartHolder(s.path("scratch"))) }()
	select {
	case <-started:
		t.Fatal("two holders at once")
	case <-time.After(100 * time.Millisecond):
	}
	check(s.Close())
	check((<-started).Close())
}

func TestOpenFiles(t *testing.T) {
	s := newSession(t)
	for _, name := range []string{"read", "both", "shared\n", "private", "cwd/f", "idle", "odd (deleted)"} {
		s.file("project/"+name, "x")
	}
	check(os.WriteFile(s.path("project/program"), must(os.ReadFile(must(os.Executable()))), 0o755))
	b := s.box(s.project(), s.private("/project2", "near"))
	r := b.start(shell(`cd /project; exec 3<read 4<both 5>>both 6>gone 7<'odd (deleted)' 8>/project2/f; rm gone; cd cwd
		exec ../program -probe map '../shared
' ../private`))
	r.await("mapped")
	want := map[string]bool{
		"/project/both": true, "/project/cwd": false, "/project/odd (deleted)": false, "/project/private": false,
		"/project/program": false, "/project/read": false, "/project/shared\n": true,
	}
	if got := must(b.OpenFiles([]string{"/project/"})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	check(r.Signal(syscall.SIGKILL))
	r.ends(Exit{Signal: syscall.SIGKILL})
	if got := must(b.OpenFiles([]string{"/"})); len(got) > 0 {
		t.Errorf("when idle: %v", got)
	}
}

// tableSize reads the size of a descriptor table, which is shown even for a
// process that forbids inspection. It starts at 64 or a little more.
func tableSize(pid int) string {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/"+strconv.Itoa(pid)+"/status"))), "FDSize:")
	return strings.Fields(rest)[0]
}

func TestNothingLeaks(t *testing.T) {
	// A finalizer would close what was forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	count := func() [2]int { return [2]int{runtime.NumGoroutine(), len(must(os.ReadDir("/proc/self/fd")))} }
	before := count()
	s := newSession(t)
	b := s.box(s.project())
	holder := onlyChild(t, os.Getpid())
	supervisor := onlyChild(t, holder)
	tables := tableSize(holder) + " " + tableSize(supervisor)
	for i := range 70 {
		must(s.Mount(s.overlay("project")))
		b.run(Command{Argv: []string{"sh", "-c", "cd /project; mkdir a; mv a b; rmdir b"}, Stderr: io.Discard})
		b.run(onTerminal("true"))
		b.start(Command{Argv: []string{"true"}})
		if _, err := b.Start(Command{Argv: []string{"missing"}, Terminal: []*Size{nil, {}}[i%2]}); err == nil {
			t.Fatal("started")
		}
		if _, err := s.Launch(s.plan(readOnly("/x", "/missing"))); err == nil {
			t.Fatal("launched")
		}
	}
	if now := tableSize(holder) + " " + tableSize(supervisor); now != tables {
		t.Errorf("the helpers' descriptor tables grew from %s to %s", tables, now)
	}
	b.run(shell("sleep 600 &"))
	check(s.Close())
	if !eventually(func() bool { now := count(); return now[0] <= before[0] && now[1] <= before[1] }) {
		t.Errorf("goroutines and descriptors went from %v to %v", before, count())
	}
	if left := childrenOf(os.Getpid()); len(left) > 0 {
		t.Errorf("processes left: %v", left)
	}
}
