package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// DiscardOptions says what to discard.
type DiscardOptions struct {
	// Paths are absolute; none means all.
	Paths []string
	// Revision, if set, must still be that of the changes at Paths.
	Revision string
	// Spare is left staged where it has not changed since.
	Spare     Leftovers
	Automatic bool
	// After is the checkpoint made before the command. One undo reverses both.
	After uint64
	Label string
}

// Discard makes the view follow the host again, and keeps what it drops as one step.
func (c *Clone) Discard(options DiscardOptions) (Outcome, error) {
	items, picked, err := c.findToChange("discarded", options.Paths, options.Revision, false)
	if err != nil {
		return Outcome{}, err
	}
	chosen := newStaging(items).chooseToDiscard(func(it *item) bool { return picked.has(it) && !options.Spare.spares(it) })
	open := c.openFiles()
	for _, it := range items {
		// Not what a live process may still be using, such as its socket.
		inUse := it.area.live && !it.own.HasContent() || open[it.area][it.path]
		if it.state == track.Touched && picked.has(it) && !inUse && !it.removesFolder() {
			it.state = track.Behind
		}
	}
	step, err := c.discard(items, chosen, timeline.Step{Kind: timeline.Discard, Label: options.Label, Automatic: options.Automatic, After: options.After})
	if err != nil {
		return Outcome{}, err
	}
	for _, a := range c.inside() {
		if top, err := a.host.Stat("."); err == nil && picked[a]["."] {
			_ = a.view.Chmod(".", top.Mode|0o700) // The top folder's mode is never listed as a change.
		}
	}
	c.afterStep()
	return Outcome{Step: step}, nil
}

// discard keeps the chosen items of a whole scan as a step, and reverts them.
func (c *Clone) discard(items, chosen []*item, step timeline.Step) (recorded *timeline.Step, err error) {
	if len(chosen) > 0 {
		step.Count = countListed(chosen)
		recorded, err = c.record(step, nil, func(dir *nofollow.Dir, kept *history.Contents) error { return keepOutgoing(dir, kept, items, chosen) })
		if err != nil {
			return nil, history.ExplainFailure("discarded", err)
		}
	}
	defer c.retimeView(items, chosen, nil)()
	return recorded, c.revert(items, chosen)
}

// withHeadFiles adds, to staged items, what the work in their git folders stands on,
// so that bringing them back onto a newer commit is a conflict.
func withHeadFiles(items, staged []*item) []*item {
	all := slices.Clone(staged)
	for _, members := range wholeGitFolders(items, staged) {
		headFiles := members[0].area.headFiles(members[0].gitFolder)
		all = append(all, filter(members, func(it *item) bool { return it.state == track.InSync && headFiles.Covers(it.path) })...)
	}
	return all
}

// wholeGitFolders returns the members of each git folder that goes with the chosen items.
func wholeGitFolders(items, chosen []*item) [][]*item {
	going := map[*item]bool{}
	for _, it := range chosen {
		going[it] = it.gitStaged && it.heldReason() == "" && !it.own.IsFolder()
	}
	return slices.DeleteFunc(byGitFolder(items), func(members []*item) bool {
		return !slices.ContainsFunc(members, func(it *item) bool { return going[it] })
	})
}

// keepOutgoing saves items that are about to leave the view. A hard link does, and
// also catches what a process still writes to the file.
func keepOutgoing(dir *nofollow.Dir, kept *history.Contents, items, chosen []*item) error {
	for i, it := range withHeadFiles(items, chosen) {
		change := keptChangeOf(it, i)
		var err error
		if it.own.HasContent() && it.staged() {
			err = it.ownVersion().LinkTo(dir, change.Blob)
		} else if it.own.HasContent() {
			err = it.ownVersion().CopyTo(dir, change.Blob, it.own.Mode)
		}
		if err != nil {
			return err
		}
		kept.Changes = append(kept.Changes, change)
	}
	return nil
}

// revert makes the chosen items of a whole scan follow the host again.
func (c *Clone) revert(items, chosen []*item) error {
	for _, members := range wholeGitFolders(items, chosen) {
		for _, it := range members {
			it.gitStaged = false
			if it.state == track.Frozen && !gitdir.IsLock(it.path) {
				it.state = track.Behind
			}
		}
	}
	open := c.openFiles()
	var cutOff []string
	for _, it := range chosen {
		// A folder that stayed only for its sake can follow the host now.
		it.area.written.Add(it.path)
		it.concealHost()
		it.markDiscarded()
		it.state = track.Behind
		if open[it.area][it.path] {
			cutOff = append(cutOff, it.shown())
		}
	}
	if cutOff != nil {
		c.notify("restart it", "a running process still writes to the dropped version of %s", listSome(cutOff))
	}
	for _, a := range c.areas {
		own := filter(items, func(it *item) bool { return it.area == a })
		if _, err := a.catchUp(own, true, func() map[string]bool { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// markDiscarded makes sure that a file follows the host later, if the host keeps writing it
// and it cannot be copied now.
func (it *item) markDiscarded() {
	it.discarded = true
	if it.area.outside != nil || it.own.IsFolder() || it.host.IsFolder() {
		return
	}
	own := it.own
	// Keeping it has moved its change time.
	if now, _ := it.area.own.Stat(it.path); now.Like(own) && now.Inode == own.Inode {
		own = now
	}
	it.entry.MarkSynced(own, stamp{})
	it.entry.Doubt, it.area.dirty = true, true
	delete(it.area.databases, it.path)
}
