package clone

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/plan"
)

// play is a session that a test steps through.
type play struct {
	*session
	t *testing.T
}

type scenario struct {
	name string
	// setUp is a script that runs in the project before the clone is made.
	setUp string
	steps func(play)
}

func playAll(t *testing.T, scenarios []scenario) {
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			eachVariant(t, sc.play)
		})
	}
}

func (sc scenario) play(t *testing.T, v variant) {
	p := play{newSession(v), t}
	defer p.remove()
	defer func() {
		if failure := recover(); failure != nil {
			t.Fatalf("%v\n%s", failure, debug.Stack())
		}
	}()
	p.host(sc.setUp)
	p.git = must(gitfile.Locate(p.project))
	p.start()
	sc.steps(p)
}

var environment = []string{
	"PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
}

func (p play) host(script string) string {
	p.t.Helper()
	return p.shell(p.project, script)
}

// inCopy runs a script at the copy's own path, where commands on macOS find it.
func (p play) inCopy(script string) (output string) {
	p.t.Helper()
	p.command(func(view string) { output = p.shell(view, script) })
	return output
}

func (p play) shell(dir, script string) string {
	p.t.Helper()
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir, command.Env = dir, environment
	output, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

// run runs a script in a real sandbox, and returns the words of its output.
func (p play) run(script string) string {
	p.t.Helper()
	if runtime.GOOS != "linux" {
		return p.inCopy(script)
	}
	return p.runAnd(script, nil)
}

// runAnd calls atEnd where `exec --apply` applies.
func (p play) runAnd(script string, atEnd func()) string {
	p.t.Helper()
	if p.boxes.Holder == nil {
		p.boxes.Holder = must(executor.StartHolder(filepath.Join(p.config.Dir, "holder")))
	}
	var output strings.Builder
	activity := p.begin(func(string) {
		box := must(p.boxes.Launch(plan.Plan{Mounts: append(systemMounts(), Mounts(p.config, p.Kind())...), NoNetwork: true}))
		defer box.Close(0)
		process := must(box.Start(executor.Command{Argv: []string{"/bin/sh", "-ec", script}, Env: environment, Dir: p.project, Umask: 0o022, Stdout: &output}))
		if exit := must(process.Wait()); exit != (executor.Exit{}) {
			p.t.Fatalf("%s: %v\n%s", script, exit, &output)
		}
	})
	p.finish(activity, atEnd)
	return strings.Join(strings.Fields(output.String()), " ")
}

func (p play) is(got, want string) {
	p.t.Helper()
	if got != want {
		p.t.Fatalf("got %q, want %q", got, want)
	}
}

func (p play) lists(want string) {
	p.t.Helper()
	p.is(p.listed(), want)
}

func (p play) refuses(err error, words string) {
	p.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		p.t.Fatalf("got %v, want an error with %q", err, words)
	}
}

// apply returns the paths that it left.
func (p play) apply(names ...string) string {
	var left []string
	for _, change := range must(p.Apply(ApplyOptions{Paths: p.abs(names...)})).Left {
		left = append(left, change.Path)
	}
	return strings.Join(left, " ")
}

func (p play) discard(names ...string) { must(p.Discard(DiscardOptions{Paths: p.abs(names...)})) }

func (p play) undo() { must(p.Undo(UndoOptions{})) }

func undoOf(step uint64) UndoOptions { return UndoOptions{Choice: timeline.Choice{Step: step}} }

func (p play) hide(names ...string) error {
	p.boxes.busy = false
	defer func() { p.boxes.busy = p.busy }()
	return p.Reshape(Shape{Kind: p.kind, Hidden: names}, func(string) error { return nil })
}

func systemMounts() (mounts []plan.Mount) {
	for _, name := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc"} {
		if text, err := os.Readlink(name); err == nil {
			mounts = append(mounts, plan.Mount{Kind: plan.Link, Target: name, Source: text})
		} else if _, err := os.Stat(name); err == nil {
			mounts = append(mounts, plan.Mount{Kind: plan.ReadOnly, Target: name, Source: name})
		}
	}
	return mounts
}
