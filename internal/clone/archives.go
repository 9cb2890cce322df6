package clone

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/outside"
)

// After `tar czf ../x.tgz notes && rm -r notes`, nothing shows that the archive holds the
// notes. So a deletion that git cannot restore waits for any work that was written outside
// the project along with it. That is only a guess, so neither is discarded with the other.

// likeliestArchive returns the largest of some files that no move explains and no apply has taken, or "".
func (c *Clone) likeliestArchive(sizes map[string]int64) string {
	for _, to := range c.around.Moves {
		delete(sizes, to)
	}
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
	if i := slices.IndexFunc(names, c.awaitsApply); i >= 0 {
		return names[i]
	}
	return ""
}

// tieArchives holds the removed trees that wait for an archive, among them those
// that a new one may hold. It reports whether the surroundings changed.
func (c *Clone) tieArchives(items []*item, removed [][]*item, newest string) (news bool) {
	if newest == "" && len(c.around.Archives) == 0 {
		return false
	}
	// What the deletion waits for may have been moved on or dropped, and then the host still lacks it.
	isGone := func(name string) bool { return !c.writtenOutside(name).HasContent() }
	waits := func(name string) bool { return name != "" && (isGone(name) || c.awaitsApply(name)) }
	restorable := func(*item) bool { return true }
	if newest != "" {
		restorable = c.restorableByGit(filter(items, (*item).staged))
	}
	// One that is applied or discarded stays known while an undo could make it wait again.
	next := map[string]string{}
	for top, archive := range c.around.Archives {
		if !isGone(archive) {
			next[top] = archive
		}
	}
	for _, tree := range removed {
		top := tree[0].path
		archive := c.around.Archives[top]
		if !c.awaitsApply(archive) && slices.ContainsFunc(tree, func(it *item) bool { return it.host.HasContent() && !restorable(it) }) {
			archive = newest
		}
		if !waits(archive) {
			continue
		}
		next[top] = archive
		shown, _ := filepath.Rel(c.config.Project, archive)
		waiting := &tie{reason: "may be kept only in " + shown + ", " + outside.Reason, awaited: archive}
		for _, it := range tree {
			it.tie, it.whole = waiting, top
		}
	}
	news = !maps.Equal(next, c.around.Archives)
	c.around.Archives = next
	return news
}

// stopForArchives keeps a deletion back when the file that it waits for cannot be applied.
func (s staging) stopForArchives(chosen []bool, stops []Left) {
	stopped := map[string]Left{}
	for i, it := range s.items {
		if it.area.outside != nil && stops[i].Reason != 0 {
			stopped[path.Join(it.area.path, it.path)] = stops[i]
		}
	}
	for i, it := range s.items {
		if chosen[i] && it.tie != nil {
			stops[i] = cmp.Or(stops[i], stopped[it.tie.awaited])
		}
	}
}
