package clone

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/clone/held"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// depth says how much a sync looks at.
type depth uint8

const (
	// news looks only where the host changed.
	news depth = iota
	// unrecorded also finds every change that has no step yet.
	unrecorded
	// bases also records the base of whatever commands changed.
	bases
	// whole looks at everything, and so finds every change.
	whole
	// tidy is whole, and lets an idle overlay drop what the host has too.
	tidy
)

// sync brings the view up to date with the host. From depth whole on, it returns
// every path that is not in sync.
func (a *area) sync(depth depth, project *area) ([]*item, error) {
	started := time.Now().UnixNano()
	a.takeNews()
	a.learnSecrets(project)
	if depth == unrecorded && a.unrecorded == nil {
		depth = whole
	}
	gitFolder, uncopied := a.gitFolderToCopy()
	if depth == news && !uncopied && !a.hasNews() {
		return nil, a.coverSecrets()
	}
	a.live = a.config.Sandboxes.Busy()
	a.indirect = sync.OnceValue(func() *held.Indirect { return held.FindIndirect(a.path, a.config.Git) })
	s := &scanner{area: a, suspectAfter: started, open: sync.OnceValue(a.openFiles), narrow: depth <= unrecorded, putOff: track.Scope{}}
	s.shallow = (depth == news || depth == bases) && a.unhandled.Empty()
	if a.unhandled.Incomplete {
		s.suspectAfter, depth = a.ledger.Fresh, tidy
		nofollow.Outwait(started)
	}
	if uncopied && a.live {
		a.keepWhatGitRead(gitFolder)
	}
	if err := a.dropStaleLookups(s.open); err != nil {
		return nil, err
	}
	s.report = watch.Report{Paths: maps.Clone(a.unhandled.Paths), Incomplete: a.unhandled.Incomplete}
	for name := range a.ledger.Pinned {
		s.report.Add(name, watch.Came|watch.Gone)
	}
	part := s.partAt(depth)
	if uncopied {
		part.Add(gitFolder)
	}
	if err := s.scanAndCatchUp(part, depth == tidy); err != nil {
		return nil, err
	}
	if part == nil && !s.shallow {
		a.narrowUnrecorded(s.items)
	}
	firstEver := a.ledger.Fresh == 0
	a.dirty = a.dirty || !a.unhandled.Empty() || a.ledger.Moving
	a.ledger = track.Ledger{Root: a.ledger.Root, Fresh: started, Pinned: s.stillPinned()}
	a.watchLiveDatabases()
	a.lookUpCheckout()
	err := a.coverSecrets()
	if err == nil {
		err = s.wakeWatchers()
	}
	a.unhandled, a.ownNews, a.written = watch.Report{}, watch.Report{}, s.putOff
	a.saveRebases()
	a.saveLedger(firstEver)
	return s.items, err
}

func (a *area) hasNews() bool {
	return !a.unhandled.Empty() || len(a.ledger.Pinned)+len(a.written)+len(a.unhandled.Details) > 0
}

// partAt returns what a scan of this depth looks at.
func (s *scanner) partAt(depth depth) track.Scope {
	if depth > unrecorded {
		return nil
	}
	part := s.written
	if depth == unrecorded {
		part.Add(s.unrecorded.Tops()...)
	}
	part.Add(slices.Collect(maps.Keys(s.report.Paths))...)
	s.addDatabases(part)
	return part
}

func (a *area) takeNews() {
	own := a.ownWatcher.Take()
	a.ownNews.Incomplete = a.ownNews.Incomplete || own.Incomplete
	deaf := a.ownWatcher.IsBlind() || a.layer.ShowsHost() && !watch.HearsOverlays()
	if deaf && !a.quiet || !deaf && own.Incomplete {
		a.unrecorded = nil
	}
	for name := range own.Details {
		a.ownNews.Merge(own, name)
		a.unrecorded.Add(name) // A write through a mapping shows only when the file is closed.
		if a.databases[name] != nil {
			a.written.Add(name) // It may follow the host again.
		}
	}
	for name, event := range own.Paths {
		a.ownNews.Add(name, event)
		a.unrecorded.Add(name)
		// A scan that lifts a mode to read must not bring on the next.
		if event == watch.Attributes {
			if own, _ := a.own.Stat(name); own.IsFolder() || own.Mode&0o400 == 0 {
				continue
			}
		}
		a.written.Add(name)
	}
	report := a.hostWatcher.Take()
	a.unhandled.Incomplete = a.unhandled.Incomplete || report.Incomplete
	a.noteHostEdits(report)
	for name := range report.Paths {
		if !a.hidden.MayCover(name) {
			a.unhandled.Merge(report, name)
		}
	}
	for name := range a.unannounced {
		a.unhandled.Merge(report, name)
	}
}

// dropStaleLookups remounts an overlay, which otherwise goes on showing replaced
// files. That slows the next walk of the tree, so it is done only when it can help.
func (a *area) dropStaleLookups(open func() map[string]bool) error {
	needed := a.unhandled.Incomplete
	for _, event := range a.unhandled.Paths {
		needed = needed || event != watch.Written
	}
	if !needed && len(a.ledger.Pinned) > 0 {
		inUse := withFoldersAbove(open())
		needed = slices.ContainsFunc(slices.Collect(maps.Keys(a.ledger.Pinned)), func(name string) bool { return !inUse[name] })
	}
	if !needed {
		return nil
	}
	return a.layer.Refresh()
}

func withFoldersAbove(open map[string]bool) relpath.Set {
	set := relpath.Set{}
	for name := range open {
		set[name] = true
		set.AddAbove(name)
	}
	return set
}

// scanAndCatchUp scans again after each round of changes to the view, so that its
// result describes what is there.
func (s *scanner) scanAndCatchUp(part track.Scope, retire bool) error {
	const rounds = 6
	for round := 1; ; round++ {
		s.items, s.began = nil, nofollow.StampClock()
		err := s.scanRoot(part)
		if errors.Is(err, errMoved) && round < rounds*4 {
			continue
		}
		if err != nil {
			return err
		}
		rescan, err := s.judgeDatabases(part)
		if err != nil {
			return err
		}
		for _, members := range byGitFolder(s.items) {
			worked, err := s.copyGitFolder(members[0].gitFolder, s.judgeGitFolder(members))
			rescan = rescan || worked
			if err != nil {
				return err
			}
		}
		if round >= rounds {
			return nil
		}
		if rescan {
			continue
		}
		if s.holding {
			s.holdBases(s.items)
		}
		if rescan, err = s.mergeConflicts(); err != nil {
			return err
		} else if rescan {
			continue
		}
		if again, err := s.followHost(retire); err != nil || !again {
			return err
		}
	}
}

// stillPinned returns the paths at which the view may still show an older host
// version, because a process held them through the remount.
func (s *scanner) stillPinned() map[string]bool {
	pinned := map[string]bool{}
	if !s.live {
		return pinned
	}
	for _, it := range s.items {
		if it.state == track.Behind && it.own.Exists() {
			pinned[it.path] = true
		}
	}
	if s.ledger.Root.Covers || s.report.Empty() {
		return pinned
	}
	inUse := withFoldersAbove(s.open())
	suspects := slices.Collect(maps.Keys(s.report.Paths))
	if s.report.Incomplete {
		suspects = slices.AppendSeq(suspects, maps.Keys(inUse))
	}
	for _, name := range suspects {
		if s.showsOlder(name, inUse[name] && s.report.Paths[name]&watch.Gone != 0) {
			pinned[name] = true
		}
	}
	return pinned
}

func (s *scanner) showsOlder(name string, heldAndReplaced bool) bool {
	e := s.ledger.Root.Find(name)
	if e != nil && e.Covers {
		return false // The clone holds it itself, and the ledger knows its base.
	}
	view, _ := s.view.Stat(name)
	host, _ := s.host.Stat(name)
	if view.IsFolder() && host.IsFolder() {
		return heldAndReplaced
	}
	return e == nil && (!view.Like(host) || view.HasContent() && view.ChangeTime != host.ChangeTime)
}
