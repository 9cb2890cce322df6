// Package track remembers where each of a clone's files came from, and decides from that
// which side has changed it. It looks at none of those files.
package track

import (
	"errors"
	"strings"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Ledger remembers, for each path that the clone holds itself, which host version
// it came from. Losing it, or its latest state, turns changes into conflicts and
// loses nothing, so it is written without waiting for the disk.
type Ledger struct {
	Root *Entry
	// Fresh is a time, in nanoseconds, before which the view showed every host
	// change to the paths that have no entry.
	Fresh int64
	// Pinned lists the exceptions: paths that a process held open meanwhile.
	Pinned map[string]bool
	// Moving says that a transaction may have moved host files away and back, which
	// alters their change times.
	Moving bool
}

// Read takes a damaged ledger for none, so that every change becomes doubtful.
func (l *Ledger) Read(file string) error {
	if err := statefile.Read(file, l); errors.Is(err, statefile.ErrNewer) {
		return err
	} else if err != nil || l.Root == nil {
		*l = Ledger{Root: &Entry{}}
	}
	return nil
}

// Entry is the ledger's record of one path.
type Entry struct {
	// Known is false for an entry that only leads to its Kids.
	Known bool
	// Base is the host's version that the clone's came from. With Doubt, it may
	// have come from an earlier one.
	Base  nofollow.Stamp
	Doubt bool
	// Synced says that the clone's version Own had the content of Base, and
	// Touched that a command had given it another modification time.
	Synced, Touched bool
	Own             nofollow.Stamp
	// Kept says that an idle overlay keeps Own though it is in sync: a file with a later time
	// than Base, so that a build notices it, or the folder of a live database.
	Kept bool
	// Covers says that the view shows nothing below this path but what has an entry.
	Covers bool
	// Sealed marks a git folder that the clone holds whole, but for its objects.
	Sealed bool
	// Needed marks a git object that the host has only as a spare, and that staged work names.
	Needed bool
	// Index is the digest of Base, if that is a git index.
	Index string
	// Content is the digest of what Base and its side files hold, if that is a staged database.
	Content string
	// Pinned marks a working file that the host's commits have changed, and the clone's git folder has not taken in.
	// It neither follows the host nor is merged. Rebase ends that.
	Pinned bool
	// Merged says that the clone's version has taken in an edit of the host's.
	Merged bool
	Kids   map[string]*Entry

	notes Notes
}

// Notes is the part of an entry that is not stored.
type Notes struct {
	// Unequal is the clone's and the host's version when they last differed.
	Unequal *[2]nofollow.Stamp
	// Unmerged is the two when they last could not be merged.
	Unmerged *[2]nofollow.Stamp
	// Base is the content of the entry's Base, until the history has that.
	Base []byte
	// Advised is the clone's version that an apply last left for a process of the host.
	Advised *nofollow.Stamp
	// Unwatched says that the watcher missed the arrival of the clone's version.
	Unwatched bool
}

// Notes returns them for reading and writing.
func (e *Entry) Notes() *Notes { return &e.notes }

// Rebase records that the clone's version stands on base, and may differ from it.
func (e *Entry) Rebase(base nofollow.Stamp, doubt bool) {
	*e = Entry{Known: true, Base: base, Doubt: doubt, Covers: e.Covers, Sealed: e.Sealed, Needed: e.Needed, Content: e.Content, Kids: e.Kids, notes: Notes{Unwatched: e.notes.Unwatched}}
}

// MarkSynced records that own and host have the same content.
func (e *Entry) MarkSynced(own, host nofollow.Stamp) {
	e.Rebase(host, false)
	e.Synced, e.Own = true, own
}

// CloneChanged reports whether a command may have written own, as it may with no entry.
func (e *Entry) CloneChanged(own nofollow.Stamp) bool {
	return e == nil || !e.Synced || !own.Same(e.Own)
}

// HostChanged reports whether host may be another version than the base.
func (e *Entry) HostChanged(host nofollow.Stamp) bool { return e.Doubt || !host.Same(e.Base) }

// Kid is Ensure for a single name.
func (e *Entry) Kid(name string) *Entry {
	if e.Kids == nil {
		e.Kids = map[string]*Entry{}
	}
	if e.Kids[name] == nil {
		e.Kids[name] = &Entry{}
	}
	return e.Kids[name]
}

// Ensure returns the entry of a path below e, which it makes if need be.
func (e *Entry) Ensure(path string) *Entry {
	for name := range strings.SplitSeq(path, "/") {
		e = e.Kid(name)
	}
	return e
}

// Find returns the entry of a path, or nil.
func (e *Entry) Find(path string) *Entry {
	if path == "." {
		return e
	}
	for name := range strings.SplitSeq(path, "/") {
		e = e.Kids[name]
		if e == nil {
			break
		}
	}
	return e
}

// Walk visits the entries below e, which stands for folder, in no order. It enters those for which visit is true.
func (e *Entry) Walk(folder string, visit func(folder, name string, kid *Entry) bool) {
	for name, kid := range e.Kids {
		if visit(folder, name, kid) && len(kid.Kids) > 0 {
			kid.Walk(relpath.Join(folder, name), visit)
		}
	}
}

// IsLarge reports whether work on every entry would keep a user waiting.
func (l *Ledger) IsLarge() bool {
	const quickEntries = 1000
	count := len(l.Root.Kids)
	l.Root.Walk(".", func(_, _ string, e *Entry) bool {
		count += len(e.Kids)
		return count <= quickEntries
	})
	return count > quickEntries
}
