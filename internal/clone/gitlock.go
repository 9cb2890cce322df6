package clone

import (
	"errors"
	"io/fs"
	"path"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The host's git may run during an apply. The history takes git's locks, and under them
// each git folder must still be the one that the clone's was built on.

// hostGit is what one apply has met of the host's git.
type hostGit struct {
	// scanned is no later than the start of the last scan.
	scanned int64
	// moves counts how often a git folder has changed under the apply, and busy says why one stays staged.
	moves map[place]int
	busy  map[place]string
}

func newHostGit() *hostGit { return &hostGit{moves: map[place]int{}, busy: map[place]string{}} }

// check returns what fails if the host has changed a git folder with chosen members since the scan.
func (h *hostGit) check(items, chosen []*item) func() error {
	return func() error {
		for _, members := range wholeGitFolders(items, chosen) {
			if name := members[0].area.changedSince(h.scanned, members[0].area.host, members, func(it *item) stamp { return it.host }); name != "" {
				return &fs.PathError{Op: "change", Path: path.Join(members[0].area.path, name), Err: journal.ErrTargetChanged}
			}
		}
		return nil
	}
}

// changedSince names a file in one side's git folder that is not as a scan found it, or returns "".
// One that is no member counts if it was changed after the scan began.
func (a *area) changedSince(began int64, side *nofollow.Dir, members []*item, found func(*item) stamp) (changed string) {
	seen := map[string]stamp{}
	counts := func(name string) bool {
		return !gitdir.IsLock(name) && !gitmerge.Omits(a.git.InGitDir(name)) && !a.hidden.MayCover(name)
	}
	for _, it := range members {
		if found(it).HasContent() && counts(it.path) {
			seen[it.path] = found(it)
		}
	}
	// What cannot be listed is no part of the result.
	_ = side.Walk(members[0].gitFolder, func(name string, now stamp) error {
		before, isMember := seen[name]
		delete(seen, name)
		switch {
		case !counts(name) || now.IsFolder() && side.CheckReadable(name) != nil:
			return fs.SkipDir
		case isMember && !now.Same(before), !isMember && now.HasContent() && now.ChangeTime >= began:
			changed = name
		}
		return nil
	})
	for name, before := range seen {
		if !side.Version(name).Stamp.Same(before) {
			return name
		}
	}
	return changed
}

// beforeScan lets check tell the files that come later.
func (h *hostGit) beforeScan() { h.scanned = nofollow.StampClock() }

// gaveWay reports whether the host's git has made an attempt fail. A folder that it keeps locked, or keeps changing, then stays staged.
func (h *hostGit) gaveWay(items []*item, err error) bool {
	const mostMoves = 4
	var name string
	locked, isLocked := errors.AsType[journal.Locked](err)
	failure, hasPath := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, journal.ErrStranded):
	case isLocked:
		name = path.Join(locked.Root, locked.Path)
	case hasPath && errors.Is(failure, journal.ErrTargetChanged):
		name = failure.Path
	}
	for _, members := range byGitFolder(items) {
		a := members[0].area
		at := place{a, members[0].gitFolder}
		if name == "" || h.busy[at] != "" || !relpath.Holds(path.Join(a.path, members[0].gitFolder), name) {
			continue
		}
		h.moves[at]++
		if isLocked {
			h.busy[at] = "git is at work on the host, or has left " + a.shown(locked.Path) + " behind"
		} else if h.moves[at] == mostMoves {
			h.busy[at] = errHostMoved.detail
		}
		return true
	}
	return false
}

// orBusy adds the busy git folders to the other obstacles.
func (h *hostGit) orBusy(obstacles func(*item) Left) func(*item) Left {
	return func(it *item) Left {
		left := obstacles(it)
		if detail := h.busy[place{it.area, it.gitFolder}]; left.Reason == 0 && detail != "" {
			return Left{Reason: Busy, Detail: detail}
		}
		return left
	}
}
