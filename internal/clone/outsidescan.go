package clone

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// outsideScanner walks an area outside the project. It reads no file of the host's,
// since even knowing that one equals a command's would give its content away.
type outsideScanner struct {
	*area
	// passOver has the lines that need no look.
	passOver map[string]bool

	// items is the changes, in path order.
	items []*item
	// files counts those that are no folders.
	files, visited int
}

// outsideFrame is a folder being scanned.
type outsideFrame struct {
	path  string
	own   *nofollow.Dir
	entry *track.Entry
	// item is nil where the host has the folder too.
	item *item
}

func (s *outsideScanner) scan(part track.Scope) error {
	if !s.outside.rules.Enters(".") {
		return nil
	}
	s.outside.readProvided()
	if err := s.scanFolder(outsideFrame{path: ".", own: s.own, entry: s.ledger.Root}, part); err != nil {
		return fmt.Errorf("cannot look at what commands wrote to %s: %w", s.path, err)
	}
	return nil
}

func (s *outsideScanner) scanFolder(f outsideFrame, part track.Scope) (err error) {
	names := slices.Collect(maps.Keys(part))
	if part == nil {
		if names, err = f.own.Names(); err != nil {
			return err
		}
	}
	slices.Sort(names)
	for _, name := range names {
		s.visited++
		if s.visited%1024 == 0 {
			if err := s.config.Progress("comparing", s.visited, 0); err != nil {
				return err
			}
		}
		if err := s.visit(f, name, part[name]); err != nil && !nofollow.IsGone(err) {
			return err
		}
	}
	if part == nil {
		maps.DeleteFunc(f.entry.Kids, func(name string, _ *track.Entry) bool {
			_, found := slices.BinarySearch(names, name)
			return !found
		})
	}
	return nil
}

func (s *outsideScanner) visit(f outsideFrame, name string, part track.Scope) (err error) {
	it := &item{area: s.area, path: relpath.Join(f.path, name), state: track.Changed}
	if len(s.passOver) > 0 && f.item == nil && s.passOver[it.shown()] {
		return nil
	}
	if it.own, err = f.own.Stat(name); err != nil || !s.outside.isWork(it.path, it.own) {
		return err
	}
	if relpath.Holds(s.config.Project, path.Join(s.path, it.path)) {
		return nil
	}
	// The view shows nothing of the host's.
	it.entry = f.entry.Kid(name)
	it.entry.Covers = true
	if it.own.IsFolder() {
		s.judge(it, f.item)
		return s.descend(f, name, it, part)
	}
	if it.entry.CloneChanged(it.own) {
		s.judge(it, f.item)
		s.items, s.files = append(s.items, it), s.files+1
	}
	return nil
}

// judge takes whatever the host has for a conflict, unless an apply put it there.
func (s *outsideScanner) judge(it, parent *item) {
	it.whole = it.path
	if parent != nil {
		it.whole, it.state = parent.whole, parent.state
	}
	it.denied = s.outside.hostless || s.outside.rules.Closes(it.path, it.own.IsFolder())
	if parent != nil || it.denied {
		return
	}
	var err error
	it.host, err = s.host.Stat(it.path)
	it.denied = err != nil
	if it.host.Exists() && (it.own.IsFolder() || it.host.IsFolder() || it.entry.HostChanged(it.host)) {
		it.state = track.Conflict
	}
}

// descend lists a folder only for the sake of a file in it, since mount points leave empty ones.
func (s *outsideScanner) descend(parent outsideFrame, name string, it *item, part track.Scope) error {
	own, err := parent.own.Sub(name)
	if err != nil {
		return err
	}
	defer own.Close()
	f := outsideFrame{path: it.path, own: own, entry: it.entry}
	if it.host.IsFolder() {
		return s.scanFolder(f, part)
	}
	first, files := len(s.items), s.files
	f.item, s.items = it, append(s.items, it)
	err = s.scanFolder(f, part)
	inNewTree := parent.item != nil && !it.entry.Synced && s.outside.rules.Lists(it.path, true)
	if s.files == files && !inNewTree {
		s.items = s.items[:first]
	}
	return err
}

// isWork reports whether a file is to be listed, or a folder may hold one that is.
func (o *outsideArea) isWork(name string, found stamp) bool {
	switch {
	case found.IsFolder():
		return o.rules.Enters(name)
	case !found.HasContent() || found.IsPlaceholder() || !o.rules.Lists(name, false):
		return false
	}
	// Even after an edit, such a file is a cleaned copy that must not replace the real one.
	_, provided := o.provided[name]
	return !provided
}

// readProvided comes before each look, since every command may renew those files.
func (o *outsideArea) readProvided() {
	if o.folder.Kind == outside.Home {
		o.provided = plan.Provided(o.sessionDir)
	}
}

func (o *outsideArea) holdsWork(own *nofollow.Dir) (found bool) {
	o.readProvided()
	_ = own.Walk(".", func(name string, version stamp) error {
		if !o.isWork(name, version) {
			return fs.SkipDir
		}
		found = !version.IsFolder()
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
