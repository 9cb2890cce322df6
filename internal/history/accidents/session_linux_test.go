package accidents

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

const childVariable = "PARCAI_TEST_ACCIDENT"

func TestMain(m *testing.M) {
	executor.Main()
	if role := os.Getenv(childVariable); role != "" {
		map[string]func([]string){"killed": beKilled, "full": fillDisk}[role](os.Args[1:])
		os.Exit(0)
	}
	os.Exit(testkit.Unprivileged(m))
}

func child(role string, args ...string) *exec.Cmd {
	command := exec.Command(must(os.Executable()), args...)
	command.Env = append(os.Environ(), childVariable+"="+role)
	return command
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

// idle is sandboxes in which nothing runs.
type idle struct {
	*executor.Holder
	s *session
}

func (i idle) Mount(overlay plan.Overlay) (*os.File, error) {
	i.s.overlay = overlay
	return i.Holder.Mount(overlay)
}

func (idle) Busy() bool                       { return false }
func (idle) Watching() bool                   { return false }
func (idle) OpenFiles(string) map[string]bool { return nil }

// session drives a clone as the server does. Its "project", "home" and "view" have one level of files.
type session struct {
	*clone.Clone
	kind    clone.Kind
	holder  *executor.Holder
	overlay plan.Overlay
	// top has the project, and state the session.
	top, state string
}

func newSession(top, state string, kind clone.Kind) *session {
	s := &session{top: top, state: state, kind: kind}
	for _, folder := range []string{s.project(), s.home(), filepath.Join(top, "holder")} {
		check(os.MkdirAll(folder, 0o755))
	}
	return s
}

func (s *session) project() string { return filepath.Join(s.top, "project") }
func (s *session) home() string    { return filepath.Join(s.state, "home") }

func (s *session) timeline(name string) string { return filepath.Join(s.state, "timeline", name) }

func (s *session) config() clone.Config {
	return clone.Config{
		Dir: s.state, Project: s.project(), Home: s.home(), Shape: clone.Shape{Kind: s.kind},
		Sandboxes: idle{s.holder, s}, Changed: func() {}, Progress: func(string, int, int) error { return nil },
	}
}

func (s *session) start() {
	if s.kind == clone.Overlay {
		s.holder = must(executor.StartHolder(filepath.Join(s.top, "holder")))
	}
	s.Clone = must(clone.Open(s.config()))
	check(s.Refresh())
}

func (s *session) stop() {
	check(s.Settle(true))
	s.Close()
	if s.holder != nil {
		check(s.holder.Close())
	}
}

func (s *session) inView(work func(view string)) {
	check(s.Refresh())
	if s.kind == clone.Copy {
		work(clone.Path(s.config(), s.kind))
		return
	}
	root := must(s.holder.Mount(s.overlay))
	defer root.Close()
	work(fmt.Sprintf("/proc/self/fd/%d", root.Fd()))
}

// files maps names to content. To write, "" is a removal.
type files map[string]string

func (f files) writeTo(folder string) {
	for name, content := range f {
		if content == "" {
			check(os.Remove(filepath.Join(folder, name)))
		} else {
			check(os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
		}
	}
}

func list(folder string) (text string) {
	for _, entry := range must(os.ReadDir(folder)) {
		content, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		text += fmt.Sprintf(" %s=%.12s(%d)", entry.Name(), content, len(content))
	}
	return text
}

type state struct{ view, host, home string }

func (s *session) look() (now state) {
	s.inView(func(view string) { now = state{list(view), list(s.project()), list(s.home())} })
	return now
}

// begin does a command's work, and leaves it running.
func (s *session) begin(guard *history.Guard, written files) *history.Activity {
	check(s.Refresh())
	activity := &history.Activity{Label: "a command", Guard: guard}
	s.Enter(activity)
	s.inView(written.writeTo)
	return activity
}

func (s *session) end(activity *history.Activity) {
	s.End(activity, false)
	if s.Leave() {
		s.Record()
	}
}

func (s *session) command(written files) { s.end(s.begin(nil, written)) }

func (s *session) undo(choice timeline.Choice) (bool, error) {
	outcome, err := s.Undo(clone.UndoOptions{Choice: choice})
	return outcome.Step != nil, err
}

func (s *session) said() (text string) {
	for _, notice := range s.TakeNotices() {
		text += notice.Message + "\n"
	}
	return text
}

// stored lists the history's files.
func (s *session) stored() (names []string) {
	check(fs.WalkDir(os.DirFS(s.timeline("")), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

// long is content that does not pass through memory.
func long(word string) string { return strings.Repeat(word, 300<<10/len(word)) }

// many is enough files to be stored in a pack.
func many(content string) files {
	written := files{}
	for i := range 70 {
		written[fmt.Sprint("n", i)] = fmt.Sprint(content, i)
	}
	return written
}

// prepare leaves one step, and returns the states before and after it.
func (s *session) prepare() (first, second state) {
	files{"edited": "host", "deleted": "host", "untouched": "host"}.writeTo(s.project())
	files{"notes": "private"}.writeTo(s.home())
	s.start()
	first = s.look()
	s.command(files{"draft": "hours", "big": long("first")})
	return first, s.look()
}

// work overwrites and removes both the host's files and staged ones.
var work = files{"edited": "changed", "deleted": "", "draft": "", "big": long("second"), "added": "new"}
