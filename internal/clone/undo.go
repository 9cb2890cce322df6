package clone

import (
	"errors"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// UndoOptions says what to undo.
type UndoOptions struct {
	timeline.Choice
	// Paths are absolute; none means all.
	Paths []string
	// Force goes ahead over later changes, and without what is not kept.
	Force bool
	// StagedOnly refuses to change a real file.
	StagedOnly bool
	// Denied are absolute paths that the caller may not change.
	Denied []string
}

// Undo reverses steps, as a step of its own that keeps whatever it displaces.
func (c *Clone) Undo(options UndoOptions) (Outcome, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		outcome, err := c.undoOnce(options)
		if errors.As(err, &journal.Locked{}) {
			return outcome, problem.New("%w", err).Hint("undo again once git has ended; if none is running, remove that file")
		}
		if attempt == attempts || outcome.Reversal != nil || !isWorthRetrying(err) {
			return outcome, err
		}
	}
}

func (c *Clone) undoOnce(options UndoOptions) (Outcome, error) {
	items, err := c.syncAll()
	if err == nil {
		err = c.recordItems(items, exact)
	}
	if err != nil {
		return Outcome{}, history.ExplainFailure("undone", err)
	}
	steps, err := timeline.Choose(c.history.Steps(), options.Choice)
	if len(steps) == 0 {
		return Outcome{}, err
	}
	view := c.viewOf(items)
	plan, err := c.history.Reverse(history.Request{Steps: steps, Paths: options.Paths, Force: options.Force, Denied: options.Denied}, view)
	if err == nil {
		defer plan.Close()
		err = c.refuse(plan, view, options)
	}
	if err != nil {
		return Outcome{}, history.ExplainFailure("undone", err)
	}
	edits := plan.Edits()
	c.retimeRestored(edits)
	c.beforeMoving(edits)
	own, err := plan.Record(edits, func(m *history.Move) (outgoing nofollow.Version) {
		if it := view.items[m.Full()]; it != nil && m.From.Base != nil && !m.From.Equal(m.To) {
			outgoing = it.ownVersion()
		}
		return outgoing
	})
	if err != nil {
		return Outcome{}, history.ExplainFailure("undone", err)
	}
	defer c.history.Prune(time.Now(), false)
	c.tellWhatStays(plan)
	outcome := Outcome{Step: &steps[0], Reversal: own, ChangedHome: slices.ContainsFunc(plan.Real, func(m *history.Move) bool { return m.Root == "" })}
	outcome.Staged = slices.ContainsFunc(plan.View, func(m *history.Move) bool { return m.To.Base != nil && !m.Object })
	if err := c.moveView(plan, view); err != nil {
		hint := "`parcaictl undo` finishes it"
		if problem.IsNoSpace(err) {
			hint = "free some space, and then " + hint
		}
		return outcome, problem.New("the undo was cut short in the sandbox: %w", err).Hint("%s", hint)
	}
	return outcome, nil
}

func (c *Clone) tellWhatStays(plan *history.Reversal) {
	if len(plan.Spared) > 0 {
		c.notify("", "a background job has kept writing %s, so that stays as it is", history.ListSome(plan.Spared))
	}
	switch step := plan.Steps[0]; {
	case len(plan.Real)+len(plan.View) == 0:
		c.notify("", "step %d had nothing left to undo", step.ID)
	case step.Kind == timeline.Checkpoint && step.HasRealFiles:
		c.notify("", "real files that were added since the checkpoint stay where they are")
	case step.Kind == timeline.Apply && c.followsParting(step):
		c.notify("`parcaictl undo` once more gives the sandbox its own checkout and files back", "the commits are staged again, but the sandbox is still on your checkout")
	case plan.Restaged && len(plan.Real) == 0 && step.Kind != timeline.Checkpoint && step.Kind != timeline.Undo:
		c.notify("`parcaictl apply` takes it out of your files too", "that work was applied since, so its reverse is only staged")
	}
}

// followsParting reports an apply that began by taking the sandbox back to the host's checkout.
func (c *Clone) followsParting(apply timeline.Step) bool {
	before, found := c.history.Find(apply.ID - 1)
	return found && before.Kind == timeline.Discard && before.Label == partingLabel
}

func (c *Clone) refuse(plan *history.Reversal, view *scannedView, options UndoOptions) error {
	if i := slices.IndexFunc(plan.Real, func(m *history.Move) bool { return m.Root != "" }); i >= 0 && options.StagedOnly {
		return problem.New("step %d changed the real %s, and only staged work can be undone from here", plan.Steps[0].ID, plan.Real[i].Shown(c.config.Project)).
			Hint("ask the user to run `parcaictl undo`")
	}
	for _, m := range slices.Concat(plan.Real, plan.View) {
		if err := plan.RefuseDenied(m.Place); err != nil {
			return err
		}
	}
	open := c.openFiles()
	for _, m := range plan.View {
		// Its connections would go on with the side files of the other version.
		if it := view.items[m.Full()]; it != nil && it.database != "" && open[it.area][it.database] && !m.From.Equal(m.To) {
			return problem.New("a process in the sandbox has %s open", it.line()).Hint("stop that, or run `parcaictl session stop`, and undo again")
		}
	}
	return c.refuseOpenFiles(plan)
}

// scannedView is the clone as a whole scan found it.
type scannedView struct {
	*Clone
	// items are by real path.
	items map[string]*item
	names map[*area]*nofollow.Speller
}

func (c *Clone) viewOf(items []*item) *scannedView {
	view := &scannedView{c, make(map[string]*item, len(items)), map[*area]*nofollow.Speller{}}
	for _, it := range items {
		view.items[history.Place{Root: it.area.path, Path: it.path}.Full()] = it
	}
	for _, a := range c.areas {
		view.names[a] = a.host.Speller()
	}
	return view
}

func (c *Clone) areaAt(root string) (*area, error) {
	for _, a := range c.areas {
		if a.path == root {
			return a, nil
		}
	}
	return nil, problem.New("the step has changes in %s, which the session no longer clones: %w", root, fs.ErrNotExist)
}

func (v *scannedView) Dir(root string) (*nofollow.Dir, error) {
	a, err := v.areaAt(root)
	if err != nil {
		return nil, err
	}
	return a.view, nil
}

func (v *scannedView) Look(place history.Place, known ...history.Version) (history.Version, error) {
	a, err := v.areaAt(place.Root)
	if err != nil || v.Denies(place) {
		return history.Version{}, err
	}
	it, file := v.items[place.Full()], nofollow.Version{Dir: a.host, Name: place.Path}
	switch {
	case it != nil && it.isWritten() && it.isRecorded():
		return it.version(), nil
	case it != nil:
		file = it.ownVersion()
	case a.outside != nil:
		file = a.own.Version(place.Path)
	default:
		if file.Stamp, err = v.names[a].Stat(place.Path); err != nil {
			return history.Version{}, err
		}
		file = a.masks.Shown(file)
	}
	now, err := v.history.Observe(file, known...)
	now.Masked = a.masks.Masks(place.Path)
	if it != nil && it.isOwnIndex() {
		now.Index = it.ownIndexDigest()
	} else if now.Index == "" {
		now.Index = history.IndexDigest(place, file)
	}
	if it != nil && it.isWritten() {
		now.Base = it.version().Base
	}
	return now, err
}

func (v *scannedView) Staged() iter.Seq2[history.Place, history.Version] {
	return func(yield func(history.Place, history.Version) bool) {
		for _, it := range v.items {
			if it.area.outside == nil && it.isWritten() && !yield(it.place(), history.Version{Stamp: it.own}) {
				return
			}
		}
	}
}

func (v *scannedView) Denies(place history.Place) bool {
	return place.Root == v.config.Project && v.areas[0].hidden.MayCover(place.Path)
}
