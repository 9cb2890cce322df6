package clone

import (
	"cmp"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// Some changes make no sense apart. Each reason for that yields groups of staged items,
// and spread gives a group one fate: chosen together, and kept back together.

// spread gives the first value in each group that is not zero to the members that have none.
func spread[T comparable](values []T, groups [][]int) {
	for _, group := range groups {
		var first T
		for _, i := range group {
			first = cmp.Or(first, values[i])
		}
		for _, i := range group {
			values[i] = cmp.Or(values[i], first)
		}
	}
}

// groupBy returns the indexes of the items that share a key, unless that is zero.
func groupBy[K comparable](s staging, keyOf func(i int, it *item) K) [][]int {
	var none K
	members := map[K][]int{}
	for i, it := range s.items {
		if key := keyOf(i, it); key != none {
			members[key] = append(members[key], i)
		}
	}
	return slices.Collect(maps.Values(members))
}

type place struct {
	area *area
	path string
}

// gitFolders leaves out held files, which may wait for a long time.
func (s staging) gitFolders() [][]int {
	return groupBy(s, func(i int, it *item) place {
		if it.gitFolder == "" || it.heldReason() != "" || s.implied(i) {
			return place{}
		}
		return place{it.area, it.gitFolder}
	})
}

func (s staging) databases() [][]int {
	return groupBy(s, func(_ int, it *item) place {
		if it.gitFolder != "" || it.area.outside != nil {
			return place{}
		}
		return place{it.area, s.host.unitOf(it.area.host, cmp.Or(it.database, it.path))}
	})
}

func (s staging) ties() [][]int { return groupBy(s, func(_ int, it *item) *tie { return it.tie }) }

// spellings groups the items that are, or lie below, spellings of one path. A
// rename that changes only letter case is such a deletion and addition, and half
// of it would lose the file or find its place taken.
func (s staging) spellings() [][]int {
	if !relpath.Folding {
		return nil
	}
	counts := map[string]int{}
	for _, it := range s.items {
		counts[relpath.Key(it.shown())]++
	}
	return groupBy(s, func(_ int, it *item) (top string) {
		key := relpath.Key(it.shown())
		for _, name := range slices.AppendSeq([]string{key}, relpath.Above(key)) {
			if counts[name] > 1 {
				top = name
			}
		}
		return top
	})
}

// withCommits also wants the rest of each group of commits and their files that has a wanted member.
func (s staging) withCommits(wanted func(*item) bool, commits func() [][]int) func(*item) bool {
	if !slices.ContainsFunc(s.items, func(it *item) bool { return it.area.outside == nil && !wanted(it) }) {
		return wanted
	}
	chosen, set := make([]bool, len(s.items)), map[*item]bool{}
	for i, it := range s.items {
		chosen[i] = wanted(it)
	}
	spread(chosen, commits())
	for i, it := range s.items {
		set[it] = chosen[i]
	}
	return func(it *item) bool { return set[it] }
}

// stopCommits keeps commits and their files back together. What is held or denied may wait for a long time, and blocks nothing.
func (s staging) stopCommits(stops []Left, commits func() [][]int) {
	blocks := func(stop Left) bool { return stop.Reason == Conflict || stop.Reason == Busy }
	if !slices.ContainsFunc(stops, blocks) {
		return
	}
	for _, group := range commits() {
		at := slices.IndexFunc(group, func(i int) bool { return blocks(stops[i]) })
		if at < 0 {
			continue
		}
		stop := Left{Reason: stops[group[at]].Reason, Detail: "in one commit with " + s.items[group[at]].line()}
		if s.items[group[at]].gitFolder != "" {
			stop.Detail = "committed in " + s.items[group[at]].line()
		}
		for _, i := range group {
			if stops[i].Reason == 0 && s.items[i].gitFolder != "" {
				stops[i] = Left{Reason: stop.Reason, Detail: "its commits change " + s.items[group[at]].line()}
			}
			stops[i] = cmp.Or(stops[i], stop)
		}
	}
}
