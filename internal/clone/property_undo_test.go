package clone

import (
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// undoLast is exact where nothing has come between, and else checks that all other paths stay.
func (w *world) undoLast(t *rapid.T) {
	steps := slices.DeleteFunc(w.Steps(), func(step timeline.Step) bool { return !step.Stands() })
	if len(steps) == 0 {
		t.Skip()
	}
	options := UndoOptions{Force: rapid.Bool().Draw(t, "force")}
	if rapid.IntRange(0, 3).Draw(t, "named") == 3 {
		options.Step = steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")].ID
	}
	verify, open := w.losesNothing(), w.openPaths()
	outcome, err := w.Undo(options)
	w.expectOpen(open)
	if waits := len(open) > 0 && err != nil && strings.Contains(err.Error(), "open for writing"); err != nil && !waits && (options.Force || !isClash(err)) {
		t.Fatalf("undo: %v", err)
	}
	if outcome.Step == nil {
		w.expect(nil)
		return
	}
	t.Logf("  undid step %d of kind %d", outcome.Step.ID, outcome.Step.Kind)
	w.expect(w.predictUndo(*outcome.Step))
	verify()
}

func isClash(err error) bool { return err != nil && strings.Contains(err.Error(), "beyond merging") }

func (w *world) predictUndo(step timeline.Step) (free []string) {
	past, known := w.steps[step.ID]
	if !known {
		return []string{"."}
	}
	// What the host added to a deleted folder may have come into view with the folder, and then stays.
	if step.Kind == timeline.Discard && slices.ContainsFunc(past.paths, func(name string) bool {
		return !past.before.view[name].exists() && past.before.base[name] != past.before.host[name]
	}) {
		return past.paths
	}
	concerned := func(name string) bool { return related(name, past.paths) }
	for _, name := range pathsOf(w.view, w.host, past.after.view, past.after.host) {
		inScope := step.Kind == timeline.Checkpoint && relpath.Holds(past.paths[0], name)
		if concerned(name) && (w.host[name] != past.after.host[name] || w.view[name].look != past.after.view[name].look && !inScope) {
			return past.paths
		}
	}
	for _, name := range pathsOf(w.view, past.before.view, past.before.host, w.host) {
		if !slices.Contains(past.paths, name) && (step.Kind != timeline.Checkpoint || !relpath.Holds(past.paths[0], name)) {
			continue
		}
		w.host.set(name, past.before.host[name])
		w.view.set(name, past.before.view[name])
		w.base.set(name, past.before.base[name])
		w.doubtful[name] = past.before.doubtful[name]
	}
	return nil
}
