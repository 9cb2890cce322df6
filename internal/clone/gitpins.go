package clone

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Working files follow the host at once. Where git in the sandbox cannot follow too, it would take the
// host's commits for uncommitted work. So the files that those changed go back, and are pinned there.

func (a *area) pins() relpath.Set {
	if a.gits.pins == nil {
		a.gits.pins = relpath.Set{}
		a.ledger.Root.Walk(".", func(folder, name string, e *track.Entry) bool {
			if e.Pinned {
				a.gits.pins[relpath.Join(folder, name)] = true
			}
			return true
		})
	}
	return a.gits.pins
}

func (a *area) isPinned(name string) bool {
	e := a.ledger.Root.Find(name)
	return e != nil && e.Pinned
}

func (a *area) hasPins(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !a.isPinned(name) })
}

// releasePins lets go of those that no git folder needs any more, and reports whether there were any.
func (c *Clone) releasePins() (released bool) {
	project := c.areas[0]
	if len(project.pins()) == 0 {
		return false
	}
	needed := relpath.Set{}
	for _, a := range c.inside() {
		for _, g := range a.gits.staged {
			if g.diverged && g.failure != nil {
				return false // Nothing is known of what it needs.
			}
			for _, name := range g.pins {
				needed[name] = true
				needed.AddAbove(name)
			}
		}
	}
	for name := range project.pins() {
		if needed[name] {
			continue
		}
		if e := project.ledger.Root.Find(name); e != nil {
			e.Pinned, project.dirty, released = false, true, true
			project.written.Add(name)
		}
		delete(project.pins(), name)
	}
	if len(project.pins()) == 0 {
		project.dropBases(pinnedBases)
	}
	return released
}

// pin returns the files that are pinned for the checkouts of a folder that stays on its base.
func (c *Clone) pin(k *comparison) (pinned []string, err error) {
	a := k.project
	var placements []placement
	for _, t := range k.trees() {
		names, err := t.between(t.Base, t.Host)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, a.isConcealed) {
			pinned = append(pinned, name)
			if a.isPinned(name) {
				continue
			}
			if p, err := t.pinOf(name); err == nil {
				placements = append(placements, p)
			} else if !errors.Is(err, errNoFile) {
				return nil, err
			}
		}
	}
	placements = a.withFolders(placements)
	for _, p := range placements {
		a.pins()[p.path] = true
		if p.unchanged {
			a.keepBase(pinnedBases, p.path, p.base, p.to)
		}
	}
	err = c.placeQuietly(a, placements)
	for _, name := range pinned {
		// One that stays as it is, since it never took in the host's commits.
		if e := a.ledger.Root.Find(name); e != nil && a.isStaged(name) {
			e.Pinned, a.dirty, a.pins()[name] = true, true, true
		}
	}
	return slices.DeleteFunc(pinned, func(name string) bool { return !a.isPinned(name) }), err
}

// pinOf takes the host's commits out of a working file. It fails with errNoFile where there is nothing to write.
func (t gitTree) pinOf(name string) (placement, error) {
	a := t.project
	shown, host := a.view.Version(name), a.host.Version(name)
	p := placement{path: name, from: shown.Stamp, pinned: true}
	if !a.isStaged(name) {
		file, err := t.file(t.indexed(name))
		p.to, p.base, p.unchanged = file, file.Stamp, true
		if err == nil && !file.Stamp.Exists() && !shown.Stamp.HasContent() {
			err = errNoFile
		}
		return p, err
	}
	if a.ledger.Root.Find(name).HostChanged(host.Stamp) || shown.Stamp.Type != nofollow.File {
		return p, errNoFile
	}
	before, errBefore := t.committed(t.Base, name)
	base, err := t.file(before)
	if err := cmp.Or(errBefore, err); err != nil || base.Stamp.Type != nofollow.File || host.Stamp.Type != nofollow.File {
		return p, cmp.Or(err, errNoFile)
	}
	var texts [3][]byte
	for i, version := range []nofollow.Version{host, shown, base} {
		if texts[i], err = version.Bytes(merge.MaxSize); err != nil {
			return p, errNoFile
		}
	}
	own, clean := merge.Text(texts[0], texts[1], texts[2])
	if !clean {
		return p, errNoFile
	}
	p.to, err = t.store(own, shown.Stamp.Permissions())
	p.base, p.baseContent = base.Stamp, base
	return p, err
}

// withFolders adds the folders that pinned files need, where the host has removed them.
func (a *area) withFolders(placements []placement) []placement {
	taken := map[string]int{}
	for i, p := range placements {
		taken[p.path] = i
	}
	for _, p := range placements {
		for folder := path.Dir(p.path); p.to.Stamp.Exists() && folder != "."; folder = path.Dir(folder) {
			made := stamp{Type: nofollow.Folder, Mode: 0o755}
			shown := a.view.Version(folder).Stamp
			if i, found := taken[folder]; found {
				placements[i].to, placements[i].base = nofollow.Version{Stamp: made}, made
			} else if !shown.Exists() && !a.isStaged(folder) {
				taken[folder] = len(placements)
				placements = append(placements, placement{path: folder, to: nofollow.Version{Stamp: made}, base: made, unchanged: true, pinned: true})
			}
		}
	}
	return placements
}
