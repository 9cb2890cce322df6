package clone

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// finishUndo takes the view to the end of an undo that a crash cut short.
func (c *Clone) finishUndo() error {
	if !c.history.Head.Moving {
		return nil
	}
	items, err := c.syncAll()
	if err != nil {
		return err
	}
	view := c.viewOf(items)
	plan, err := c.history.Resume(view)
	if err != nil {
		return err
	}
	defer plan.Close()
	return c.moveView(plan, view)
}

// moveView makes the view what an undo that is recorded says.
func (c *Clone) moveView(plan *history.Reversal, view *scannedView) error {
	c.knownChange = nil
	retime := c.retimeMoves(plan.View, view)
	following := relpath.Set{}
	for _, a := range c.areas {
		moves := slices.DeleteFunc(slices.Clone(plan.View), func(m *history.Move) bool { return m.Root != a.path })
		if len(moves) == 0 {
			continue
		}
		err := c.stageAgain(a, plan, moves, following)
		a.saveLedger(true)
		if err != nil {
			return err
		}
	}
	if len(following) > 0 {
		items, err := c.syncAll()
		if err != nil {
			return err
		}
		chosen := filter(items, func(it *item) bool {
			return following[filepath.Join(it.area.path, it.path)] && (it.staged() || it.isWritten())
		})
		if err := c.follow(items, chosen); err != nil {
			return err
		}
	}
	if err := c.unprune(plan.View); err != nil {
		return err
	}
	retime()
	items, err := c.sync(tidy)
	if err != nil {
		return err
	}
	c.restamp(plan.View, c.viewOf(items))
	return nil
}

// unprune brings back the host's objects that a command has removed, which no step has. The pack that replaced them may just have gone.
func (c *Clone) unprune(moves []*history.Move) error {
	if !slices.ContainsFunc(moves, func(m *history.Move) bool { return m.Object && !m.To.Stamp.Exists() }) {
		return nil
	}
	items, err := c.syncAll()
	for _, members := range byGitFolder(items) {
		a := members[0].area
		pruned := filter(members, func(it *item) bool { return it.state == track.Frozen && !it.own.Exists() && a.git.IsObject(it.path) })
		if err == nil {
			err = a.catchUp(behind(pruned), false)
		}
	}
	return err
}

func behind(items []*item) []*item {
	for _, it := range items {
		it.state = track.Behind
	}
	return items
}

// restamp tells the head which files hold the versions that were written, so that no scan reads them again.
func (c *Clone) restamp(moves []*history.Move, view *scannedView) {
	for _, m := range moves {
		switch it := view.items[m.Full()]; {
		case m.Outside || m.To.Base == nil:
		case it == nil || !it.isWritten():
			c.history.Head.Set(m.Root, m.Path, history.Version{})
		case it.isWorkingFile() && !it.entry.Base.Like(m.To.Base.Stamp): // It has been merged since.
		case it.own.Type == m.To.Stamp.Type && it.own.Size == m.To.Stamp.Size && (m.From.Equal(m.To) || !it.own.Same(m.From.Stamp)):
			m.To.Stamp = it.own
			c.history.Head.Set(m.Root, m.Path, m.To)
		}
	}
	c.history.Head.Moved()
	_ = c.history.SaveHead() // Without it they are read once more.
}

// stageAgain writes an area's staged versions into the view. It adds the paths that are to follow the host to following.
func (c *Clone) stageAgain(a *area, plan *history.Reversal, moves []*history.Move, following relpath.Set) error {
	if err := a.layer.Refresh(); err != nil {
		return err
	}
	leaves, above, filled := outline(moves)
	host, shown := a.host.Speller(), a.view.Speller()
	var writes []write
	var faked []string
	for _, m := range moves {
		now, err := host.Stat(m.Path)
		if err != nil {
			return err
		}
		onHost := nofollow.Version{Dir: a.host, Name: m.Path, Stamp: now}
		w := write{path: m.Path, to: m.To.Stamp, source: m.Source, forced: true}
		switch {
		case m.To.Base != nil:
			c.restoreBase(a, m, plan.OnHost(m), onHost)
		case m.Outside && plan.OnHost(m) != nil:
			e := a.ledger.Root.Ensure(m.Path)
			e.MarkSynced(a.own.Version(m.Path).Stamp, now)
			e.Doubt, a.dirty = !m.To.Equal(plan.OnHost(m).To), true
			continue
		case !m.Outside && filled[m.Path] && m.To.Stamp.IsFolder() && !now.IsFolder():
			// The host has given the folder up, and it stays for what is staged in it.
			a.ledger.Root.Ensure(m.Path).MarkSynced(m.To.Stamp, m.To.Stamp)
		case !m.Outside && (above[m.Path] || leaves.Covers(m.Path)):
			// It is in the way of a staged version, or that needs it, so it cannot wait.
			a.ledger.Root.Ensure(m.Path).Rebase(now, false)
			w.to, w.source = now, a.masks.Shown(onHost)
		default:
			following[m.Full()] = true
			continue
		}
		masked, err := a.withFakes(m, w.source)
		if err != nil {
			return err
		}
		if masked != w.source {
			defer a.release(masked)
			w.source, faked = masked, append(faked, m.Path)
		}
		if w.from, err = shown.Stat(m.Path); err != nil {
			return err
		}
		a.coverIfNewFolder(w)
		lacksSpare := a.claimSpare(m, now)
		if lacksSpare || a.isNeeded(w) {
			writes = append(writes, w)
		}
	}
	c.noticeCutOff(a, writes)
	c.noticeFaked(plan, faked)
	if err := a.rewrite(writes); err != nil {
		return err
	}
	return a.restoreTables(moves)
}

func (c *Clone) noticeFaked(plan *history.Reversal, faked []string) {
	if len(faked) > 0 && len(plan.Real) == 0 {
		c.notify("apply that before the session stops, which forgets what they stand for", "%s came back with fakes for its real values", history.ListSome(faked))
	}
}

// restoreTables brings back those that a restored list names, and that no step has because both sides had removed them.
func (a *area) restoreTables(moves []*history.Move) error {
	var placements []placement
	for _, m := range moves {
		if !strings.HasSuffix("/"+m.Path, "/reftable/tables.list") || m.To.Base == nil || a.openBases() == nil {
			continue
		}
		for table := range strings.FieldsSeq(string(a.view.ReadSmall(m.Path))) {
			name := path.Join(path.Dir(m.Path), path.Base(table))
			kept := a.gits.files.Version(path.Join(basesOf(m.Unit), name))
			if kept.Stamp.HasContent() && !a.view.Version(name).Stamp.Exists() {
				placements = append(placements, placement{path: name, to: kept, base: kept.Stamp, unchanged: true})
			}
		}
	}
	_, err := a.placeAll(placements)
	return err
}

// outline returns the staged paths that are no folders, the folders above all staged ones, and those that hold something.
func outline(moves []*history.Move) (leaves, above, filled relpath.Set) {
	leaves, above, filled = relpath.Set{}, relpath.Set{}, relpath.Set{}
	for _, m := range moves {
		if m.To.Base != nil {
			leaves[m.Path] = !m.To.Stamp.IsFolder()
			above.AddAbove(m.Path)
		}
		if m.To.Base != nil && m.To.Stamp.Exists() {
			filled.AddAbove(m.Path)
		}
	}
	return leaves, above, filled
}

// withFakes returns source, or a scratch file if the move kept real values.
func (a *area) withFakes(m *history.Move, source nofollow.Version) (nofollow.Version, error) {
	if m.Source.Dir != nil && m.To.Base != nil && m.To.Stamp.Type == nofollow.File && !m.To.Masked && a.masks.Masks(m.Path) {
		return a.masks.MaskKept(m.Path, source)
	}
	return source, nil
}

// coverIfNewFolder keeps what such a folder hides of the host's from reading as a command's deletion.
func (a *area) coverIfNewFolder(w write) {
	if w.to.IsFolder() && !w.from.IsFolder() {
		a.ledger.Root.Ensure(w.path).Covers = true
	}
}

// claimSpare marks an object that the undo of an apply leaves on the host, which may prune it. It reports whether the clone needs a copy.
func (a *area) claimSpare(m *history.Move, host stamp) bool {
	if !m.Object || m.To.Base == nil || !m.To.Stamp.HasContent() || !host.Exists() {
		return false
	}
	for name := m.Path; a.git.IsObject(name); name = path.Dir(name) {
		a.ledger.Root.Ensure(name).Needed = true
	}
	return m.Source.Dir != nil && !a.own.Version(m.Path).Stamp.Exists()
}

func (a *area) isNeeded(w write) bool {
	if !w.to.HasContent() {
		return !w.from.Like(w.to)
	}
	if w.source.Dir == nil {
		return false
	}
	same := w.from.Like(w.source.Stamp)
	if same {
		same, _ = w.source.Equal(nofollow.Version{Dir: a.view, Name: w.path, Stamp: w.from})
	}
	return !same
}

func (c *Clone) noticeCutOff(a *area, writes []write) {
	var names []string
	open := a.openFiles()
	for _, w := range writes {
		if open[w.path] {
			names = append(names, a.shown(w.path))
		}
	}
	c.noticeDropped(names)
}

// restoreBase tells the ledger which of the host's versions a move's result came from. That may have been away, and come back by an undo.
func (c *Clone) restoreBase(a *area, m, onHost *history.Move, host nofollow.Version) {
	e, base := a.ledger.Root.Ensure(m.Path), *m.To.Base
	e.Covers, a.dirty = e.Covers || !m.To.Stamp.IsFolder(), true
	defer func() {
		// The head's base counts only while it has the ledger's stamp.
		m.To.Base = &base
		if !m.Outside {
			a.head.Set(m.Root, m.Path, m.To)
		}
	}()
	if onHost == nil && m.From.Base != nil && m.From.Base.Equal(base.Version) {
		e.Synced = false
		base.Stamp = m.From.Base.Stamp
		return
	}
	isHosts := host.Stamp.Like(base.Stamp) || onHost != nil && onHost.To.Equal(base.Version)
	if !isHosts && base.Blob.Sum != "" && a.outside == nil {
		now, _ := c.history.Observe(a.masks.Shown(host), base.Version)
		isHosts = now.Equal(base.Version)
	}
	if isHosts {
		base.Stamp = host.Stamp
	}
	e.Rebase(base.Stamp, base.Doubt)
	e.Index, e.Content = base.Index, base.Content
}
