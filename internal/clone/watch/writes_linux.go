package watch

import (
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sqlitefile"
)

// writes is the files that were written and not yet closed. SQLite closes a log between
// moving its pages to the database and closing that, which no other writer does.
type writes map[string]bool

// note returns Overwritten once that is certain.
func (w writes) note(path string, bits uint32) Detail {
	const most = 1024 // Setting a time counts as a write, and is never followed by a close.
	switch {
	case bits&unix.IN_MODIFY != 0 && !w[path] && len(w) >= most:
		return Overwritten
	case bits&unix.IN_MODIFY != 0:
		w[path] = true
		return 0
	case bits&unix.IN_ATTRIB != 0:
		return 0
	}
	if database, suffix := sqlitefile.Split(path); bits&unix.IN_CLOSE_WRITE != 0 && suffix != "" && suffix != sqlitefile.Index {
		delete(w, database)
	}
	if !w[path] {
		return 0
	}
	delete(w, path)
	return Overwritten
}
