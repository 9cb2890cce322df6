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

// Add notes an event, if there is one.
func (r *Report) Add(path string, event Event) { r.Paths = note(r, r.Paths, maxPaths, path, event) }

// AddDetail notes a circumstance, if there is one.
func (r *Report) AddDetail(path string, detail Detail) {
	r.Details = note(r, r.Details, 2*maxPaths, path, detail)
}

// note adds to one of a report's maps, unless that is full.
func note[T Event | Detail](r *Report, noted map[string]T, most int, path string, bits T) map[string]T {
	switch {
	case bits == 0:
	case noted == nil:
		return map[string]T{path: bits}
	case noted[path] == 0 && len(noted) >= most:
		r.Incomplete = true
	default:
		noted[path] |= bits
	}
	return noted
}

// Merge adds what another report says of a path.
func (r *Report) Merge(other Report, path string) {
	r.Add(path, other.Paths[path])
	r.AddDetail(path, other.Details[path])
}
