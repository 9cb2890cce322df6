package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// A merge needs the content that both sides started from, which is gone from the host once that has
// changed. The history's head has it from a path's first step on. Until then the ledger's notes do.

// holdBases reads the bases of the files that running commands have edited, since the host may edit them before those end.
func (a *area) holdBases(items []*item) {
	const budget = 64 << 20
	for _, it := range items {
		if it.state != track.Changed || !it.isWorkingFile() || it.own.Type != nofollow.File || it.host.Type != nofollow.File {
			continue
		}
		notes := it.entry.Notes()
		if notes.Base != nil || it.recordedBase() != nil || a.heldBytes+it.host.Size > budget || it.place().Rebuildable {
			continue
		}
		if content, err := it.hostVersion().Bytes(merge.MaxSize); err == nil {
			notes.Base = content
			a.heldBytes += it.host.Size
			a.holders = append(a.holders, it)
		}
	}
}

// releaseBases drops the held bases that a step has taken in.
func (a *area) releaseBases() {
	a.holders = slices.DeleteFunc(a.holders, func(it *item) bool {
		if it.recordedBase() != nil {
			it.entry.Notes().Base = nil
		}
		return it.entry.Notes().Base == nil || !a.live
	})
	a.heldBytes = 0
}

// isWorkingFile leaves out what belongs to a git folder or a database, is denied, or lies outside the project.
func (it *item) isWorkingFile() bool {
	return it.gitFolder == "" && it.database == "" && !it.denied && it.area.outside == nil
}

// recordedBase returns the head's base, unless the view has come to stand on another since that was recorded.
func (it *item) recordedBase() *history.Base {
	last := it.area.head.Get(it.area.path, it.path)
	if last == nil || it.isWorkingFile() && !last.Base.Stamp.Like(it.entry.Base) {
		return nil
	}
	return last.Base
}

// canStandOn reports a recorded base that has no real values where commands now see fakes.
func (it *item) canStandOn(base *history.Base) bool {
	return base != nil && (base.Masked || !it.area.masks.Guards(it.path))
}

// baseContent returns what the item came from, as commands saw it.
func (it *item) baseContent() (content []byte, known bool) {
	if it.entry.Doubt || !it.isWorkingFile() || !it.entry.Base.HasContent() {
		return nil, false
	}
	if held := it.entry.Notes().Base; held != nil {
		return held, true
	}
	base := it.recordedBase()
	if !it.canStandOn(base) {
		return nil, false
	}
	content, err := it.area.history.Bytes(base.Version, merge.MaxSize)
	return content, err == nil
}

// baseSum returns the hash of the base's content, or "".
func (it *item) baseSum() string {
	if held := it.entry.Notes().Base; held != nil {
		return blob.Sum(held)
	}
	if base := it.recordedBase(); it.canStandOn(base) {
		return base.Blob.Sum
	}
	return ""
}

// baseCopy returns what keeps the base of an item that has none recorded, or nil.
func (it *item) baseCopy(place history.Place, into *history.Version) *history.Copy {
	const hashedSize = 64 << 20
	if held := it.entry.Notes().Base; held != nil {
		return history.CopyOf(held, into)
	}
	if it.entry.HostChanged(it.host) || place.Object {
		return nil
	}
	// A merge needs the base of a file that was edited. That of any other is there on the host.
	need := history.Spare
	switch {
	case it.own.Type != nofollow.File:
	case it.host.Size <= merge.MaxSize:
		need = history.OnlyCopy
	case it.host.Size <= hashedSize && it.isWorkingFile():
		need = history.Identity
	}
	return &history.Copy{From: it.hostVersion(), Into: into, Need: needOf(place, need), Optional: true}
}
