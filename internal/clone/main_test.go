package clone

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	executor.Main()
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.nofailfile": "true"} {
		check(flag.Set(name, value))
	}
	os.Exit(testkit.Unprivileged(m))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// sandboxes is a real holder, in which the test plays the processes.
type sandboxes struct {
	*executor.Holder
	roots map[string]*os.File
	busy  bool
	open  map[string]bool
}

func (s *sandboxes) Mount(overlay plan.Overlay) (root *os.File, err error) {
	if s.roots[overlay.Name], err = s.Holder.Mount(overlay); err != nil {
		return nil, err
	}
	return s.Holder.Mount(overlay)
}

func (s *sandboxes) Watching() bool { return s.busy }

func (s *sandboxes) Busy() bool { return s.busy }

func (s *sandboxes) OpenFiles(string) map[string]bool { return s.open }

type variant struct {
	kind Kind
	busy bool
	// blind is how macOS runs: with no watcher.
	blind bool
}

func eachVariant(t *testing.T, test func(*testing.T, variant)) {
	variants := []variant{{kind: Copy, blind: true}}
	if runtime.GOOS == "linux" {
		variants = append(variants, variant{kind: Overlay}, variant{kind: Copy})
	}
	for _, v := range variants {
		for _, v.busy = range []bool{false, true} {
			if testing.Short() && (!v.busy || v.kind == Copy && !v.blind) {
				continue
			}
			t.Run(fmt.Sprintf("%s-busy-%t-blind-%t", v.kind, v.busy, v.blind), func(t *testing.T) { test(t, v) })
		}
	}
}

// session drives a clone as the server does.
type session struct {
	*Clone
	variant
	boxes        *sandboxes
	top, project string
	git          gitfile.Layout
	scope        secrets.Scope
	vault        *secrets.Vault
}

func newSession(v variant) *session {
	top := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "clone-"))))
	for _, name := range []string{"project", "state/holder", "state/home"} {
		check(os.MkdirAll(filepath.Join(top, name), 0o755))
	}
	return &session{variant: v, top: top, project: filepath.Join(top, "project")}
}

func (s *session) start() {
	state := filepath.Join(s.top, "state")
	s.boxes = &sandboxes{roots: map[string]*os.File{}}
	if s.kind == Overlay {
		s.boxes.Holder = must(executor.StartHolder(filepath.Join(state, "holder")))
	}
	s.vault = nil
	s.Clone = must(Open(Config{
		Dir: state, Project: s.project, Git: s.git, Home: filepath.Join(state, "home"), Shape: Shape{Kind: s.kind},
		Session: "s", RunGit: runGit, blind: s.blind, Sandboxes: s.boxes, Changed: func() {}, Progress: func(string, int, int) error { return nil },
		Vault: func() (*secrets.Vault, error) {
			if s.vault == nil {
				s.vault = must(secrets.Open(filepath.Join(state, "masking")))
				s.vault.SetScope(s.scope)
			}
			return s.vault, nil
		},
	}))
	check(s.Refresh())
	s.boxes.busy = s.busy
}

func (s *session) stop() {
	s.boxes.busy = false
	check(s.Settle(true))
	s.crash()
}

// crash forgets whatever has not been written down.
func (s *session) crash() {
	if s.Clone == nil {
		return
	}
	for _, a := range s.areas {
		a.dirty = false
	}
	s.Close()
	if s.Clone = nil; s.boxes.Holder != nil {
		check(s.boxes.Close())
	}
}

func (s *session) remove() {
	s.crash()
	testkit.RemoveAll(s.top)
}

// viewOf is a path by which this process and its children reach an area's view.
func (s *session) viewOf(a *area) string {
	if s.Kind() == Copy {
		return a.layer.Path()
	}
	return fmt.Sprintf("/proc/%d/fd/%d/.", os.Getpid(), s.boxes.roots[a.name].Fd())
}

func (s *session) command(work func(view string)) { s.finish(s.begin(work), nil) }

func (s *session) applyAtEnd() { must(s.Apply(ApplyOptions{Automatic: true})) }

// finish ends a command. atEnd, if set, is its automatic apply or discard.
func (s *session) finish(activity *history.Activity, atEnd func()) {
	s.End(activity, false)
	if atEnd != nil {
		atEnd()
	}
	if s.Leave() {
		s.Record()
	}
}

// begin does a command's work, and leaves it running.
func (s *session) begin(work func(view string)) *history.Activity {
	check(s.Refresh())
	activity := &history.Activity{Label: "a command"}
	s.Enter(activity)
	work(s.viewOf(s.areas[0]))
	return activity
}

func (s *session) abs(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(s.project, name))
	}
	return paths
}

// listed is the status in one line: +added, ~modified, -deleted, ! for a conflict, ? for held.
func (s *session) listed() string {
	var words []string
	for _, change := range must(s.Status(nil)).Changes {
		word := string(" +~-"[change.Kind]) + change.Path
		if change.Conflict {
			word += "!"
		}
		if change.Held != "" {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// runGit is not confined, since only the tests have written what it reads.
func runGit(_ string, command gitmerge.Command) (gitmerge.Output, error) {
	var stdout, stderr bytes.Buffer
	git := exec.Command("git", command.Args...)
	git.Env, git.Dir, git.Stdin, git.Stdout, git.Stderr = command.Env, command.Dir, command.Stdin, &stdout, &stderr
	if err := git.Run(); git.ProcessState == nil {
		return gitmerge.Output{}, err
	}
	return gitmerge.Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), Status: git.ProcessState.ExitCode()}, nil
}
