package clone

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
)

// Checkpoint saves a point that Undo returns to. No path of the scope need exist, and the real ones lead through no link.
func (c *Clone) Checkpoint(scope history.Scope, label string) (Outcome, error) {
	entry := history.Entry{Step: timeline.Step{Kind: timeline.Checkpoint, Label: c.concealLabel(label)}}
	guard, err := c.saveScope(scope, label)
	if err != nil {
		return Outcome{}, err
	}
	defer c.history.Drop(guard)
	entry.Scope, entry.Real = guard.Scope, guard.Files
	if err := c.saveView(scope.Clone, &entry.Contents); err != nil {
		return Outcome{}, history.ExplainFailure("saved", err)
	}
	step, err := c.append(&entry)
	if err != nil {
		return Outcome{}, history.ExplainFailure("saved", err)
	}
	c.history.Prune(time.Now(), false)
	return Outcome{Step: step}, nil
}

// saveView lists what is staged at some paths. The history has most of its content already.
func (c *Clone) saveView(paths []string, into *history.Contents) error {
	items, err := c.rebased(false, func() ([]*item, error) { return c.sync(whole) })
	if err == nil {
		err = c.recordItems(items, exact)
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	picked, err := c.pick(paths, true)
	if err != nil {
		return err
	}
	for a, names := range picked {
		for name := range names {
			into.Scope.Clone = append(into.Scope.Clone, filepath.Join(a.path, name))
		}
	}
	chosen := withHeadFiles(items, filter(newStaging(items).chooseToDiscard(picked.has), (*item).isWritten))
	into.View = make([]history.Change, len(chosen))
	var copies []*history.Copy
	for i, it := range chosen {
		into.View[i] = history.Change{Place: it.place(), Before: it.version()}
		if !into.View[i].Before.IsKept() {
			copies = append(copies, &history.Copy{From: it.ownVersion(), Into: &into.View[i].Before})
		}
	}
	if err := c.history.Keep(copies, false); err != nil {
		return err
	}
	if i := slices.IndexFunc(copies, func(one *history.Copy) bool { return one.TooLarge }); i >= 0 {
		return problem.New("%s is too large for the history", copies[i].From.Name).Hint("name other paths, or " + history.RaiseBudget)
	}
	for i := range into.View {
		into.View[i].After = into.View[i].Before
	}
	return nil
}

// CheckpointScope is history.CheckpointScope.
func (c *Clone) CheckpointScope() []string { return c.history.CheckpointScope() }
