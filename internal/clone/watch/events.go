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

// Detail is a set of circumstances of what happened to a path.
type Detail uint8

// The circumstances.
const (
	// Closed: a process that had it open for writing has closed it. That alone is no Event.
	Closed Detail = 1 << iota
	// Renamed: it came by a rename.
	Renamed
	// Folder: what came or went is a folder.
	Folder
	// Overwritten: it was written, and not by SQLite moving a log's pages into a database.
	Overwritten
	// Writing: it has been written and not closed, so that is not known yet. Only Peek tells of it.
	Writing
)

// maxPaths bounds the memory of a Report; past it the report is incomplete.
const maxPaths = 20_000

// Report is what happened since the last one.
type Report struct {
	Paths   map[string]Event
	Details map[string]Detail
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

// AddDetail notes a circumstance.
func (r *Report) AddDetail(path string, detail Detail) {
	if _, known := r.Details[path]; !known && len(r.Details) >= 2*maxPaths {
		r.Incomplete = true
		return
	}
	if r.Details == nil {
		r.Details = map[string]Detail{}
	}
	r.Details[path] |= detail
}

// Merge adds what another report says of a path.
func (r *Report) Merge(other Report, path string) {
	if event := other.Paths[path]; event != 0 {
		r.Add(path, event)
	}
	if detail := other.Details[path]; detail != 0 {
		r.AddDetail(path, detail)
	}
}
