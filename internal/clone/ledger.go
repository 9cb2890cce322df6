package clone

import (
	"maps"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

type stamp = nofollow.Stamp

// ledger remembers, for each path that the clone holds itself, which host version
// it came from. Losing it, or its latest state, turns changes into conflicts and
// loses nothing, so it is written without waiting for the disk.
type ledger struct {
	Root *entry
	// Fresh is a time, in nanoseconds, before which the view showed every host
	// change to the paths that have no entry.
	Fresh int64
	// Pinned lists the exceptions: paths that a process held open meanwhile.
	Pinned map[string]bool
	// Moving says that a transaction may have moved host files away and back, which
	// alters their change times.
	Moving bool
	// Retimed leads from the time that an undo gave a version to the one that it had.
	Retimed map[int64]int64
}

// entry is the ledger's record of one path.
type entry struct {
	// Known is false for an entry that only leads to its Kids.
	Known bool
	// Base is the host's version that the clone's came from. With Doubt, it may
	// have come from an earlier one.
	Base  stamp
	Doubt bool
	// Synced says that the clone's version Own had the content of Base, and
	// Touched that a command had given it another modification time.
	Synced, Touched bool
	Own             stamp
	// Kept says that an idle overlay keeps Own though it is in sync: a file with a later time
	// than Base, so that a build notices it, or the folder of a live database.
	Kept bool
	// Covers says that the view shows nothing below this path but what has an entry.
	Covers bool
	// Sealed marks a git folder that the clone holds whole, but for its objects.
	Sealed bool
	// Index is the digest of Base, if that is a git index.
	Index string
	// Content is the digest of what Base and its side files hold, if that is a staged database.
	Content string
	Kids    map[string]*entry

	// unequal is the clone's and the host's version when they last differed.
	unequal *[2]stamp
	// advised is the clone's version that an apply last left for a process of the host.
	advised *stamp
	// unwatched says that the watcher missed the arrival of the clone's version.
	unwatched bool
}

// rebase records that the clone's version stands on base, and may differ from it.
func (e *entry) rebase(base stamp, doubt bool) {
	*e = entry{Known: true, Base: base, Doubt: doubt, Covers: e.Covers, Sealed: e.Sealed, Content: e.Content, Kids: e.Kids, unwatched: e.unwatched}
}

// markSynced records that own and host have the same content.
func (e *entry) markSynced(own, host stamp) {
	e.rebase(host, false)
	e.Synced, e.Own = true, own
}

func (e *entry) cloneChanged(own stamp) bool { return !e.Synced || !own.Same(e.Own) }

func (e *entry) hostChanged(host stamp) bool { return e.Doubt || !host.Same(e.Base) }

func (e *entry) kid(name string) *entry {
	if e.Kids == nil {
		e.Kids = map[string]*entry{}
	}
	if e.Kids[name] == nil {
		e.Kids[name] = &entry{}
	}
	return e.Kids[name]
}

// ensure returns the entry of a path below e, which it makes if need be.
func (e *entry) ensure(path string) *entry {
	for name := range strings.SplitSeq(path, "/") {
		e = e.kid(name)
	}
	return e
}

// find returns the entry of a path, or nil.
func (e *entry) find(path string) *entry {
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

func (e *entry) eachKept(path string, visit func(path string)) {
	for name, kid := range e.Kids {
		if kid.Kept {
			visit(relpath.Join(path, name))
		}
		if len(kid.Kids) > 0 {
			kid.eachKept(relpath.Join(path, name), visit)
		}
	}
}

// isLarge reports whether work on every entry would keep a user waiting.
func (l *ledger) isLarge() bool {
	const quickEntries = 1000
	return l.Root.spend(quickEntries) < 0
}

// spend subtracts the number of entries from budget, and stops once that is negative.
func (e *entry) spend(budget int) int {
	budget -= len(e.Kids)
	for _, kid := range e.Kids {
		if budget < 0 {
			break
		}
		budget = kid.spend(budget)
	}
	return budget
}

// scope is the part of a tree to look at; nil is all of it.
type scope map[string]scope

func (s scope) add(path string) {
	name, rest, more := strings.Cut(path, "/")
	below, known := s[name]
	switch {
	case !more:
		s[name] = nil
	case !known:
		s[name] = scope{}
		s[name].add(rest)
	case below != nil:
		below.add(rest)
	}
}

// noteRetimed remembers that a version which an undo brought back has a new time, so
// that the steps before still know it.
func (l *ledger) noteRetimed(times map[int64]int64) {
	const kept = 30 * 24 * time.Hour // Longer than a step.
	if l.Retimed == nil {
		l.Retimed = map[int64]int64{}
	}
	oldest := time.Now().Add(-kept).UnixNano()
	maps.DeleteFunc(l.Retimed, func(present, _ int64) bool { return present < oldest })
	for old, present := range times {
		if present > old {
			l.Retimed[present] = old
		}
	}
}

// alike is Like for versions that an undo may have retimed.
func (l *ledger) alike(a, b stamp) bool {
	for _, version := range []*stamp{&a, &b} {
		for earlier, found := l.Retimed[version.ModTime]; found; earlier, found = l.Retimed[earlier] {
			version.ModTime = earlier
		}
	}
	return a.Like(b)
}
