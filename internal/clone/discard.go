package clone

import (
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// DiscardOptions says what to discard.
type DiscardOptions struct {
	// Paths are absolute; none means all.
	Paths []string
	// Revision, if set, must still be that of the changes at Paths.
	Revision string
	// Hunks, if set, is the only parts of the one file at Paths that go. They count as Clone.Hunks does, from 1.
	Hunks []uint32
	// Spare is left staged where it has not changed since.
	Spare     Leftovers
	Automatic bool
	Label     string
}

// Discard makes the view follow the host again, and keeps what it drops as one step.
func (c *Clone) Discard(options DiscardOptions) (Outcome, error) {
	items, picked, err := c.findToChange("discarded", options.Paths, options.Revision, false)
	if err != nil {
		return Outcome{}, err
	}
	chosen := newStaging(items).chooseToDiscard(func(it *item) bool { return picked.has(it) && !options.Spare.spares(it) })
	if len(options.Hunks) > 0 {
		it, rest, err := c.withoutHunks(chosen, options.Hunks)
		if err != nil {
			return Outcome{}, err
		}
		if rest != nil {
			return c.discardPart(items, it, *rest)
		}
	}
	open := c.openFiles()
	for _, it := range items {
		// Not what a live process may still be using, such as its socket.
		inUse := it.area.live && !it.own.HasContent() || open[it.area][it.path]
		if it.state == track.Touched && picked.has(it) && !inUse && !it.removesFolder() {
			it.state = track.Behind
		}
	}
	step, err := c.discard(items, chosen, timeline.Step{Label: c.concealLabel(options.Label), Automatic: options.Automatic})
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
		// Where that fails, as on a full disk, links keep the files all the same.
		c.tellIfUnrecorded(c.recordItems(items, exact))
		step.Kind, step.Count = timeline.Discard, countListed(chosen)
		if recorded, err = c.recordDiscard(step, withHeadFiles(items, chosen)); err != nil {
			return nil, history.ExplainFailure("discarded", err)
		}
	}
	before := map[string]stamp{}
	for _, it := range chosen {
		if it.area == c.areas[0] && it.database == "" {
			before[it.path] = it.own
		}
	}
	defer c.retimeView(items, before)()
	for _, members := range wholeGitFolders(items, chosen) {
		for _, it := range members {
			it.gitStaged = false
			if it.state == track.Frozen && !gitdir.IsLock(it.path) {
				it.state = track.Behind
			}
		}
	}
	return recorded, c.follow(items, chosen)
}

func (c *Clone) recordDiscard(step timeline.Step, outgoing []*item) (*timeline.Step, error) {
	entry := history.Entry{Step: step, Outgoing: map[int]nofollow.Version{}}
	entry.View = make([]history.Change, len(outgoing))
	var copies []*history.Copy
	for i, it := range outgoing {
		change := history.Change{Place: it.place(), Before: it.version(), After: history.Version{Stamp: it.host}}
		if !it.entry.HostChanged(it.host) {
			change.After = change.Before.Base.Version
		}
		entry.View[i] = change
		if it.staged() {
			entry.Outgoing[i] = it.ownVersion()
		} else {
			copies = append(copies, &history.Copy{From: it.ownVersion(), Into: &entry.View[i].Before})
		}
	}
	if err := c.history.Keep(copies, false); err != nil {
		return nil, err
	}
	return c.append(&entry)
}

// withHeadFiles adds, to staged items, what the work in their git folders stands on,
// so that they come back on the commit that they were made on.
func withHeadFiles(items, staged []*item) []*item {
	all := slices.Clone(staged)
	for _, members := range wholeGitFolders(items, staged) {
		headFiles := members[0].area.headFiles(members[0].gitFolder)
		all = append(all, filter(members, func(it *item) bool { return !it.staged() && headFiles.Covers(it.path) && !slices.Contains(staged, it) })...)
	}
	return all
}

// checkoutDir is where a git folder keeps this checkout's HEAD and index.
func (a *area) checkoutDir(gitFolder string) string {
	if inside, ok := relpath.Within(path.Join(a.path, gitFolder), a.config.Git.GitDir); ok {
		return path.Join(gitFolder, inside)
	}
	return gitFolder
}

// headFiles is the files that the clone's work in a git folder stands on.
func (a *area) headFiles(gitFolder string) relpath.Set {
	checkout := a.checkoutDir(gitFolder)
	head := path.Join(checkout, "HEAD")
	set := relpath.Set{
		head: true, path.Join(checkout, "index"): true, path.Join(checkout, "reftable"): true,
		path.Join(gitFolder, "packed-refs"): true, path.Join(gitFolder, "reftable"): true,
	}
	heads := [][]byte{a.view.ReadSmall(head), a.host.ReadSmall(head)}
	if bases := a.openBases(); bases != nil {
		heads = append(heads, bases.ReadSmall(path.Join(basesOf(gitFolder), head)))
	}
	for _, content := range heads {
		if ref := gitfile.HeadRef(content); ref != "" {
			set[path.Join(gitFolder, ref)] = true
		}
	}
	return set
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

// follow makes the chosen items of a whole scan follow the host again.
func (c *Clone) follow(items, chosen []*item) error {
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
	c.noticeDropped(cutOff)
	for _, a := range c.areas {
		own := filter(items, func(it *item) bool { return it.area == a })
		if err := a.catchUp(own, true); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clone) noticeDropped(names []string) {
	if names != nil {
		c.notify("restart it", "a running process still writes to the dropped version of %s", history.ListSome(names))
	}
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
