package clone

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// TestAgainstSnapshots runs longer with -rapid.checks=N -rapid.seed=N. Its host does no work of its own, so every result is exact.
func TestAgainstSnapshots(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant) {
		rapid.Check(t, func(t *rapid.T) {
			f := &film{session: newSession(v), t: t, frames: map[uint64]*filmFrame{}, editor: editor{tail: "\n1\n2\n3\n"}, linear: true}
			defer f.remove()
			for range rapid.IntRange(0, 8).Draw(t, "first edits") {
				f.edit(t, f.project)
			}
			first := snapshots{readTree(f.project), readTree(f.project)}
			f.now = first
			f.start()
			t.Repeat(map[string]func(*rapid.T){
				"command": f.runCommand, "command again": f.runCommand, "command once more": f.runCommand, "yet another command": f.runCommand,
				"apply": f.applySome, "discard": f.discardSome, "checkpoint": f.saveSome, "restart": f.restart,
				"undo": f.undoWith(timeline.Choice{}), "redo": f.undoWith(timeline.Choice{Redo: true}), "undo a turn": f.undoWith(timeline.Choice{Turn: true}),
				"undo any": f.undoAny, "undo any again": f.undoAny,
			})
			for more := true; more && f.linear; {
				more = f.undo(UndoOptions{})
			}
			if f.checkStatus(); f.linear {
				f.expect(first)
			}
		})
	})
}

// snapshots is both sides at one moment. Its trees are never changed.
type snapshots struct{ view, host tree }

func (s snapshots) equal(other snapshots) bool {
	return len(differing(s.view, other.view))+len(differing(s.host, other.host)) == 0
}

func (s snapshots) model() model {
	return model{maps.Clone(s.view), maps.Clone(s.host), maps.Clone(s.host), relpath.Set{}}
}

// filmFrame is a step as the model knows it.
type filmFrame struct {
	before, after snapshots
	// scope is a checkpoint's path.
	scope string
	// open says that one of the snapshots may have conflicts, which they do not show.
	open bool
}

// film is a real clone beside the snapshots of its past.
type film struct {
	*session
	editor
	t      *rapid.T
	now    snapshots
	frames map[uint64]*filmFrame
	last   uint64
	turn   int
	// linear says that each undo so far has gone back to an earlier snapshot.
	linear bool
}

func (f *film) read() (s snapshots) {
	f.command(func(root string) { s.view = readTree(root) })
	s.host = readTree(f.project)
	return s
}

func (f *film) expect(want snapshots) {
	got := f.read()
	if !got.equal(want) {
		f.t.Fatalf("the view differs at %q and the host at %q\nview %q\nwant %q\nhost %q\nwant %q",
			differing(got.view, want.view), differing(got.host, want.host), got.view, want.view, got.host, want.host)
	}
	if steps := f.history.After(f.last); len(steps) > 0 {
		f.t.Fatalf("a command that only reads made a step of %q", f.PathsOf(steps[0], 100))
	}
}

func (f *film) checkStatus() {
	m := f.now.model()
	var listed []string
	for _, change := range must(f.Status(nil)).Changes {
		if listed = append(listed, change.Path); change.Conflict {
			f.t.Fatalf("%q is in conflict\nview %q\nhost %q", change.Path, m.view, m.host)
		}
	}
	if want := slices.DeleteFunc(m.staged(), m.implied); !slices.Equal(listed, want) {
		f.t.Fatalf("status lists %q, want %q", listed, want)
	}
	f.expect(f.now)
}

// advance expects one step that leads to next, or none if that is no change and always is false.
func (f *film) advance(next snapshots, always bool) *filmFrame {
	frame, steps := &filmFrame{before: f.now, after: next}, f.history.After(f.last)
	if wanted := always || !next.equal(f.now); len(steps) > 1 || wanted != (len(steps) == 1) {
		f.t.Fatalf("steps %+v for %q in the view and %q on the host", steps, differing(f.now.view, next.view), differing(f.now.host, next.host))
	}
	f.now = next
	for _, step := range steps {
		f.t.Logf("  step %d", step.ID)
		f.last, f.frames[step.ID] = step.ID, frame
		f.checkRecord(step, frame)
	}
	return frame
}

func (f *film) checkRecord(step timeline.Step, frame *filmFrame) {
	contents, before, after := must(f.history.Read(step.ID)), frame.before, frame.after
	inView, onHost := f.checkChanges(step, contents.View, before.view, after.view), f.checkChanges(step, contents.Real, before.host, after.host)
	if want := differing(before.host, after.host); !slices.Equal(onHost, want) {
		f.t.Fatalf("step %d has %q on the host, want %q", step.ID, onHost, want)
	}
	want := differing(before.view, after.view)
	isCommand := step.Kind == timeline.Command || step.Kind == timeline.Background
	if isCommand && !slices.Equal(inView, want) || slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(inView, name) && !slices.Contains(onHost, name) }) {
		f.t.Fatalf("step %d has %q in the view, want %q", step.ID, inView, want)
	}
}

// checkChanges compares each recorded version with a snapshot, and returns the paths.
func (f *film) checkChanges(step timeline.Step, changes []history.Change, before, after tree) (names []string) {
	for _, change := range changes {
		names = append(names, change.Path)
		for i, version := range []history.Version{change.Before, change.After} {
			want := []tree{before, after}[i][change.Path]
			got := node{look: look{kind: map[nofollow.Type]byte{nofollow.File: 'f', nofollow.Folder: 'd', nofollow.Link: 'l'}[version.Stamp.Type], mode: fs.FileMode(version.Stamp.Permissions())}}
			var err error
			if version.Stamp.HasContent() {
				var text []byte
				text, err = f.history.Bytes(version, 1<<20)
				got.text = string(text)
			}
			if got.kind == 'l' {
				got.mode = want.mode
			}
			if err != nil || got.look != want.look {
				f.t.Fatalf("step %d has %q as version %d of %q, want %q: %v", step.ID, got, i, change.Path, want, err)
			}
		}
	}
	slices.SortFunc(names, relpath.Compare)
	return names
}

func (f *film) perhapsLook(t *rapid.T) {
	switch rapid.IntRange(0, 3).Draw(t, "look") {
	case 2:
		f.expect(f.now)
	case 3:
		f.checkStatus()
	}
}

func (f *film) runCommand(t *rapid.T) {
	next := f.now
	activity := f.begin(func(root string) {
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			f.edit(t, root)
		}
		// An edit that is taken back by hand.
		if name := drawPath(t, next.host); next.host[name].kind == 'f' && rapid.IntRange(0, 3).Draw(t, "retype") == 3 {
			retype(root, name, next.host[name])
		}
		next.view = readTree(root)
	})
	f.turn += rapid.IntRange(0, 2).Draw(t, "new turn") / 2
	activity.Turn = fmt.Sprint(f.turn)
	switch rapid.SampledFrom([]string{"staged", "staged", "staged", "staged", "applied", "applied", "crash"}).Draw(t, "end") {
	case "staged":
		f.finish(activity, nil)
	case "applied":
		f.finish(activity, f.applyAtEnd)
		next.host = next.view
	case "crash":
		f.crash()
		f.start()
		f.boxes.busy = false // No process has outlived it.
		f.Record()
		f.boxes.busy, activity = f.busy, nil
	}
	last := f.last
	if f.advance(next, false); activity != nil && max(activity.Step, last) != f.last {
		t.Fatalf("the command names step %d, want %d", activity.Step, f.last)
	}
	f.perhapsLook(t)
}

func (f *film) restart(t *rapid.T) {
	if rapid.Bool().Draw(t, "crash") {
		f.crash()
	} else {
		f.stop()
	}
	f.start()
	f.perhapsLook(t)
}

func (f *film) drawScope(t *rapid.T) string {
	return rapid.SampledFrom(append([]string{".", ".", "."}, pathsOf(f.now.view, f.now.host)...)).Draw(t, "path")
}

func (f *film) applySome(t *rapid.T) {
	name, m := f.drawScope(t), f.now.model()
	must(f.Apply(ApplyOptions{Paths: f.abs(name)}))
	m.apply(relpath.Set{name: true}, nil)
	f.advance(snapshots{m.view, m.host}, false)
	f.perhapsLook(t)
}

func (f *film) discardSome(t *rapid.T) {
	name, m := f.drawScope(t), f.now.model()
	must(f.Discard(DiscardOptions{Paths: f.abs(name)}))
	m.dropStaged(relpath.Set{name: true}.Covers)
	f.advance(snapshots{m.view, m.host}, false)
	f.perhapsLook(t)
}

func (f *film) saveSome(t *rapid.T) {
	name := f.drawScope(t)
	// A path inside a removed folder is saved with all of that folder.
	if slices.ContainsFunc(slices.Collect(relpath.Above(name)), f.now.model().removesFolder) {
		name = "."
	}
	must(f.Checkpoint(history.Scope{Clone: f.abs(name)}, ""))
	f.advance(f.now, true).scope = name
}

func (f *film) undoWith(choice timeline.Choice) func(*rapid.T) {
	return func(*rapid.T) { f.undo(UndoOptions{Choice: choice}) }
}

func (f *film) undoAny(t *rapid.T) {
	steps := slices.DeleteFunc(f.Steps(), func(step timeline.Step) bool { return !step.Stands() })
	if len(steps) == 0 {
		t.Skip()
	}
	options := undoOf(steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")].ID)
	frame := f.frames[options.Step]
	if names := slices.Concat(differing(frame.before.view, frame.after.view), differing(frame.before.host, frame.after.host)); len(names) > 0 && rapid.Bool().Draw(t, "one path") {
		options.Paths = f.abs(rapid.SampledFrom(names).Draw(t, "path"))
	}
	f.undo(options)
}

// undo reports whether there was a step to reverse.
func (f *film) undo(options UndoOptions) bool {
	steps := must(timeline.Choose(f.Steps(), options.Choice))
	scope := "."
	if options.Paths != nil {
		scope = strings.TrimPrefix(options.Paths[0], f.project+"/")
	}
	want := forecast{snapshots: f.now}
	for _, step := range steps {
		f.t.Logf("  reversing step %d of kind %d at %q", step.ID, step.Kind, scope)
		frame := f.frames[step.ID]
		f.linear = f.linear && scope == "." && options.Step == 0 && frame.scope == "" && want.equal(frame.after)
		want.reverse(frame, scope)
	}
	want.mend(f.now)
	outcome, err := f.Undo(options)
	switch {
	case err != nil && !isClash(err), (err != nil) != want.clash && !want.open:
		f.t.Fatalf("got %v, want a clash: %t\nview %q\nhost %q", err, want.clash, f.now.view, f.now.host)
	case err != nil:
		f.checkStatus()
		options.Force = true
		f.takeBack(must(f.Undo(options)))
	case want.open:
		f.takeBack(outcome)
	default:
		f.advance(want.snapshots, len(steps) > 0)
		f.perhapsLook(f.t)
	}
	return len(steps) > 0
}

// takeBack checks an undo whose result the model leaves open: its record is true, and its reverse is exact.
func (f *film) takeBack(outcome Outcome) {
	was := f.now
	f.linear = false
	f.advance(f.read(), true).open = true
	if rapid.Bool().Draw(f.t, "restart between") {
		f.crash()
		f.start()
	}
	must(f.Undo(undoOf(outcome.Reversal.ID)))
	f.advance(was, true).open = true
	f.checkStatus()
}
