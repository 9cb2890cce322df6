package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// twins groups the staged items that are, or lie below, spellings of one path. A
// rename that changes only letter case is such a deletion and addition, and half
// of it would lose the file or find its place taken.
func (s staging) twins() (groups [][]int) {
	if !relpath.Folding {
		return nil
	}
	spellings := map[string]int{}
	for _, it := range s.items {
		spellings[relpath.Key(it.shown())]++
	}
	byTop := map[string][]int{}
	for i, it := range s.items {
		key, top := relpath.Key(it.shown()), ""
		for _, name := range slices.AppendSeq([]string{key}, relpath.Above(key)) {
			if spellings[name] > 1 {
				top = name
			}
		}
		if top != "" {
			byTop[top] = append(byTop[top], i)
		}
	}
	for _, group := range byTop {
		groups = append(groups, group)
	}
	return groups
}

// shareAmongTwins gives the first value in each group of twins, and in each database, that is not zero to the members that have none.
func shareAmongTwins[T comparable](s staging, values []T) {
	var zero T
	for _, group := range append(s.twins(), s.databases()...) {
		first := slices.IndexFunc(group, func(i int) bool { return values[i] != zero })
		for _, i := range group {
			if first >= 0 && values[i] == zero {
				values[i] = values[group[first]]
			}
		}
	}
}
