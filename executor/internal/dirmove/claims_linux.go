package dirmove

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// claims makes renames of folders wait for each other, but only within one tree.
type claims struct {
	mu   sync.Mutex
	held []*claim
}

type claim struct {
	paths []string
	// released is closed by the claim's owner.
	released chan struct{}
}

func overlap(a, b string) bool { return relpath.Holds(b, a) || relpath.Holds(a, b) }

func (c *claims) any() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.held) > 0
}

// take waits for each earlier claim at, above or below the paths.
func (c *claims) take(paths ...string) (release func()) {
	mine := &claim{paths: paths, released: make(chan struct{})}
	c.mu.Lock()
	earlier := slices.Clone(c.held)
	c.held = append(c.held, mine)
	c.mu.Unlock()
	for _, other := range earlier {
		for _, path := range paths {
			if slices.ContainsFunc(other.paths, func(theirs string) bool { return overlap(path, theirs) }) {
				<-other.released
			}
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held = slices.DeleteFunc(c.held, func(other *claim) bool { return other == mine })
		close(mine.released)
	}
}
