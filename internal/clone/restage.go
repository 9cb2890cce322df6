package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// stageAgain writes kept changes into the view. It spares newer staged changes, and
// reports whether the step still holds the only copy of a file.
func (c *Clone) stageAgain(dir *nofollow.Dir, changes []history.Change, newer []*item) (superseded bool, err error) {
	for _, change := range changes {
		if !slices.ContainsFunc(c.areas, func(a *area) bool { return a.path == change.Root }) {
			return false, problem.New("the step has changes in %s, which is no longer this project's git folder", change.Root)
		}
	}
	for _, a := range c.areas {
		own := slices.DeleteFunc(slices.Clone(changes), func(change history.Change) bool { return change.Root != a.path })
		if len(own) == 0 {
			continue
		}
		spared, err := a.stageAgain(dir, own, filter(newer, func(it *item) bool { return it.area == a }))
		// Before the step goes, which is the only other record of the bases.
		a.saveLedger(true)
		superseded = superseded || spared
		if err != nil {
			return false, err
		}
	}
	return superseded, nil
}

func (a *area) stageAgain(dir *nofollow.Dir, changes []history.Change, newer []*item) (superseded bool, err error) {
	if err := a.layer.Refresh(); err != nil {
		return false, err
	}
	newerAt, newerLeaves := map[string]*item{}, relpath.Set{}
	for _, it := range newer {
		newerAt[it.path] = it
		if !it.own.IsFolder() {
			newerLeaves[it.path] = true
		}
	}
	writes, host, view := map[string]write{}, a.host.Speller(), a.view.Speller()
	var masked []string
	defer func() {
		for _, name := range masked {
			_ = a.scratch.Unlink(name)
		}
	}()
	for _, change := range changes {
		if it := newerAt[change.Path]; it == nil || it.state != track.Conflict {
			a.restoreBase(change, host)
		}
		if newerAt[change.Path] != nil || newerLeaves.Covers(change.Path) {
			superseded = superseded || change.Own.HasContent()
			continue
		}
		source, err := a.keptSource(dir, change)
		if err != nil {
			return false, err
		}
		if a.needsMasking(change) {
			// The step is all that remembers a real value which the host no longer has.
			superseded, masked = true, append(masked, source.Name)
		}
		if err := a.planWrite(source, change, view, writes); err != nil {
			return false, err
		}
	}
	return superseded, a.rewrite(a.withParents(writes))
}

func (a *area) needsMasking(change history.Change) bool {
	return change.Own.Type == nofollow.File && !change.Masked && a.masks.Covers(change.Path)
}

func (a *area) restoreBase(change history.Change, hostNames *nofollow.Speller) {
	e := a.ledger.Root.Ensure(change.Path)
	// The host's version may have been away and come back by an undo.
	if host, err := hostNames.Stat(change.Path); err == nil && a.ledger.Alike(host, change.Base) {
		change.Base = host
	}
	e.Rebase(change.Base, change.Doubt)
	e.Index, e.Content, e.Covers, a.dirty = change.Index, change.Content, e.Covers || !change.Own.IsFolder(), true
}

// keptSource returns a kept change's content, if it has any, as commands may see it.
func (a *area) keptSource(dir *nofollow.Dir, change history.Change) (nofollow.Version, error) {
	if !change.Own.HasContent() {
		return nofollow.Version{Stamp: change.Own}, nil
	}
	source, err := history.Blob(dir, change.Blob)
	if err != nil || !a.needsMasking(change) {
		return source, err
	}
	return a.masks.MaskKept(change.Path, source)
}

func (a *area) planWrite(source nofollow.Version, change history.Change, view *nofollow.Speller, writes map[string]write) (err error) {
	w := write{path: change.Path, to: source.Stamp, source: source, forced: true}
	if w.from, err = view.Stat(change.Path); err != nil {
		return err
	}
	if w.from.IsFolder() && w.to.HasContent() {
		if err := a.contestContents(w.path); err != nil {
			return err
		}
	}
	same := w.from.Like(w.to)
	if same && w.to.HasContent() {
		same, _ = w.source.Equal(nofollow.Version{Dir: a.view, Name: w.path, Stamp: w.from})
	}
	if !same {
		writes[w.path] = w
	}
	return nil
}

// contestContents makes a conflict of all that a folder shows, before a kept file
// takes its place. What the step itself deleted there gets its base back afterwards.
func (a *area) contestContents(folder string) error {
	return a.view.Walk(folder, func(name string, _ stamp) error {
		if name != folder {
			a.ledger.Root.Ensure(name).Rebase(stamp{}, false)
		}
		return nil
	})
}

// withParents orders writes, and adds the folders that the host has taken away since.
func (a *area) withParents(writes map[string]write) []write {
	parents := relpath.Set{}
	var ordered []write
	for _, w := range writes {
		ordered = append(ordered, w)
		if w.to.Exists() {
			parents.AddAbove(w.path)
		}
	}
	for name := range parents {
		if _, planned := writes[name]; planned {
			continue
		}
		if now, _ := a.view.Stat(name); !now.IsFolder() {
			ordered = append(ordered, write{path: name, from: now, to: history.NewFolder, forced: true})
			a.ledger.Root.Ensure(name).Rebase(stamp{}, false)
		}
	}
	slices.SortFunc(ordered, func(x, y write) int { return relpath.Compare(x.path, y.path) })
	return ordered
}
