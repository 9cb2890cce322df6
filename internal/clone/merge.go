package clone

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// A file that both sides have changed is merged in the view, and then stands on the host's new version. So commands
// see the host's edit, an apply only moves forward, and no step has the host's lines.

// A draft is a text file's content and permissions.
type draft struct {
	text []byte
	mode uint32
}

func (d draft) equal(other draft) bool {
	return d.mode == other.mode && bytes.Equal(d.text, other.text)
}

// mergeDrafts returns base with the changes of both sides.
func mergeDrafts(base, own, host draft) (merged draft, clean bool) {
	merged.mode, clean = mergeModes(base.mode, own.mode, host.mode)
	if clean {
		merged.text, clean = merge.Text(base.text, own.text, host.text)
	}
	return merged, clean
}

// mergeModes gives the host's where they clash.
func mergeModes(base, own, host uint32) (merged uint32, clean bool) {
	if host == base {
		return own, true
	}
	return host, own == base || own == host
}

// A rebase puts one staged file on the host's present version.
type rebase struct {
	it *item
	// base and own are what it has then. own has no text if only the base's stamp changes.
	base, own draft
	// rewrites says that own differs from what the view has.
	rewrites bool
	// head is what the history's head gets, if it has the path, and copies store its content.
	head   *history.Version
	copies []*history.Copy
}

// mergeConflicts rebases what it can, and reports whether the items are out of date for it.
func (s *scanner) mergeConflicts() (rescan bool, err error) {
	const atOnce = 32 // Their content is in memory.
	host := newHostFiles()
	for some := range slices.Chunk(filter(s.items, (*item).mayMerge), atOnce) {
		var rebases []*rebase
		for _, it := range some {
			if r := s.planRebase(it, host); r != nil {
				rebases = append(rebases, r)
			}
		}
		stale, err := s.rebaseAll(rebases)
		rescan = rescan || stale
		// On a full disk they stay conflicts, which loses nothing.
		if err != nil && !problem.IsNoSpace(err) {
			return rescan, err
		}
	}
	return rescan, nil
}

func (it *item) mayMerge() bool {
	e, tried := it.entry, it.entry.Notes().Unmerged
	return it.state == track.Conflict && it.isWorkingFile() && !e.Doubt && !e.Pinned && e.CloneChanged(it.own) && e.HostChanged(it.host) &&
		it.host.HasContent() && it.host.Type == e.Base.Type && (tried == nil || *tried != [2]stamp{it.own, it.host})
}

// planRebase returns nil for an item that stays in conflict, for good or for now.
func (s *scanner) planRebase(it *item, host *hostFiles) *rebase {
	sum := it.baseSum()
	if sum == "" || s.masks.IsBlank(it.path) {
		return nil
	}
	nofollow.Outwait(max(it.own.ChangeTime, it.host.ChangeTime))
	if s.open()[it.path] || host.writer(s.host, it.path, it.host) != "" {
		s.putOff.Add(it.path) // It may be half written.
		return nil
	}
	if base := it.entry.Base; it.host.Size == base.Size && it.host.Permissions() == base.Permissions() {
		if now, _ := blob.SumOf(it.hostVersion()); now == sum {
			return it.restamped()
		}
	}
	base, own, theirs, ok := it.drafts()
	r := &rebase{it: it, base: theirs}
	if ok && host.unitOf(s.host, it.path) == it.path {
		r.own, ok = mergeDrafts(base, own, theirs)
		r.rewrites = !r.own.equal(own)
	} else {
		ok = false
	}
	if !ok {
		it.entry.Notes().Unmerged = &[2]stamp{it.own, it.host}
		return nil
	}
	if !r.planHead(base) {
		it.awaitsStep = true
		s.putOff.Add(it.path)
		return nil
	}
	return r
}

// drafts reads the three versions of a file, if each is a regular one of no more than merge.MaxSize.
func (it *item) drafts() (base, own, host draft, ok bool) {
	base.mode = it.entry.Base.Permissions()
	own, host, ok = it.sideDrafts()
	if ok && it.entry.Base.Type == nofollow.File {
		base.text, ok = it.baseContent()
		return base, own, host, ok
	}
	return base, own, host, false
}

func (it *item) sideDrafts() (own, host draft, ok bool) {
	if it.own.Type != nofollow.File || it.host.Type != nofollow.File {
		return own, host, false
	}
	ownText, ownErr := it.ownVersion().Bytes(merge.MaxSize)
	hostText, hostErr := it.hostVersion().Bytes(merge.MaxSize)
	return draft{ownText, it.own.Permissions()}, draft{hostText, it.host.Permissions()}, ownErr == nil && hostErr == nil
}

// restamped is the rebase of an item whose base the host has written again, as `git stash pop` does.
func (it *item) restamped() *rebase {
	r := &rebase{it: it, base: draft{text: it.entry.Notes().Base}}
	if recorded := it.recordedBase(); recorded != nil {
		base := *recorded
		base.Stamp = it.host
		r.head = new(it.area.head.Get(it.area.path, it.path).On(&base))
	}
	return r
}

// planHead gives the host's edit to the last recorded version too, so that the next step has only what
// commands did. It fails if that version does not merge, which the next step mends.
func (r *rebase) planHead(base draft) bool {
	it, a := r.it, r.it.area
	last := a.head.Get(a.path, it.path)
	if last == nil {
		return true
	}
	merged, clean := r.own, it.recordedBase() != nil
	if clean && !it.isRecorded() {
		text, err := a.history.Bytes(*last, merge.MaxSize)
		merged, clean = mergeDrafts(base, draft{text, last.Stamp.Permissions()}, r.base)
		clean = clean && err == nil && last.Stamp.Type == nofollow.File
	}
	if !clean {
		return false
	}
	r.head = &history.Version{Stamp: stampOf(merged), Attributes: last.Attributes, Masked: last.Masked}
	r.head.Base = &history.Base{Version: history.Version{Stamp: it.host, Masked: last.Masked}}
	r.copies = []*history.Copy{history.CopyOf(merged.text, r.head), history.CopyOf(r.base.text, &r.head.Base.Version)}
	return true
}

// stampOf has the present time, so that a build sees the change.
func stampOf(d draft) stamp {
	return stamp{Type: nofollow.File, Mode: d.mode, Size: int64(len(d.text)), ModTime: time.Now().UnixNano()}
}

func (s *scanner) rebaseAll(rebases []*rebase) (rescan bool, err error) {
	var copies []*history.Copy
	for _, r := range rebases {
		copies = append(copies, r.copies...)
	}
	if err := s.history.Keep(copies, false); err != nil {
		return false, err
	}
	for _, r := range rebases {
		own, err := r.write()
		if errors.Is(err, nofollow.ErrChanged) {
			s.putOff.Add(r.it.path)
			continue
		} else if err != nil {
			return rescan, err
		}
		r.finish(own)
		// The folders around a deletion have its state, and a result that the host has is no change.
		rescan = rescan || own.Type != nofollow.File || r.own.text != nil && r.own.equal(r.base)
	}
	return rescan, nil
}

// write puts the merged version in the view. It fails with nofollow.ErrChanged if a command is in the way.
func (r *rebase) write() (own stamp, err error) {
	it, a := r.it, r.it.area
	if !r.rewrites {
		return it.own, nil
	}
	if own, err := r.overwrite(); !errors.Is(err, errReplace) {
		return own, err
	}
	source, err := it.storeDraft(r.own)
	if err != nil {
		return own, err
	}
	defer func() { _ = a.scratch.Unlink(source.Name) }()
	nofollow.Outwait(source.Stamp.ModTime)
	writes := []write{{path: it.path, from: it.own, to: source.Stamp, source: source, yields: true}}
	if err := a.rewrite(writes); err != nil || writes[0].done {
		return writes[0].result, err
	}
	return own, nofollow.ErrChanged
}

// storeDraft returns a file in scratch, with the attributes of the clone's version. The caller removes it.
func (it *item) storeDraft(d draft) (nofollow.Version, error) {
	scratch := it.area.scratch
	stored, err := scratch.Store(d.text, stampOf(d))
	if attributes := it.area.own.Attributes(it.path); err == nil && len(attributes) > 0 {
		_ = scratch.SetAttributes(stored.Name, attributes, d.mode) // An apply keeps the host's in any case.
		stored = scratch.Version(stored.Name)
	}
	return stored, err
}

// finish records that the view has own, on the host's version.
func (r *rebase) finish(own stamp) {
	it, a := r.it, r.it.area
	if r.head != nil {
		if it.isRecorded() {
			r.head.Stamp = own
		}
		a.head.Set(a.path, it.path, *r.head)
		a.rebased = true
	}
	merged := it.entry.Merged || r.own.text != nil
	it.entry.Rebase(it.host, false)
	it.entry.Merged, a.dirty = merged, true
	if r.head == nil {
		it.entry.Notes().Base = r.base.text
	}
	it.own, it.state, it.heldKnown = own, track.Changed, false
}

// saveRebases writes the head down, since no step would bring a merge back after a crash. A large one waits, as the ledger does.
func (a *area) saveRebases() {
	if a.rebased && !a.ledger.IsLarge() {
		a.rebased = a.history.SaveHead() != nil
	}
}
