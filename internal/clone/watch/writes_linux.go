package watch

import (
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sqlitefile"
)

// writes is the files that were written and not yet closed, and whether that may have been a
// checkpoint. For one, SQLite opens a log, moves its pages to the database, and closes the log first.
type writes map[string]bool

// note returns Overwritten once that is certain.
func (w writes) note(path string, bits uint32) Detail {
	const most = 1024 // Setting a time counts as a write, and is never followed by a close.
	if database, side := sqlitefile.Split(path); side != "" && w[database] {
		switch isLog := side != sqlitefile.Index; {
		case isLog && bits&unix.IN_CLOSE_WRITE != 0:
			delete(w, database)
		case isLog && eventOf(bits) == Came || bits&unix.IN_MODIFY != 0:
			w[database] = false // The log came after the write, as in a load with the journal off.
		}
	}
	_, written := w[path]
	switch {
	case bits&unix.IN_MODIFY != 0 && !written && len(w) >= most:
		return Overwritten
	case bits&unix.IN_MODIFY != 0 && !written:
		w[path] = true
	case bits&(unix.IN_MODIFY|unix.IN_ATTRIB) == 0 && written:
		delete(w, path)
		return Overwritten
	}
	return 0
}
