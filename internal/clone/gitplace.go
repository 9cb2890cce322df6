package clone

import (
	"errors"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// placement gives one path of the view a version, and the base that this stands on. No command is its cause.
type placement struct {
	path string
	// from is what the view has. With stays, that is the version already.
	from  stamp
	stays bool
	to    nofollow.Version
	// base is for the ledger, and baseContent has its bytes.
	base        stamp
	baseContent nofollow.Version
	// unchanged says that the version is the base's, and so is not staged.
	unchanged, pinned bool
}

// placeAll writes placements into the view and tells the ledger. It returns those that no command got in the way of.
func (a *area) placeAll(placements []placement) (done []placement, err error) {
	slices.SortFunc(placements, func(x, y placement) int { return relpath.Compare(x.path, y.path) })
	var writes []write
	for _, p := range placements {
		if !p.stays {
			own, _ := a.own.Stat(p.path)
			writes = append(writes, write{path: p.path, from: p.from, to: p.to.Stamp, source: p.to, yields: true, unowned: p.from.Exists() && !own.Exists()})
			a.indexes.noteCopy(p.to.Stamp)
		}
	}
	err = a.rewrite(writes)
	for _, p := range placements {
		if !p.stays {
			w := writes[0]
			writes = writes[1:]
			if !w.done {
				continue
			}
			p.from = w.result
			a.outwait(w.result.ChangeTime)
			a.markFoldersTakenOver(p.path)
		}
		e := a.ledger.Root.Ensure(p.path)
		e.Rebase(p.base, false)
		if p.unchanged {
			e.MarkSynced(p.from, p.base)
		}
		e.Pinned, a.dirty = p.pinned, true
		a.written.Add(p.path)
		done = append(done, p)
	}
	return done, err
}

// versionsOf keeps what was placed, and returns it as the history has it.
func (c *Clone) versionsOf(a *area, placed []placement) ([]history.Change, error) {
	changes := make([]history.Change, len(placed))
	var copies []*history.Copy
	for i, p := range placed {
		place, after := a.place(p.path, ""), &changes[i].After
		changes[i].Place, after.Stamp = place, p.from
		if p.unchanged {
			after.Stamp = p.base
			continue
		}
		own := nofollow.Version{Dir: a.own, Name: p.path, Stamp: p.from}
		after.Masked = a.masks.Masks(p.path)
		after.Base = &history.Base{Version: history.Version{Stamp: p.base, Masked: after.Masked}}
		if place.Unit != "" && path.Base(p.path) == "index" {
			after.Index, after.Base.Index = gitfile.IndexDigest(p.to, a.own, a.host), gitfile.IndexDigest(p.baseContent, a.host)
		}
		copies = append(copies, &history.Copy{From: own, Into: after}, &history.Copy{From: p.baseContent, Into: &after.Base.Version, Optional: true})
	}
	return changes, c.history.Keep(copies, false)
}

// placeQuietly is placeAll for the head too, so that no step gets the placements.
func (c *Clone) placeQuietly(a *area, placements []placement) error {
	if len(placements) == 0 {
		return nil
	}
	c.knownChange = nil
	placed, err := a.placeAll(placements)
	changes, errKeep := c.versionsOf(a, placed)
	for _, change := range changes {
		a.head.Set(a.path, change.Path, change.After)
	}
	a.saveLedger(true)
	return errors.Join(err, errKeep, c.history.SaveHead())
}
