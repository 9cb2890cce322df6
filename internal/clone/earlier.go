package clone

import (
	"path"
	"slices"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// earlierCopy is a version that a checkpoint has saved.
type earlierCopy struct {
	dir  *nofollow.Dir
	blob string
}

// tops sums up a checkpoint's scope in a few paths.
func (c *Clone) tops(kept contents) []string {
	const few = 16
	tops := slices.Concat(kept.CloneScope, kept.RealScope)
	for _, name := range kept.HomeScope {
		tops = append(tops, path.Join(c.config.Home, name))
	}
	for tops = Outermost(tops); len(tops) > few; tops = Outermost(tops) {
		for i, name := range tops {
			tops[i] = path.Dir(name)
		}
	}
	return tops
}

// overlap takes a step without tops to hold anything.
func overlap(stepTops, tops []string) bool {
	return len(stepTops) == 0 || slices.ContainsFunc(stepTops, func(a string) bool {
		return slices.ContainsFunc(tops, func(b string) bool { return relpath.Holds(a, b) || relpath.Holds(b, a) })
	})
}

// copyCost is the work of copying, in small files.
func copyCost(files int, bytes int64) int64 { return int64(files) + bytes/(16<<10) }

// earlierCopies finds the sources in earlier checkpoints. It reads only those that
// may save more than the reading costs.
func (c *Clone) earlierCopies(sources []nofollow.Version, tops []string) (found map[stamp]earlierCopy, release func()) {
	// Reading this many entries of a step costs about as much as copying a small
	// file, and a step that holds less than this share of what is missing is passed over.
	const entriesPerCopy, leastShare, mostSteps = 16, 64, 32
	missing, cost := map[stamp]bool{}, int64(0)
	for _, source := range sources {
		if source.Stamp.HasContent() && !missing[source.Stamp] {
			missing[source.Stamp], cost = true, cost+copyCost(1, source.Stamp.Size)
		}
	}
	found = map[stamp]earlierCopy{}
	var opened []*nofollow.Dir
	budget := cost * entriesPerCopy
	for _, step := range c.timeline.Steps() {
		worthReading := int64(step.Count) <= min(budget, cost*entriesPerCopy) && copyCost(step.Count, step.Bytes) > cost/leastShare
		if step.Kind != timeline.Checkpoint || !worthReading || len(opened) == mostSteps || !overlap(step.Tops, tops) {
			continue
		}
		dir, kept, err := c.openStep(step.ID)
		if err != nil {
			continue
		}
		opened, budget = append(opened, dir), budget-int64(step.Count)
		take := func(version stamp, blob string) {
			if missing[version] {
				delete(missing, version)
				found[version], cost = earlierCopy{dir, blob}, cost-copyCost(1, version.Size)
			}
		}
		for _, change := range kept.Changes {
			take(change.Own, change.Blob)
		}
		for _, file := range kept.Files {
			take(file.Stamp, file.Blob)
		}
	}
	return found, func() {
		for _, dir := range opened {
			dir.Close()
		}
	}
}
