package history

import (
	"path"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// In the view a staged git folder stands on one moment of the host's. An undo must not mix it with another.

// isFrozen reports a file in the view's git folder that goes back to a base which the host has left since.
func (r *Reversal) isFrozen(change Change, now Version) bool {
	if !change.isInGit() || change.Object || change.Outside || now.Base == nil || !now.Base.Equal(change.Before) {
		return false
	}
	host, err := r.real.look(change.Place, change.Before)
	return err == nil && !isAsLeft(host, change.Before)
}

// noteOvertaken follows a clash. If that is with the host's work, the earlier ref or index would revert it.
func (r *Reversal) noteOvertaken(change Change, now Version) {
	sameBase := hostsSide(change.After).Equal(hostsSide(now))
	if change.isInGit() && !change.Outside && isGitState(lastGitName(change.Path)) && !sameBase {
		r.overtaken = append(r.overtaken, change.Place)
	}
}

// hostsSide is the host's version that one in the view is, or stands on.
func hostsSide(version Version) Version {
	if version.Base != nil {
		return version.Base.Version
	}
	return version
}

// viewGrounds returns, as changes that lose nothing, the files that an undo's changes to the view's git
// folders stand on. A redo then brings those back on the commit that they were made on.
func (r *Reversal) viewGrounds(changes []Change) (grounds []Change, err error) {
	named := relpath.Set{}
	for _, change := range changes {
		named[change.Full()] = true
	}
	for _, m := range r.Real {
		named[m.Full()] = true
	}
	for _, g := range gitDirs(changes, r.view.Dir) {
		if g.Outside || len(g.state()) == 0 || !g.isRepository(g.Path) {
			continue
		}
		names := append(r.grounds(g, g.root.ReadSmall), path.Join(g.Path, gitIndex))
		for _, table := range g.root.Entries(path.Join(g.Path, "reftable"), maxRealFiles) {
			names = append(names, path.Join(g.Path, "reftable", table.Name()))
		}
		for _, name := range names {
			place := g.beside(name)
			if named[place.Full()] || !g.root.Version(path.Dir(name)).Stamp.IsFolder() {
				continue
			}
			named[place.Full()] = true
			now, err := r.view.Look(place)
			if err != nil {
				return nil, err
			}
			if now.Base == nil && now.IsKept() && !r.view.Denies(place) {
				grounds = append(grounds, Change{place, now.On(&Base{Version: now}), now})
			}
		}
	}
	return grounds, nil
}
