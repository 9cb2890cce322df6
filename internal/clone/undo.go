package clone

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// UndoOptions says what to undo.
type UndoOptions struct {
	// Step is a step's id; zero means the newest that is not set aside.
	Step uint64
	// Force goes ahead over later host edits.
	Force bool
}

// Undo brings back what a step keeps, and takes the step off the timeline. Whatever
// that displaces is set aside as a step of its own.
func (c *Clone) Undo(options UndoOptions) (Outcome, error) {
	steps := c.history.Steps()
	i := slices.IndexFunc(steps, func(step timeline.Step) bool {
		return step.ID == options.Step || options.Step == 0 && step.Kind != timeline.SetAside
	})
	if i < 0 && options.Step != 0 {
		return Outcome{}, problem.New("there is no step %d", options.Step).Hint("`parcaictl undo --list` shows the steps")
	}
	if i < 0 {
		return Outcome{}, nil
	}
	defer c.history.Prune()
	if before, found := c.history.Find(steps[i].After); found {
		return c.undoBoth(steps[i], before, options.Force)
	}
	return c.undo(steps[i], options.Force)
}

// undoBoth reverses the apply or discard that ended a command, then the checkpoint
// that began it. If it is cut short between them, the next undo does the rest.
func (c *Clone) undoBoth(last, first timeline.Step, force bool) (Outcome, error) {
	trial := undoing{Clone: c}
	_, _, err := trial.prepare(first, force)
	trial.Restore.Close()
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := c.undo(last, force)
	if err != nil {
		return outcome, err
	}
	earlier, err := c.undo(first, force)
	if err != nil {
		return outcome, problem.New("step %d was undone, but as for the checkpoint before it, %w", last.ID, err).
			Hint("`parcaictl undo` tries that again")
	}
	outcome.Checkpoint = earlier.Step
	if outcome.SetAside == nil {
		outcome.SetAside = earlier.SetAside
	} else if earlier.SetAside != nil {
		c.notify("`parcaictl undo --list` shows it", "what the command left outside the project is set aside as step %d", earlier.SetAside.ID)
	}
	return outcome, nil
}

func (c *Clone) undo(step timeline.Step, force bool) (Outcome, error) {
	u := undoing{Clone: c}
	var err error
	if u.items, err = c.syncAll(); err != nil {
		return Outcome{}, err
	}
	edits, overrides, err := u.prepare(step, force)
	defer u.Restore.Close()
	if err != nil {
		return Outcome{}, err
	}
	c.retimeRestored(edits)
	if step.HasRealFiles {
		c.notify("", "real files that were added since the checkpoint stay where they are")
	}
	outcome := Outcome{Step: &step}
	if step.Kind == timeline.Checkpoint {
		outcome.Checkpoint = &step
	}
	if step.Kind == timeline.Apply {
		hidden := slices.ContainsFunc(edits, func(edit journal.Edit) bool { return c.isHidden(edit.Root, edit.Path) })
		outcome.SetAside, err = u.unapply(edits, !step.Automatic && !overrides && !hidden)
	} else if outcome.SetAside, err = u.restore(edits); err == nil {
		err = c.history.Remove(step.ID)
	}
	if err != nil {
		return Outcome{}, err
	}
	// A whole scan also for a copy, to find where a restaged change equals the host.
	c.knownChange = nil
	if _, err := c.sync(tidy); err != nil {
		c.notify("", "that is undone, but the sandbox's view could not catch up: %v", err)
	}
	return outcome, nil
}

// prepare opens the step and plans its edits, or refuses. It changes nothing.
func (u *undoing) prepare(step timeline.Step, force bool) (edits []journal.Edit, overrides bool, err error) {
	if u.Restore, err = u.history.Restore(step); err != nil {
		return nil, false, err
	}
	if i := slices.IndexFunc(u.Kept.Changes, func(change history.Change) bool { return u.isHidden(change.Root, change.Path) }); i >= 0 {
		return nil, false, problem.New("nothing was undone: it would show %s, which is now denied", u.Kept.Changes[i].Path).
			Hint("run a command without that denial first")
	}
	u.Alike = u.areas[0].ledger.Alike
	u.IsObject = func(root, name string) bool {
		return slices.ContainsFunc(u.areas, func(a *area) bool { return a.path == root && a.git.IsObject(name) })
	}
	edits, overridden, err := u.Plan()
	if err != nil {
		return nil, false, history.ExplainFailure("undone", err)
	}
	if err := u.refuseOpenFiles(edits); err != nil {
		return nil, false, err
	}
	if len(overridden) > 0 && !force {
		return nil, false, problem.New("nothing was undone: the host has since changed %s", listSome(overridden)).
			Hint("`parcaictl undo --force` goes ahead, and sets those versions aside")
	}
	return edits, len(overridden) > 0, nil
}

func (c *Clone) isHidden(root, name string) bool {
	return root == c.config.Project && c.areas[0].hidden.MayCover(name)
}

func listSome(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// undoing is one undo at work.
type undoing struct {
	*Clone
	*history.Restore
	items []*item
}

func (u *undoing) asideStep() timeline.Step {
	return timeline.Step{Kind: timeline.SetAside, Label: fmt.Sprintf("by the undo of step %d", u.Step.ID)}
}

// unapply gives the host its earlier versions back. With restage the applied ones
// become staged changes again; otherwise they are set aside.
func (u *undoing) unapply(edits []journal.Edit, restage bool) (*timeline.Step, error) {
	if len(edits) == 0 {
		return nil, u.history.Remove(u.Step.ID)
	}
	step := u.asideStep()
	if restage {
		// Until they are staged they count as discarded. So if this is cut short, the
		// next undo finishes it, and does not reverse the step before.
		step.Kind = timeline.Discard
	}
	aside, err := u.record(step, edits, func(_ *nofollow.Dir, kept *history.Contents) error {
		contested := map[[2]string]bool{}
		for _, file := range u.Kept.Files {
			contested[[2]string{file.Root, file.Path}] = file.Contested
		}
		for _, file := range history.ReplacedBy(edits) {
			if !restage && u.isOutside(file.Root) {
				// The host may have edited it, so it must never be staged for commands to see.
				kept.Files = append(kept.Files, file)
				continue
			}
			kept.Changes = append(kept.Changes, history.Change{
				Root: file.Root, Path: file.Path, Own: file.Stamp, Base: file.Successor, Blob: file.Blob, Doubt: contested[[2]string{file.Root, file.Path}],
			})
		}
		return nil
	})
	if err != nil {
		return nil, history.ExplainFailure("undone", err)
	}
	// Before the bases are stamped: dropping the step's links to the host's files moves their change times.
	if err := u.history.Remove(u.Step.ID); err != nil || !restage {
		return aside, err
	}
	dir, kept, err := u.history.OpenStep(aside.ID)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	superseded, err := u.stageAgain(dir, kept.Changes, filter(u.items, (*item).staged))
	if err != nil {
		return nil, problem.New("the host has its files back, but the applied changes are not staged again until the next undo: %w", err)
	}
	if superseded {
		aside.Kind = timeline.SetAside
		return aside, u.history.Revise(*aside)
	}
	return nil, u.history.Remove(aside.ID)
}

// restore returns the clone and the files to what a step kept.
func (u *undoing) restore(edits []journal.Edit) (aside *timeline.Step, err error) {
	inTheWay, err := u.inTheWay()
	if err != nil {
		return nil, err
	}
	displaced := newStaging(u.items).chooseToDiscard(inTheWay)
	if len(displaced) > 0 || len(edits) > 0 {
		aside, err = u.record(u.asideStep(), edits, func(dir *nofollow.Dir, kept *history.Contents) error {
			kept.Files = history.ReplacedBy(edits)
			for i := range kept.Files {
				if kept.Files[i].Root == u.config.Home {
					kept.Files[i].Root = ""
				}
			}
			return keepOutgoing(dir, kept, u.items, displaced)
		})
		if err != nil {
			return nil, history.ExplainFailure("undone", err)
		}
	}
	defer u.retimeView(u.items, displaced, u.Kept.Changes)()
	if err := u.revert(u.items, displaced); err != nil {
		return nil, err
	}
	if superseded, err := u.stageAgain(u.Dir, u.Kept.Changes, nil); err != nil || !superseded {
		return aside, err
	}
	return aside, u.keepRealValues()
}

// inTheWay returns a test for the staged changes that must make room.
func (u *undoing) inTheWay() (func(*item) bool, error) {
	scope := picker{}
	if len(u.Kept.CloneScope) > 0 {
		var err error
		if scope, err = u.pick(u.Kept.CloneScope, true); err != nil {
			return nil, err
		}
	}
	kept, leaves, above := map[string]history.Change{}, relpath.Set{}, relpath.Set{}
	for _, change := range u.Kept.Changes {
		name := path.Join(change.Root, change.Path)
		kept[name] = change
		if !change.Own.IsFolder() {
			leaves[name] = true
		}
		if change.Own.Exists() {
			above.AddAbove(name)
		}
	}
	return func(it *item) bool {
		name := path.Join(it.area.path, it.path)
		if change, found := kept[name]; found {
			return !change.Own.Same(it.own)
		}
		return scope.has(it) || leaves.Covers(name) && it.own.Exists() || above[name] && !it.own.IsFolder()
	}, nil
}

// keepRealValues sets aside the files that a step kept before they were masked. The
// view gets only fakes of them, and the vault forgets what those stand for when it closes.
func (u *undoing) keepRealValues() error {
	var names []string
	aside, err := u.record(u.asideStep(), nil, func(dir *nofollow.Dir, kept *history.Contents) error {
		for _, change := range u.Kept.Changes {
			if a := u.areas[0]; change.Root != a.path || !a.needsMasking(change) {
				continue
			}
			blob, err := history.Blob(u.Dir, change.Blob)
			if err == nil {
				err = blob.LinkTo(dir, change.Blob)
			}
			if err != nil {
				return err
			}
			kept.Changes, names = append(kept.Changes, change), append(names, change.Path)
		}
		return nil
	})
	if err != nil {
		return problem.New("step %d stays, since the real values in it could not be set aside: %w", u.Step.ID, err)
	}
	u.notify(fmt.Sprintf("apply that now; once the session has stopped, `parcaictl undo %d` must come first", aside.ID),
		"%s came back with fakes, and only step %d has the real values", listSome(names), aside.ID)
	return nil
}
