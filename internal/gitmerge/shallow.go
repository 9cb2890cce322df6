package gitmerge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// readShallow lists in order the commits at which a side's history is cut off.
func (r *repo) readShallow(side int) ([]string, error) {
	text, err := gitfile.ReadFile(r.sides[side].dir, path.Join(r.name, "shallow"), 16<<20)
	ids := strings.Fields(string(text))
	if slices.ContainsFunc(ids, func(id string) bool { return len(gitfile.ParseID(id)) != r.format.IDSize() }) {
		err = fmt.Errorf("the list of shallow commits in %s is damaged", sideNames[side])
	}
	slices.Sort(ids)
	return ids, err
}

// mergeShallow cuts history only where it does end, so that the clone cannot hide the host's commits.
func (r *repo) mergeShallow() (err error) {
	var lists [3][]string
	for side := range lists {
		if lists[side], err = r.readShallow(side); err != nil {
			return err
		}
	}
	refused := false
	has := func(side int, id string) bool { _, found := slices.BinarySearch(lists[side], id); return found }
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists[clone], lists[host])))) {
		c := r.graph.commit(gitfile.ParseID(id))
		ends := c != nil && slices.ContainsFunc(c.Parents, func(parent gitfile.ObjectID) bool { return r.graph.commit(parent) == nil })
		if ends || has(host, id) && has(base, id) == has(clone, id) {
			r.shallow = append(r.shallow, id)
		} else if c != nil && len(c.Parents) > 0 && has(clone, id) && !has(base, id) {
			refused = true
		}
	}
	if refused {
		r.Changes = append(r.Changes, Change{GitDir: r.name, Text: HistoryCut, Outcome: hostStays})
	}
	return nil
}

// writeShallow reports whether the host's history is no longer cut where it was.
func (r *repo) writeShallow() (changed bool, err error) {
	dir, name := r.sides[host].dir, path.Join(r.name, "shallow")
	old, err := r.readShallow(host)
	switch {
	case err != nil || slices.Equal(old, r.shallow):
		return false, err
	case len(r.shallow) == 0:
		return true, gitfile.RemoveFiles(dir, name)
	}
	return true, gitfile.WriteFile(dir, name, []byte(lines(r.shallow)))
}
