package clone

import (
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
)

// Snapshot tells the changes that were staged at one moment from later ones.
// The zero value has none.
type Snapshot struct {
	versions map[string]stamp
	// open are the files that a process inside was writing.
	open map[string]bool
}

// Leftovers is a Snapshot that covers the changes outside the project too.
type Leftovers = Snapshot

// Snapshot notes what is staged in the project now.
func (c *Clone) Snapshot() (Snapshot, error) { return c.snapshotOf(c.sync(whole)) }

// Leftovers notes all that is staged now.
func (c *Clone) Leftovers() (Leftovers, error) { return c.snapshotOf(c.syncAll()) }

func (c *Clone) snapshotOf(items []*item, err error) (Snapshot, error) {
	snapshot, open := Snapshot{versions: map[string]stamp{}, open: map[string]bool{}}, c.openFiles()
	for _, it := range filter(items, (*item).staged) {
		snapshot.versions[it.shown()], snapshot.open[it.shown()] = it.own, open[it.area][it.path]
	}
	return snapshot, err
}

// Growing returns a file that a process was writing, if there was one.
func (s Snapshot) Growing() (name string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(s.open)) {
		if s.open[name] {
			return name, true
		}
	}
	return "", false
}

// StagedSince reports whether an automatic apply could take a change that the
// snapshot lacks. The growth of a file that was being written then, and still is, does not count.
func (c *Clone) StagedSince(earlier Snapshot) (bool, error) {
	items, err := c.sync(whole)
	staging, open := newStaging(items), c.openFiles()
	for i, it := range staging.items {
		if staging.implied(i) || it.state == track.Conflict || it.denied || it.heldReason() != "" {
			continue
		}
		version, had := earlier.versions[it.shown()]
		grew := earlier.open[it.shown()] && open[it.area][it.path] && version.Inode == it.own.Inode
		if !had || !version.Same(it.own) && !grew {
			return true, err
		}
	}
	return false, err
}

// spares keeps an edited file outside the project, or tied to one, since that is the only copy of earlier work.
func (s Snapshot) spares(it *item) bool {
	earlier, had := s.versions[it.shown()]
	if !had && it.tie != nil && it.tie.isWorktree && it.area.outside == nil {
		_, had = s.versions[it.line()] // One new file would take all of git's record with it.
	}
	return had && (earlier.Same(it.own) || it.tie != nil || it.area.outside != nil)
}
