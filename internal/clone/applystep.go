package clone

import (
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// recordApply makes an entry's edits, which apply the chosen items of a whole scan, as a step. An automatic
// apply is one step with the command that it ends, so its undo stages nothing that the command made.
func (c *Clone) recordApply(items, chosen []*item, entry history.Entry, automatic bool) (step *timeline.Step, err error) {
	edits := entry.Edits
	entry.Outgoing = map[int]nofollow.Version{}
	if automatic {
		skip := make(map[*item]bool, len(chosen))
		for _, it := range chosen {
			skip[it] = true
		}
		entry.Step = c.cause()
		var done func(*history.Entry, error)
		_, done, err = c.gather(items, atEnd, skip, &entry.Contents)
		defer func() { done(&entry, err) }()
		if err != nil {
			return nil, err
		}
	}
	entry.Step.Kind, entry.Step.Automatic, entry.Step.Count = timeline.Apply, automatic, countListed(chosen)
	entry.Real = append(make([]history.Change, len(chosen)), entry.Real...)
	var copies []*history.Copy
	versions := make([]history.Version, len(chosen))
	for i, it := range chosen {
		versions[i] = it.version()
		copies = append(copies, it.describeApply(&entry.Real[i], versions[i], edits[i])...)
		if !versions[i].IsKept() && edits[i].Source.Dir != it.area.own {
			copies = append(copies, &history.Copy{From: it.ownVersion(), Into: &versions[i], Need: history.Identity}) // The host gets other bytes.
		}
	}
	if err := c.history.Keep(copies, false); err != nil {
		return nil, err
	}
	for i, it := range chosen {
		staged := versions[i]
		if it.offer != nil {
			if err := c.describeOffer(&entry, it, staged, entry.Real[i]); err != nil {
				return nil, err
			}
			continue
		}
		if !staged.IsKept() && edits[i].Source.Dir == it.area.own {
			staged.Blob = entry.Real[i].After.Blob
		}
		change := history.Change{Place: entry.Real[i].Place, Before: staged, After: staged.On(nil)}
		if last := it.area.head.Get(it.area.path, it.path); automatic && last != nil {
			change.Before = *last
		} else if automatic || it.isDatabaseIndex() {
			continue
		}
		entry.View = append(entry.View, change)
	}
	return c.append(&entry)
}

// describeApply fills in the real change that an edit makes, and returns the content that the history lacks for it.
func (it *item) describeApply(change *history.Change, staged history.Version, edit journal.Edit) (copies []*history.Copy) {
	*change = history.Change{Place: it.place(), Before: history.Version{Stamp: it.host}, After: history.Version{Stamp: edit.After, Index: staged.Index}}
	if change.Object {
		return nil // Its name stands for its content.
	}
	host := nofollow.Version{Dir: it.area.host, Name: it.path, Stamp: it.host}
	change.Before.Index = history.IndexDigest(change.Place, host)
	if base := staged.Base; base.Blob.File != "" && !base.Masked && !it.entry.HostChanged(it.host) && it.database == "" {
		change.Before.Blob = base.Blob
	} else if it.area.outside == nil {
		copies = append(copies, &history.Copy{From: host, Into: &change.Before, Need: needOf(change.Place, history.Spare)})
	}
	if edit.Source.Dir == it.area.own && staged.Blob.File != "" {
		change.After.Blob = staged.Blob
		return copies
	}
	return append(copies, &history.Copy{From: edit.Source, Into: &change.After, Need: history.Identity})
}
