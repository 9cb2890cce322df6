package rig

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/testkit"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 30 * time.Second

// World is one user's throw-away files. Its daemon is stopped when the test ends.
type World struct {
	// Home holds Project and State, which is $PARCAI_HOME. Outside is beside it.
	Home, Project, State, Outside string
	Env                           []string

	t testing.TB
}

// New makes a world with an empty project.
func New(t testing.TB) *World {
	t.Helper()
	w := newWorld(t, testkit.TempDir(t))
	t.Cleanup(w.close)
	return w
}

func newWorld(t testing.TB, root string) *World {
	home := filepath.Join(root, "home")
	w := &World{t: t, Home: home, Project: home + "/project", State: home + "/.parcai", Outside: root + "/outside"}
	for _, folder := range []string{w.Project, w.State, w.Outside, home + "/bin"} {
		Check(t, os.MkdirAll(folder, 0o755))
	}
	w.Install("probe")
	w.Env = []string{
		"HOME=" + home, "PARCAI_HOME=" + w.State, "PROJECT=" + w.Project, "OUTSIDE=" + w.Outside,
		"PATH=" + home + "/bin:" + staged("bin") + ":" + systemPath(),
		"LC_ALL=C", "TERM=xterm", "GORACE=atexit_sleep_ms=0",
		"GIT_CONFIG_NOSYSTEM=1", "GOTOOLCHAIN=local", "GOPROXY=off",
	}
	return w
}

// Install copies a Program to a PATH folder in the home, which the sandbox shows too.
func (w *World) Install(name string) {
	w.t.Helper()
	program, err := os.ReadFile(Program(name))
	Check(w.t, err)
	Check(w.t, writeProgram(filepath.Join(w.Home, "bin", name), program))
}

// Write makes a file and its folders. A relative path starts at the project.
func (w *World) Write(path, content string) {
	w.t.Helper()
	path = w.abs(path)
	Check(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(w.t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content, or "" when it is missing.
func (w *World) Read(path string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.abs(path))
	if !errors.Is(err, os.ErrNotExist) {
		Check(w.t, err)
	}
	return string(content)
}

func (w *World) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Project, path)
}

// Command prepares a program to run in the project. It is killed if it hangs.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	w.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.WaitDelay = w.Project, slices.Clone(w.Env), Patience
	return command
}

// Ctl prepares parcaictl.
func (w *World) Ctl(args ...string) *exec.Cmd { return w.Command(Program("parcaictl"), args...) }

// Run runs parcaictl, which must succeed, and returns its stdout.
func (w *World) Run(args ...string) string {
	w.t.Helper()
	var stderr strings.Builder
	command := w.Ctl(args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		w.t.Fatalf("parcaictl %q: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

// Daemon is what `daemon status` reports.
type Daemon struct {
	PID, Sandboxes, Commands int
	Socket                   string
}

// Daemon describes the daemon, which must be running.
func (w *World) Daemon() (daemon Daemon) {
	w.t.Helper()
	Check(w.t, json.Unmarshal([]byte(w.Run("daemon", "status", "--json")), &daemon))
	return daemon
}

var crash = regexp.MustCompile(`(?m)DATA RACE|^panic: |^fatal error: |goroutine \d+ .*\[running\]`)

// checkDaemon fails the test after a race or a panic. The next daemon empties the
// stderr file, so scripts check it often.
func (w *World) checkDaemon() {
	for _, name := range []string{"run/parcaid.stderr", "logs/parcaid.log"} {
		if said, _ := os.ReadFile(filepath.Join(w.State, name)); crash.Match(said) && !w.t.Failed() {
			w.t.Errorf("%s:\n%s", name, said)
		}
	}
}

func (w *World) close() {
	stop := w.Ctl("daemon", "stop")
	stop.Dir = "/"
	if out, err := stop.CombinedOutput(); err != nil {
		w.t.Errorf("cannot stop the daemon: %v\n%s", err, out)
	}
	w.checkDaemon()
}

// Eventually waits until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("waited %s in vain for %s", Patience, what)
	}
}

func poll(done func() bool) bool {
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Status returns the exit status behind the error of Run or Wait; -1 is any other failure.
func Status(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// writeProgram keeps a parallel test's child from inheriting the open file, which
// would make running it fail with ETXTBSY.
func writeProgram(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o755)
}
