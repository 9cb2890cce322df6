package clone

import (
	"path"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// recordBase starts the entry of a path that the clone is first seen to hold.
func (s *scanner) recordBase(it *item, parent frame) {
	s.dirty = true
	if s.layer.ShowsHost() && (!parent.hides || !parent.entry.Covers) {
		it.entry.Rebase(it.host, s.mayHaveMissed(it))
		it.entry.Notes().Unwatched = s.ownNews.Paths[it.path]&watch.Came == 0 && s.ownWatcher.Peek([]string{it.path}).Paths[it.path]&watch.Came == 0
		return
	}
	// The view never showed the host's version.
	it.entry.Rebase(stamp{}, false)
	it.entry.Synced, it.entry.Covers = !it.own.Exists(), true
}

// mayHaveMissed reports whether the host's version may be newer than the one that
// a command saw when it changed the path.
func (s *scanner) mayHaveMissed(it *item) bool {
	var above watch.Event
	if len(s.report.Paths) > 0 {
		for folder := range relpath.Above(it.path) {
			above |= s.report.Paths[folder]
		}
	}
	own := s.report.Paths[it.path]
	if !it.host.Exists() {
		return (own|above)&watch.Gone != 0 || s.report.Incomplete && s.own.WasCopiedUp(it.path) && s.folderChanged(it.path, false)
	}
	if own != 0 || above&watch.Came != 0 {
		return true
	}
	if it.host.IsFolder() && !s.report.Incomplete {
		return false
	}
	// The clock that stamps files lags, so only the watcher knows of a change just after the scan began.
	if it.host.ChangeTime > s.suspectAfter-int64(clockTick) && s.hostWatcher.Peek([]string{it.path}).Paths[it.path] != 0 {
		return true
	}
	return it.host.ChangeTime > s.suspectAfter || s.report.Incomplete && s.folderChanged(it.path, true)
}

// folderChanged reports whether a host folder above the path has changed lately.
// A folder that was moved has a later change time than modification time.
func (s *scanner) folderChanged(name string, movedOnly bool) bool {
	for name != "." {
		name = path.Dir(name)
		folder, _ := s.host.Stat(name)
		if !folder.Exists() {
			continue
		}
		recent := folder.ChangeTime > s.suspectAfter
		if !movedOnly || recent && folder.ChangeTime != folder.ModTime && name != "." {
			return recent
		}
	}
	return false
}

// judge gives a path's state, and records it when both sides turn out equal.
func (s *scanner) judge(it *item) track.State {
	if it.own.Exists() && !it.own.IsFolder() && !it.own.HasContent() {
		return track.Touched
	}
	if base := it.entry.Base; s.ledger.Moving && it.host.Like(base) && it.host.Inode == base.Inode {
		it.entry.Base = it.host
	}
	s.forgiveIndexRefresh(it)
	cloneChanged, hostChanged := it.entry.CloneChanged(it.own), it.entry.HostChanged(it.host)
	if cloneChanged && s.sameContent(it) {
		s.dirty = true
		if it.own.Type == nofollow.File && s.open()[it.path] {
			// A write through a mapping need not move the stamp.
			earlier := it.entry.Own
			it.entry.Rebase(it.host, false)
			it.entry.Own = earlier
			return track.Touched
		}
		earlier := *it.entry
		defer func() { it.entry.Pinned = earlier.Pinned }()
		sameTime := earlier.Own.Exists() && it.own.ModTime == earlier.Own.ModTime
		it.entry.MarkSynced(it.own, it.host)
		if it.own.Type == nofollow.File && it.own.ModTime != it.host.ModTime && !hostChanged && it.gitFolder == "" {
			it.entry.Touched, it.entry.Kept = earlier.Touched || !sameTime, earlier.Kept && sameTime
		}
		cloneChanged, hostChanged = false, false
		s.forgiveIndexRefresh(it)
	}
	return track.Decide(cloneChanged, hostChanged, it.entry.Touched)
}

func (s *scanner) sameContent(it *item) bool {
	if it.own.Type != it.host.Type {
		return false
	}
	if !it.own.HasContent() {
		return it.own.Permissions() == it.host.Permissions()
	}
	index := isIndex(it)
	if !index && (it.own.Size != it.hostVersion().Stamp.Size || it.own.Permissions() != it.host.Permissions()) {
		return false
	}
	pair := [2]stamp{it.own, it.host}
	if it.entry.Notes().Unequal != nil && *it.entry.Notes().Unequal == pair {
		return false
	}
	s.outwait(max(it.own.ChangeTime, it.host.ChangeTime))
	// What cannot be read, or is being written, counts as different.
	equal, _ := it.ownVersion().Equal(it.hostVersion())
	if !equal && index {
		digest := it.ownIndexDigest()
		equal = digest != "" && digest == s.hostIndexDigest(it)
	}
	if !equal {
		it.entry.Notes().Unequal = &pair
	}
	return equal
}
