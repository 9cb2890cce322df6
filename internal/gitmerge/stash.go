package gitmerge

import (
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
)

// stashes returns each side's list, the oldest first.
func (r *repo) stashes() (lists [3][]gitfile.LogEntry, err error) {
	for side := range lists {
		top := r.own().all(side)[stash].ID
		if top == "" {
			continue
		}
		if lists[side], err = r.own().log(side, stash); err != nil {
			return lists, err
		}
		lists[side] = slices.DeleteFunc(lists[side], func(e gitfile.LogEntry) bool { return e.New == "" })
		if !slices.ContainsFunc(lists[side], func(e gitfile.LogEntry) bool { return e.New == top }) {
			lists[side] = append(lists[side], r.logEntry("", top, "stash"))
		}
	}
	return lists, nil
}

// without returns the stashes of a list that others lacks.
func without(list, others []gitfile.LogEntry) []gitfile.LogEntry {
	known := map[gitfile.ObjectID]bool{}
	for _, e := range others {
		known[e.New] = true
	}
	return slices.DeleteFunc(slices.Clone(list), func(e gitfile.LogEntry) bool { return known[e.New] })
}

// mergeStashes returns the host's list with what the clone added, and unless keepAll without what it dropped.
func mergeStashes(lists [3][]gitfile.LogEntry, keepAll bool) (merged []gitfile.LogEntry, changed bool) {
	merged = slices.Clone(lists[host])
	if !keepAll {
		merged = without(merged, without(lists[base], lists[clone]))
	}
	added := without(without(lists[clone], lists[base]), lists[host])
	changed = len(added) > 0 || len(merged) < len(lists[host])
	merged = append(merged, added...)
	var previous gitfile.ObjectID
	for i := range merged {
		merged[i].Old, previous = previous, merged[i].New
	}
	return merged, changed
}

// keepsStashes says that a stash which the clone has popped stays, since the files with its work do not land.
func (r *repo) keepsStashes() bool {
	return slices.ContainsFunc(r.checkouts, func(k *checkout) bool { return k.Apart != "" })
}

func (r *repo) stashUpdates() ([]gitfile.RefUpdate, error) {
	lists, err := r.stashes()
	merged, changed := mergeStashes(lists, r.keepsStashes())
	if !changed || err != nil {
		return nil, err
	}
	update := gitfile.RefUpdate{Name: stash, Log: merged, ReplaceLog: true}
	if len(merged) > 0 {
		update.Value.ID = merged[len(merged)-1].New
	}
	return []gitfile.RefUpdate{update}, nil
}
