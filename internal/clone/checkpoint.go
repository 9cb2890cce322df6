package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// CheckpointOptions says what to save. Each list may be empty, and no path need exist.
type CheckpointOptions struct {
	// Clone is absolute paths in the project.
	Clone []string
	// Home is paths relative to the private home.
	Home []string
	// Real is host paths whose folders have no links.
	Real  []string
	Label string
	// Automatic marks the checkpoint before a destructive command.
	Automatic bool
}

// Checkpoint saves a point that Undo returns to.
func (c *Clone) Checkpoint(options CheckpointOptions) (Outcome, error) {
	kept := history.Scope(options.Clone, options.Home, options.Real)
	var sources []nofollow.Version
	if len(kept.CloneScope) > 0 {
		items, picked, err := c.findWithin(kept.CloneScope)
		if err != nil {
			return Outcome{}, err
		}
		for i, it := range withHeadFiles(items, newStaging(items).chooseToSave(picked.has)) {
			kept.Changes, sources = append(kept.Changes, keptChangeOf(it, i)), append(sources, it.ownVersion())
		}
	}
	step := timeline.Step{Kind: timeline.Checkpoint, Label: c.concealLabel(options.Label), Automatic: options.Automatic, HasRealFiles: len(options.Real) > 0}
	recorded, err := c.history.Checkpoint(step, kept, sources)
	return Outcome{Step: recorded}, err
}

// DropIfUnchanged removes an automatic checkpoint if nothing has changed in its scope,
// so that undo does not stop there. While a process lives, which may be the command's
// and still at work, it removes only one that keeps nothing.
func (c *Clone) DropIfUnchanged(step uint64) (dropped bool, err error) {
	if found, _ := c.history.Find(step); found.Count > 0 && c.config.Sandboxes.Busy() {
		return false, nil
	}
	return c.DropUnused(step)
}

// DropUnused is DropIfUnchanged for a command that has no process.
func (c *Clone) DropUnused(step uint64) (dropped bool, err error) {
	found, ok := c.history.Find(step)
	if !ok || found.Kind != timeline.Checkpoint || !found.Automatic {
		return false, nil
	}
	kept, err := c.history.Read(step)
	if err != nil {
		return false, err
	}
	if !c.history.FilesAreAsKept(kept) {
		return false, nil
	}
	if same, err := c.cloneIsAsKept(kept); err != nil || !same {
		return false, err
	}
	err = c.history.Remove(step)
	return err == nil, err
}

func (c *Clone) cloneIsAsKept(kept history.Contents) (bool, error) {
	if len(kept.CloneScope) == 0 {
		return true, nil
	}
	items, picked, err := c.findWithin(kept.CloneScope)
	if err != nil {
		return false, err
	}
	unseen := map[[2]string]stamp{}
	for _, change := range kept.Changes {
		unseen[[2]string{change.Root, change.Path}] = change.Own
	}
	for _, it := range items {
		key := [2]string{it.area.path, it.path}
		if own, found := unseen[key]; found && history.IsUntouched(it.own, own) {
			delete(unseen, key)
		} else if it.staged() && picked.has(it) {
			return false, nil
		}
	}
	return len(unseen) == 0, nil
}

// Covering returns the newest step if that is the user's own checkpoint, and has saved
// all that options would, just as it is now. Otherwise it returns 0.
func (c *Clone) Covering(options CheckpointOptions) uint64 {
	steps := c.history.Steps()
	if len(steps) == 0 || steps[0].Kind != timeline.Checkpoint || steps[0].Automatic {
		return 0
	}
	kept, err := c.history.Read(steps[0].ID)
	if err != nil {
		return 0
	}
	for _, scopes := range [][2][]string{{kept.CloneScope, options.Clone}, {kept.HomeScope, options.Home}, {kept.RealScope, options.Real}} {
		if !slices.Equal(relpath.Outermost(scopes[0]), relpath.Outermost(slices.Concat(scopes[0], scopes[1]))) {
			return 0
		}
	}
	if same, _ := c.cloneIsAsKept(kept); !same || !c.history.FilesAreAsKept(kept) {
		return 0
	}
	return steps[0].ID
}
