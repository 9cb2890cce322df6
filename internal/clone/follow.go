package clone

import (
	"crypto/rand"
	"errors"
	"path"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// catchUp makes the items that are behind follow the host, whoever is using them. With retire,
// items must come from a whole scan.
func (a *area) catchUp(items []*item, retire bool) (err error) {
	if retire {
		if items, err = a.retireIfIdle(items); err != nil {
			return err
		}
	}
	_, err = a.copyFromHost(filter(items, func(it *item) bool { return it.state == track.Behind }), nil)
	return err
}

// followHost is catchUp for what a scan found, but for the files that are open for writing and the git
// folders in which git is at work. It reports whether to scan again.
func (s *scanner) followHost(retire bool) (again bool, err error) {
	items := s.items
	if retire {
		if items, err = s.retireIfIdle(items); err != nil {
			return false, err
		}
	}
	if items, again, err = s.followGitFolders(items); err != nil {
		return false, err
	}
	followed, err := s.copyFromHost(filter(items, func(it *item) bool { return it.state == track.Behind && !s.open()[it.path] }), nil)
	return again || followed, err
}

// retireIfIdle returns the items that the clone still holds.
func (a *area) retireIfIdle(items []*item) ([]*item, error) {
	if a.live || a.ledger.Root.Covers {
		return items, nil
	}
	retired, err := a.retire(items)
	return filter(items, func(it *item) bool { return !retired || a.ledger.Root.Find(it.path) != nil }), err
}

// copyFromHost gives items the host's versions, some of which may have been copied already. It reports whether it changed the view.
func (a *area) copyFromHost(items []*item, copies map[*item]nofollow.Version) (bool, error) {
	if len(items) == 0 {
		return false, nil
	}
	writes := make([]write, len(items))
	var newest int64
	for i, it := range items {
		writes[i] = write{path: it.path, from: it.own, to: it.host, source: it.hostVersion(), yields: !it.discarded}
		if copied, found := copies[it]; found {
			writes[i].source = copied
		}
		// A WAL that has grown is still whole, and a busy one is never still.
		_, side := sqlitefile.Split(it.path)
		writes[i].source.Growing = side == sqlitefile.WAL
		newest = max(newest, it.host.ChangeTime)
		a.indexes.noteCopy(it.host)
	}
	nofollow.Outwait(newest)
	err := a.rewrite(writes)
	followed := false
	for i, it := range items {
		if writes[i].done {
			it.entry.MarkSynced(writes[i].result, it.host)
			it.state, followed = track.InSync, true
		}
	}
	a.dirty = true
	return followed, err
}

// retire drops from an idle overlay's upper layer whatever the host has too, so
// that the view follows the host there at no cost.
func (a *area) retire(items []*item) (bool, error) {
	keep, keepWhole := relpath.Set{}, relpath.Set{}
	for _, it := range items {
		if it.gitStaged {
			keepWhole[it.gitFolder] = true
		}
		if it.state != track.InSync && it.state != track.Behind {
			keep[it.path] = true
		}
	}
	a.ledger.Root.Walk(".", func(folder, name string, e *track.Entry) bool {
		if e.Kept || e.Pinned {
			keep[relpath.Join(folder, name)] = true
		}
		return true
	})
	keep = withFoldersAbove(keep)
	var moved []string
	var prune func(name string, e *track.Entry) error
	prune = func(folder string, e *track.Entry) error {
		if e.Covers || keepWhole[folder] {
			return nil
		}
		before := len(moved)
		defer func() { e.Sealed = e.Sealed && len(moved) == before }()
		for name, kid := range e.Kids {
			child := relpath.Join(folder, name)
			if keep[child] {
				if err := prune(child, kid); err != nil {
					return err
				}
				continue
			}
			scrap, err := a.drop(child)
			if err != nil {
				return err
			}
			moved = append(moved, scrap)
		}
		return nil
	}
	large := a.ledger.IsLarge()
	err := prune(".", a.ledger.Root)
	if len(moved) == 0 {
		return false, err
	}
	a.exposed = true
	err = errors.Join(err, a.layer.Refresh())
	// What cannot be removed now goes when the area is next opened.
	sweep := func() {
		defer parallel.Contain(nil)
		for _, name := range moved {
			_ = a.scratch.RemoveAll(name)
		}
	}
	if large {
		a.sweeping.Go(sweep) // It can take as long as the apply itself.
	} else {
		sweep()
	}
	return true, err
}

// drop moves a path, in which nothing is staged, from the clone's own files to scratch. It does so in
// one step, since half of a folder that hides the host's would read as deletions. No process may live.
func (a *area) drop(name string) (scrap string, err error) {
	scrap, a.dirty = "dropped-"+rand.Text(), true
	if err := a.own.Replace(name, a.scratch, scrap); err != nil && !nofollow.IsGone(err) {
		return "", err
	}
	if parent := a.ledger.Root.Find(path.Dir(name)); parent != nil {
		delete(parent.Kids, path.Base(name))
	}
	return scrap, nil
}
