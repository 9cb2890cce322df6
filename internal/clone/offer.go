package clone

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// An offer is what an apply gives the host in place of the clone's version: that with markers, some of its
// hunks, or a person's own resolution. It passes the same checks, and the same journal.
type offer struct {
	// draft is as commands would see it, and source what the host gets.
	draft
	source nofollow.Version
	then   sequel
	// losesSecrets says that it takes a real value out of a secret file.
	losesSecrets bool
}

// sequel is what becomes of the clone's version after an offer.
type sequel uint8

const (
	// follows: it is dropped.
	follows sequel = iota
	// restsOnIt: it stays staged, on the host's new version.
	restsOnIt
	// staysInConflict: it keeps its base, so that a clash that was not picked is still one.
	staysInConflict
)

// makeOffers gives the named items of a whole scan the offers that options ask for. It returns which
// items are to be applied, and what releases the offers, also after a failure.
func (c *Clone) makeOffers(items []*item, named func(*item) bool, options ApplyOptions) (wanted func(*item) bool, release func(), err error) {
	staged, host := filter(items, func(it *item) bool { return it.staged() && named(it) }), newHostFiles()
	release = func() {
		for _, it := range filter(staged, func(it *item) bool { return it.offer != nil }) {
			_ = it.area.scratch.Unlink(it.offer.source.Name)
		}
	}
	switch {
	case options.Picks != nil:
		wanted, err = c.offerPicks(staged, options, host)
		return wanted, release, err
	case options.Resolution != nil:
		return named, release, c.offerResolution(staged, options)
	case options.Markers:
		for _, it := range filter(staged, (*item).isFileInConflict) {
			if err := it.offerMarkers(host); err != nil {
				return nil, release, err
			}
		}
	}
	return named, release, nil
}

func (it *item) makeOffer(d draft, then sequel) (err error) {
	made, forHost := &offer{draft: d, then: then}, d
	if forHost.text, err = it.area.masks.UnmaskText(it.path, d.text); err != nil {
		return err
	}
	made.losesSecrets = it.area.masks.Loses(it.path, forHost.text)
	if made.source, err = it.storeDraft(forHost); err != nil {
		return err
	}
	it.offer, it.state, it.heldKnown = made, track.Changed, false
	return nil
}

// offered is the version that is judged for the host.
func (it *item) offered() nofollow.Version {
	if it.offer != nil {
		return it.offer.source
	}
	return it.ownVersion()
}

// lines returns the three versions of a file whose lines can be told apart, or why they cannot. A base that is not known is empty.
func (it *item) lines(host *hostFiles) (base, own, theirs draft, why string) {
	switch {
	case it.denied:
		return base, own, theirs, deniedDetail
	case !it.own.Exists():
		return base, own, theirs, "the clone has deleted it"
	case !it.host.Exists():
		return base, own, theirs, "the host has deleted it"
	case it.own.Type != nofollow.File || it.host.Type != nofollow.File:
		return base, own, theirs, "it is not a file on both sides"
	case !it.isWorkingFile() || host.unitOf(it.area.host, it.path) != it.path:
		return base, own, theirs, "it belongs to a database"
	case max(it.own.Size, it.host.Size) > merge.MaxSize:
		return base, own, theirs, "it is over 4 MiB"
	}
	own, theirs, ok := it.sideDrafts()
	switch {
	case !ok:
		why = "it cannot be read now"
	case !merge.IsText(own.text) || !merge.IsText(theirs.text):
		why = "it is binary"
	}
	base.mode = theirs.mode
	if text, known := it.baseContent(); known && it.entry.Base.Type == nofollow.File && merge.IsText(text) {
		base = draft{text, it.entry.Base.Permissions()}
	}
	return base, own, theirs, why
}

// inStyle returns both sides' edits of a file in conflict.
func inStyle(base, own, host draft, style merge.Style) (result draft) {
	result.text, _ = merge.Clashing(base.text, host.text, own.text, style, markerLabels)
	mode, clean := mergeModes(base.mode, own.mode, host.mode)
	result.mode = mode
	if !clean && style == merge.Theirs {
		result.mode = own.mode
	}
	return result
}

func (it *item) offerMarkers(host *hostFiles) error {
	base, own, theirs, why := it.lines(host)
	if why == "" && it.area.masks.Guards(it.path) {
		why = "a secret file could no longer be masked"
	}
	if _, clean := mergeModes(base.mode, own.mode, theirs.mode); why == "" && !clean {
		why = "both have changed its mode"
	}
	if why != "" {
		it.unmarkable = why
		return nil
	}
	return it.makeOffer(inStyle(base, own, theirs, merge.Markers), follows)
}

func (c *Clone) tellOfMarkers(applied []*item, options ApplyOptions) {
	var names []string
	for _, it := range applied {
		if options.Markers && it.offer != nil && bytes.Contains(it.offer.text, []byte("<<<<<<< "+markerLabels.Ours)) {
			names = append(names, it.shown())
		}
	}
	if names != nil {
		c.notify("edit the lines between them, or go back with `parcaictl undo`", "conflict markers are now in %s", history.ListSome(names))
	}
}

// explainUnmarked adds to each conflict that an apply left why it got no markers.
func explainUnmarked(items []*item, left []Left) {
	reasons := map[string]string{}
	for _, it := range filter(items, func(it *item) bool { return it.unmarkable != "" }) {
		reasons[it.line()] = it.unmarkable
	}
	for i, one := range left {
		if why := reasons[one.Path]; why != "" && one.Reason == Conflict {
			left[i].Detail += "; no markers, since " + why
		}
	}
}

func (c *Clone) offerResolution(staged []*item, options ApplyOptions) error {
	if len(staged) != 1 || !slices.Equal(options.Paths, []string{filepath.Join(staged[0].area.path, staged[0].path)}) {
		return problem.New("a resolution is for one staged file")
	}
	it := staged[0]
	base, own, host, why := it.lines(newHostFiles())
	if why == "" && c.conceals(base, own, host) {
		why = "it was shown with fakes for the secrets in it"
	}
	if why != "" {
		return problem.New("%s takes no resolution, since %s", it.shown(), why).Hint("`parcaictl apply --prefer clone|host` takes one side")
	}
	mode, _ := mergeModes(base.mode, own.mode, host.mode)
	return it.makeOffer(draft{options.Resolution, mode}, follows)
}

// conceals reports texts that are not shown as they are, because they hold a real value.
func (c *Clone) conceals(drafts ...draft) bool {
	masks := c.areas[0].masks
	return masks.IsOn() && slices.ContainsFunc(drafts, func(d draft) bool { return !bytes.Equal(masks.Conceal(d.text), d.text) })
}

// describeOffer adds to an apply's step what becomes of the staged version, after a real change that has the offer.
func (c *Clone) describeOffer(entry *history.Entry, it *item, staged history.Version, onHost history.Change) error {
	shown := history.Version{Stamp: onHost.After.Stamp, Blob: onHost.After.Blob, Masked: staged.Masked}
	if staged.Masked || !shown.IsKept() {
		if err := c.history.Keep([]*history.Copy{history.CopyOf(it.offer.text, &shown)}, false); err != nil {
			return err
		}
	}
	switch it.offer.then {
	case follows:
		entry.Outgoing[len(entry.View)] = it.ownVersion()
		entry.View = append(entry.View, history.Change{Place: onHost.Place, Before: staged, After: shown})
	case restsOnIt:
		entry.View = append(entry.View, history.Change{Place: onHost.Place, Before: staged, After: staged.On(&history.Base{Version: shown})})
	}
	return nil
}

// markOffered tells the ledger that the host has the item's offer.
func (it *item) markOffered(applied stamp) {
	it.area.written.Add(it.path)
	switch it.offer.then {
	case follows:
		it.markDiscarded()
	case restsOnIt:
		it.entry.Rebase(it.asApplied(applied), false)
		it.area.dirty = true
	}
}
