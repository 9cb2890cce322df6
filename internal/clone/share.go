package clone

import (
	"errors"
	"path"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A sandbox that may write a real database has its WAL mounted too. Its journal cannot
// be, since a commit deletes it. So each side keeps its own, and must never see the
// other's: it would take that for a crash, and roll the transaction back.

// MakeWayFor discards the staged versions that the granted real paths take the place of for
// good: those of databases, and of files that a process of the host has open.
func (c *Clone) MakeWayFor(granted []string) error {
	a, names := c.areas[0], relpath.Set{}
	for _, name := range granted {
		if inside, ok := relpath.Within(a.path, name); ok {
			names[inside] = true
		}
	}
	if len(names) == 0 {
		return nil
	}
	items, err := c.sync(whole)
	if err != nil {
		return err
	}
	host := newHostFiles()
	chosen := newStaging(items).chooseToDiscard(func(it *item) bool {
		if it.area != a || !names.Covers(it.path) {
			return false
		}
		process := host.writer(a.host, it.path, it.host)
		return process != "" || it.database != "" && names[it.database]
	})
	if len(chosen) == 0 {
		return nil
	}
	step, err := c.discard(items, chosen, timeline.Step{Label: "for --rw"})
	if err != nil {
		return err
	}
	c.notify("", "the staged version of %s is discarded as step %d, since this command works on the real one", chosen[0].line(), step.ID)
	c.afterStep()
	return nil
}

// Share begins a sandbox's work on a real database in the project. Unshare ends it.
func (c *Clone) Share(database string) error {
	a := c.areas[0]
	name, inside := relpath.Within(a.path, database)
	if !inside {
		return nil
	}
	if err := c.Refresh(); err != nil {
		return err
	}
	if a.databases[name] != nil && a.shared[name] == 0 {
		return problem.New("a process of this session has the clone's %s open, so the real one cannot be granted", name).
			Hint("end it with `parcaictl session stop`, or use another --session")
	}
	if a.shared[name] == 0 && !sqlitefile.Begins(a.host, name, sqlitefile.UsesWAL) {
		if err := a.hideJournal(name + sqlitefile.Journal); err != nil {
			return err
		}
	}
	a.shared[name]++
	return nil
}

func (a *area) hideJournal(journal string) error {
	// A deletion would not do, since a command's own journal would replace that.
	if !a.layer.Excludes(journal) {
		if folder := path.Dir(journal); folder != "." && withFoldersAbove(a.openFiles())[folder] {
			return problem.New("a process of this session is at work in %s, so the real database there cannot be granted", folder).
				Hint("grant all of that folder, or end the process with `parcaictl session stop`")
		}
		if err := errors.Join(a.layer.Exclude(journal), a.layer.Refresh()); err != nil {
			return err
		}
	}
	if own, _ := a.own.Stat(journal); own.HasContent() {
		return a.view.Unlink(journal)
	}
	return nil
}

// Unshare gives the host the journal of a transaction that the sandbox left unfinished, so
// that the next connection rolls that back. No process of the sandbox may live.
func (c *Clone) Unshare(database string) error {
	a := c.areas[0]
	name, _ := relpath.Within(a.path, database)
	if a.shared[name] == 0 {
		return nil
	}
	a.shared[name]--
	if a.shared[name] > 0 {
		return nil
	}
	delete(a.shared, name)
	journal := name + sqlitefile.Journal
	a.written.Add(journal)
	own := a.own.Version(journal)
	if own.Stamp.Type == nofollow.File {
		if sqlitefile.Begins(a.own, journal, sqlitefile.IsLiveJournal) {
			if err := a.handOver(own); err != nil {
				return problem.New("the command left %s half-way through a transaction, and its journal cannot be put beside it: %w", name, err).
					Hint("copy %s there before anything opens the database", path.Join(a.layer.Path(), journal))
			}
		}
		if err := a.view.Unlink(journal); err != nil {
			return err
		}
	}
	// Whatever the host has there now is no deletion of the clone's.
	if e := a.ledger.Root.Find(journal); e != nil || own.Stamp.Exists() {
		a.ledger.Root.Ensure(journal).MarkSynced(stamp{}, stamp{})
		a.dirty = true
	}
	return nil
}

func (a *area) handOver(journal nofollow.Version) error {
	if sqlitefile.Begins(a.host, journal.Name, sqlitefile.IsLiveJournal) {
		return errors.New("the host has begun another")
	}
	if err := a.host.Unlink(journal.Name); err != nil && !nofollow.IsGone(err) {
		return err
	}
	if err := journal.LinkTo(a.host, journal.Name); err != nil {
		return err
	}
	return a.host.Sync(path.Dir(journal.Name))
}
