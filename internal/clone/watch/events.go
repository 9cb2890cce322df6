// Package watch reports which paths of a tree have changed.
package watch

// Event is a set of things that happened to a path.
type Event uint8

// The things that can happen.
const (
	// Came: the path was made, or renamed into place, with all below it.
	Came Event = 1 << iota
	// Gone: the path was removed or renamed away, with all below it.
	Gone
	// Written: its bytes changed in place.
	Written
	// Attributes: its mode, owner or times changed.
	Attributes
)

// maxPaths bounds the memory of a Report; past it the report is incomplete.
const maxPaths = 20_000

// Report is what happened since the last one.
type Report struct {
	Paths map[string]Event
	// Incomplete says that anything else may have happened too.
	Incomplete bool
}

// Empty reports whether it is certain that nothing happened.
func (r Report) Empty() bool { return len(r.Paths) == 0 && !r.Incomplete }

// Add notes an event.
func (r *Report) Add(path string, event Event) {
	if _, known := r.Paths[path]; !known && len(r.Paths) >= maxPaths {
		r.Incomplete = true
		return
	}
	if r.Paths == nil {
		r.Paths = map[string]Event{}
	}
	r.Paths[path] |= event
}
