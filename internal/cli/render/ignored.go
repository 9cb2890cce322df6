package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Folded sums up the changes that a review passes over, because git ignores them.
type Folded struct {
	Count int
	// byHost counts the changes in each path that the host's rules cover, and byItself those in each of a tool's new folders.
	byHost, byItself map[string]int
}

// Add reports whether the change is one of them.
func (f *Folded) Add(change *parcaiv1.Change) bool {
	top := string(change.GetFoldedInto())
	if top == "" {
		return false
	}
	if f.Count == 0 {
		f.byHost, f.byItself = map[string]int{}, map[string]int{}
	}
	f.Count++
	if change.GetIgnoresItself() {
		f.byItself[top]++
	} else {
		f.byHost[top]++
	}
	return true
}

// String returns "1,200 changes in node_modules/, dist/". Any command can make a folder that ignores itself, so each of those is named.
func (f *Folded) String() string {
	const mostNamed = 3
	largest := func(counts map[string]int) []string {
		tops := slices.Sorted(maps.Keys(counts))
		slices.SortStableFunc(tops, func(a, b string) int { return counts[b] - counts[a] })
		return each(tops, termsafe.Name)
	}
	var parts []string
	if tops := largest(f.byHost); len(tops) > mostNamed {
		parts = append(parts, strings.Join(tops[:mostNamed], ", ")+" and "+number(len(tops)-mostNamed)+" more")
	} else if len(tops) > 0 {
		parts = append(parts, strings.Join(tops, ", "))
	}
	if tops := largest(f.byItself); len(tops) > 1 {
		parts = append(parts, "the new "+strings.Join(tops, ", ")+", which ignore themselves")
	} else if len(tops) > 0 {
		parts = append(parts, "the new "+tops[0]+", which ignores itself")
	}
	return Count(f.Count, "change") + " in " + strings.Join(parts, ", and in ")
}
