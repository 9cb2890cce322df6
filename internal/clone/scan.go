package clone

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// scanner walks what the clone holds itself, beside the host and the ledger.
type scanner struct {
	*area
	report watch.Report
	// suspectAfter is the change time past which the view may not have shown a host file.
	suspectAfter int64
	// began is no later than the start of the present round.
	began int64
	// shallow passes over new folders, in which there is no base to record.
	shallow bool
	// narrow looks, in a new folder too, only at the part that was asked for.
	narrow bool
	open   func() map[string]bool

	// items is what is not in sync, and all of each git folder, in path order.
	items   []*item
	visited int
	// putOff is the merges and git folders that the next sync tries again.
	putOff track.Scope
}

// frame is a folder being scanned, on either side.
type frame struct {
	path      string
	own, host *nofollow.Dir // nil where there is no folder
	entry     *track.Entry
	gitFolder string
	// ownNames and hostNames stamp what the folders hold under exactly a name.
	ownNames, hostNames *nofollow.Speller
	// hides says that the view shows nothing of the host's folder.
	hides bool
	// hostClosed says that the host's folder may not be read.
	hostClosed bool
	// removed says that a command took the folder out of the view.
	removed bool
	denied  bool
}

// content is what a folder's children mean for the folder.
type content struct {
	// ownStays: the clone has something that will not follow the host away.
	ownStays bool
	// hostStays: the host has something that no change deletes.
	hostStays bool
	// contested: the clone deleted something that the host changed.
	contested bool
}

func (s *scanner) scanRoot(part track.Scope) error {
	root := frame{path: ".", own: s.own, host: s.host, entry: s.ledger.Root, hides: s.ledger.Root.Covers}
	if s.git.IsGitDir {
		root.gitFolder, part = ".", nil
	}
	s.worktrees = map[string]*tie{}
	_, err := s.scanFolder(root, part)
	return err
}

func (s *scanner) scanFolder(f frame, part track.Scope) (content, error) {
	if f.hides && !f.entry.Covers {
		part = nil // Everything that it hides needs a base now.
	}
	names, err := f.names(part)
	if err != nil {
		return content{}, err
	}
	f.ownNames, f.hostNames = f.own.Speller(), f.host.Speller()
	// What was not looked at may stay.
	sum := content{ownStays: part != nil}
	for _, name := range names {
		s.visited++
		if s.visited%1024 == 0 {
			if err := s.config.Progress("comparing", s.visited, 0); err != nil {
				return sum, err
			}
		}
		if err := s.visit(f, name, part[name], &sum); err != nil {
			return sum, err
		}
	}
	s.setCovers(f.entry, f.hides)
	return sum, nil
}

func (s *scanner) setCovers(e *track.Entry, covers bool) {
	s.dirty, e.Covers = s.dirty || e.Covers != covers, covers
}

func (f frame) names(part track.Scope) ([]string, error) {
	if part != nil {
		return slices.Sorted(maps.Keys(part)), nil
	}
	names := slices.Collect(maps.Keys(f.entry.Kids))
	for _, dir := range []*nofollow.Dir{f.own, f.host} {
		if dir != nil && (dir == f.own || f.hides) {
			listed, err := dir.Names()
			if err != nil {
				return nil, err
			}
			names = append(names, listed...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (s *scanner) visit(f frame, name string, part track.Scope, sum *content) error {
	it, hostHasIt, err := s.look(f, name)
	if err != nil {
		return err
	}
	if it == nil {
		delete(f.entry.Kids, name)
		sum.hostStays = sum.hostStays || hostHasIt
		return s.forgetIfAbsent(f, name)
	}
	it.entry = f.entry.Kid(name)
	if !it.entry.Known {
		s.recordBase(it, f)
	}
	it.state = s.judge(it)
	if it.state == track.Behind && f.removed {
		it.state = track.Conflict
	} else if it.state == track.Behind && it.entry.Pinned {
		it.state = track.Frozen
	}
	if it.gitFolder == "" && name == gitdir.Name && (it.own.IsFolder() || it.host.IsFolder()) {
		it.gitFolder, part = it.path, nil
	}
	if err := s.checkAgainstHead(it.path, it.own, it.staged()); err != nil {
		return err
	}
	it.tieToWorktree()
	if it.state != track.InSync || it.gitFolder != "" {
		s.items = append(s.items, it)
	}
	if err := s.descend(f, name, it, part); err != nil {
		return err
	}
	sum.add(it, hostHasIt)
	return nil
}

// forgetIfAbsent is checkAgainstHead for a path that has no item.
func (s *scanner) forgetIfAbsent(f frame, name string) error {
	name = relpath.Join(f.path, name)
	if s.head.Get(s.path, name) == nil || s.view.Version(name).Stamp.Exists() {
		return nil
	}
	return s.checkAgainstHead(name, stamp{}, false)
}

func (sum *content) add(child *item, hostHasIt bool) {
	sum.ownStays = sum.ownStays || child.own.Exists() && child.state != track.Behind
	sum.hostStays = sum.hostStays || hostHasIt && (!child.staged() || child.denied)
	sum.contested = sum.contested || child.state == track.Conflict
}

// look stamps both sides of a path. It returns no item where the clone holds nothing itself.
func (s *scanner) look(f frame, name string) (it *item, hostHasIt bool, err error) {
	var own, host stamp
	if f.own != nil {
		if own, err = f.ownNames.Stat(name); err != nil {
			return nil, false, err
		}
	}
	if !own.Exists() && !f.hides {
		return nil, false, nil
	}
	if f.host != nil {
		host, err = f.hostNames.Stat(name)
	}
	if f.hostClosed || errors.Is(err, fs.ErrPermission) {
		err = nil
		if f.entry.Kids[name] != nil {
			host = f.entry.Kids[name].Base
		}
	}
	it = &item{area: s.area, path: relpath.Join(f.path, name), own: s.layer.Decode(own), host: host, gitFolder: f.gitFolder}
	it.denied = f.denied || s.isHidden(it)
	if it.denied {
		it.host = stamp{}
	}
	if err != nil || !own.Exists() && !it.host.Exists() {
		return nil, host.Exists(), err
	}
	if own.HasContent() && !host.Exists() && s.layer.IsLeftover(name) {
		return nil, false, layer.IgnoreOutOfReach(s.view.Unlink(it.path))
	}
	if own.Type == nofollow.Link && gitdir.IsLock(name) && s.dropViewLock(it.path) {
		return nil, host.Exists(), nil
	}
	return it, host.Exists(), nil
}

// isHidden reports a denied path, or a folder that is kept out since it cannot be searched for secrets.
func (s *scanner) isHidden(it *item) bool {
	return s.hidden.MayHave(it.path) || s.unsearched[it.path] && s.masks.Unsearched()[it.path] && !it.own.IsFolder()
}

func (s *scanner) descend(parent frame, name string, it *item, part track.Scope) error {
	if !it.own.IsFolder() && !it.host.IsFolder() {
		it.entry.Kids = nil
		s.setCovers(it.entry, true)
		return nil
	}
	isNew := it.state == track.Changed && !it.host.Exists()
	if s.shallow && isNew {
		return nil
	}
	if it.own.IsFolder() && (it.gitFolder == "" || !s.git.IsObject(it.path)) {
		s.ownWatcher.Add(it.path)
	}
	f, err := s.enter(parent, name, it)
	defer func() { f.own.Close(); f.host.Close() }()
	if err != nil {
		return err
	}
	if it.state != track.InSync && (!s.narrow || !isNew) {
		part = nil
	}
	first := len(s.items)
	sum, err := s.scanFolder(f, part)
	reconsiderFolder(it, sum, s.items[first:])
	return err
}

func (s *scanner) enter(parent frame, name string, it *item) (frame, error) {
	f := frame{
		path: it.path, entry: it.entry, gitFolder: it.gitFolder, denied: it.denied,
		hides:   parent.hides || !it.own.IsFolder(),
		removed: !it.own.IsFolder() && it.state != track.Behind,
	}
	var err error
	if it.own.IsFolder() {
		if !f.hides {
			f.hides, err = parent.own.IsOpaque(name)
		}
		if err == nil {
			f.own, err = parent.own.Sub(name)
		}
		if nofollow.IsGone(err) {
			return f, errMoved
		}
	}
	if err == nil && it.host.IsFolder() && !parent.hostClosed {
		if f.host, err = parent.host.Sub(name); nofollow.IsGone(err) {
			return f, errMoved
		}
		// An overlay does not show what is mounted below it, so no command has seen that.
		f.denied = f.denied || err == nil && s.layer.Omits(f.host)
	}
	f.hostClosed = parent.hostClosed || errors.Is(err, fs.ErrPermission)
	if f.hostClosed {
		err = nil
	}
	return f, err
}

// errMoved says that a folder went away under the scan, which has to start again.
var errMoved = errors.New("folders kept changing while they were compared")

// reconsiderFolder corrects the state of a folder that exists on one side only,
// given what it holds.
func reconsiderFolder(it *item, sum content, below []*item) {
	switch {
	case it.addsFolder():
		if it.state == track.Behind && sum.ownStays || it.state == track.Frozen && slices.ContainsFunc(below, (*item).staged) {
			it.state = track.Conflict
		}
		if it.state == track.Conflict && !it.host.Exists() {
			it.state = track.Changed // Making a folder again overwrites nothing.
		}
		for _, child := range below {
			if it.state == track.Conflict && child.state == track.Changed {
				child.state = track.Conflict
			}
		}
	case !it.removesFolder() || !it.staged():
	case sum.hostStays && !it.own.Exists():
		it.state = track.Touched
	case sum.hostStays:
		it.denied = true
	case sum.contested:
		it.state = track.Conflict
	}
}
