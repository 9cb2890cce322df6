package clone

import (
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// The clone's version of a git index differs from the host's in two ways. Denied and
// masked files are marked, so that git does not look at them and sees no change. And in a
// copy, entries have the copy's stat data, or git would read every file at every call.
// Neither counts as a change, and neither reaches the host.

// indexes is what an area knows of the git indexes in it.
type indexes struct {
	// marked is, by index, every entry that was ever marked. It is stored, since marks outlast the daemon.
	marked  map[string]relpath.Set
	adapted map[string]adaptedIndex
	// synced is the ledger's Fresh when they were last looked at.
	synced int64

	// ownStats says that the view's files are copies, with stat data of their own. The rest serves that.
	ownStats  bool
	workTrees relpath.Set
	// unknown weighs the files that were copied since the indexes got their stat data.
	unknown int64
	// due is when files that were too young for that no longer are, or 0.
	due int64
}

// adaptedIndex is an index as it was left.
type adaptedIndex struct {
	checkout
	version   stamp
	concealed []string
}

// noteCopy counts a file that git would have to read.
func (x *indexes) noteCopy(file stamp) {
	const costOfOpening = 64 << 10
	x.unknown += file.Size + costOfOpening
}

// adaptIndexes comes after a sync, whose items it keeps true.
func (c *Clone) adaptIndexes(items []*item) error {
	const tolerable = 4 << 20
	project, news := c.areas[0], false
	x := &project.indexes
	for _, a := range c.inside() {
		news = news || a.indexes.synced != a.ledger.Fresh
		a.indexes.synced = a.ledger.Fresh
	}
	restat := x.ownStats && (x.workTrees == nil || x.unknown > tolerable || x.due != 0 && time.Now().UnixNano() > x.due)
	if !news && !restat {
		return nil
	}
	if restat {
		x.workTrees, x.unknown, x.due = relpath.Set{}, 0, 0
		project.ledger.Root.Walk(".", func(folder, name string, _ *track.Entry) bool {
			if name == gitdir.Name {
				x.workTrees[folder] = true
			}
			return name != gitdir.Name
		})
	}
	tops, concealed := project.aboveConcealed(), project.concealed()
	maps.Copy(tops, x.workTrees)
	for name := range project.marks()[formerTops] {
		tops[name] = true
	}
	var err error
	for _, k := range c.checkoutsAt(tops) {
		err = errors.Join(err, k.adaptIndex(concealed, restat, items))
	}
	return err
}

// formerTops is the key under which the project's marks list the work trees that have any.
const formerTops = "."

func (a *area) marks() map[string]relpath.Set {
	if a.indexes.marked == nil {
		a.indexes.marked = map[string]relpath.Set{}
		// Without the file, marks are still known by having both flags.
		if err := statefile.Read(a.file("marks"), &a.indexes.marked); err != nil && !nofollow.IsGone(err) {
			a.indexes.marked = map[string]relpath.Set{formerTops: {".": true}}
		}
	}
	return a.indexes.marked
}

// rememberMarks must come before the marks are made.
func (a *area) rememberMarks(key string, names []string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return !a.marks()[key][name] }) {
		return nil
	}
	next := maps.Clone(a.marks())
	next[key] = relpath.SetOf(slices.AppendSeq(names, maps.Keys(next[key])))
	if err := statefile.WriteDurably(a.file("marks"), next); err != nil {
		return err
	}
	a.indexes.marked = next
	return nil
}

// adaptIndex passes over an index that git is writing, or could not read either.
func (k checkout) adaptIndex(concealed []string, restat bool, items []*item) error {
	a, name := k.area, k.index()
	shown, _ := a.view.Stat(name)
	last := a.indexes.adapted[name]
	if shown.Same(last.version) && slices.Equal(concealed, last.concealed) && (!restat || a.hasChanged(name)) {
		return nil // A staged index is not rewritten at leisure, or it would no longer be the one that was reviewed.
	}
	if lock, _ := a.own.Stat(name + ".lock"); shown.Type != nofollow.File || lock.Exists() && a.live {
		return nil
	}
	host, current := a.host.Version(name), a.own.Version(name)
	if !current.Stamp.Exists() {
		current = host
	}
	index, err := gitfile.ReadIndex(current, a.own, a.host)
	if err != nil {
		return nil //nolint:nilerr // Git reports a damaged index itself, and commands must run to mend it.
	}
	ofHost := gitdir.HostIndex(host, a.own)
	marked, changed := k.mark(index, ofHost)
	modTime := current.Stamp.ModTime
	if a.indexes.ownStats {
		// Git may compare change times by the second, so it would miss a write in that of the copying.
		cutoff := time.Now().Add(-clockTick).Truncate(time.Second).UnixNano()
		if k.giveOwnStats(index, ofHost, host.Stamp.ModTime, cutoff) {
			changed, modTime = true, k.trustedUntil(index, ofHost, modTime, cutoff)
		}
	}
	if len(marked) > 0 {
		if err := errors.Join(k.project.rememberMarks(formerTops, []string{k.top}), a.rememberMarks(name, marked)); err != nil {
			return err
		}
	}
	if changed {
		if done, err := a.replaceIndex(current, index, modTime, items); !done {
			return err
		}
		shown, _ = a.view.Stat(name)
	}
	a.indexes.adapted[name] = adaptedIndex{k, shown, concealed}
	return nil
}

// hasChanged reports whether a command has written a file that the clone holds.
func (a *area) hasChanged(name string) bool {
	own, _ := a.own.Stat(name)
	return a.ledger.Root.Find(name).CloneChanged(own)
}

// replaceIndex takes no lock, which would make git fail. The new index stages what the old one
// does, so a git that has read the old one loses nothing by writing over it.
func (a *area) replaceIndex(current nofollow.Version, index *gitfile.Index, modTime int64, items []*item) (done bool, err error) {
	source, err := a.scratchIndex(index, stamp{Mode: current.Stamp.Mode, ModTime: modTime})
	if err != nil {
		return false, err
	}
	defer func() { _ = a.scratch.Unlink(source.Name) }()
	writes := []write{{path: current.Name, from: current.Stamp, to: current.Stamp, source: source, yields: true, unowned: current.Dir == a.host}}
	err = layer.IgnoreOutOfReach(a.rewrite(writes))
	w := writes[0]
	if !w.done {
		return false, err
	}
	if e := a.ledger.Root.Find(w.path); !w.unowned && !e.CloneChanged(w.from) {
		e.Own, a.dirty = w.result, true
	}
	for _, it := range items {
		if it.area == a && it.path == w.path {
			it.own = w.result
		}
	}
	return true, err
}

func (a *area) scratchIndex(index *gitfile.Index, like stamp) (nofollow.Version, error) {
	content := index.Encode()
	like.Size = int64(len(content))
	return a.scratch.Store(content, like)
}

// mark marks the entries of concealed files, and no others. It returns their paths.
func (k checkout) mark(index, host *gitfile.Index) (marked []string, changed bool) {
	for i := range index.Entries {
		e := &index.Entries[i]
		skip, name := k.area.skipForHost(k.index(), e, host), k.inProject(e.Path)
		// A secret file that a command has added stays visible, to be taken out again.
		concealed := k.project.hidden.MayCover(name) || k.project.masks.Alters(name) && host.Find(e.Path) != nil
		if concealed && (e.IsFile() || e.IsSubmodule()) {
			skip, marked = gitfile.SkipAlways, append(marked, e.Path)
		}
		changed = changed || skip != e.Skip()
		e.SetSkip(skip)
	}
	return marked, changed
}

// skipForHost returns an entry's flags without the clone's mark. Git may drop one flag of a
// mark, and `git mv` takes both to another path.
func (a *area) skipForHost(indexPath string, e *gitfile.Entry, host *gitfile.Index) gitfile.Skip {
	marks := a.marks()
	if !marks[indexPath][e.Path] && (e.Skip() != gitfile.SkipAlways || len(marks) == 0) {
		return e.Skip()
	}
	if ofHost := host.Find(e.Path); ofHost != nil {
		return ofHost.Skip()
	}
	return 0
}

// clockTick is how far the clock that stamps files may lag.
const clockTick = 20 * time.Millisecond

// giveOwnStats vouches for a copy made before cutoff where the host's index, written at hostTime, vouches for the original.
func (k checkout) giveOwnStats(index, host *gitfile.Index, hostTime, cutoff int64) (changed bool) {
	for i := range index.Entries {
		e := &index.Entries[i]
		name := k.inProject(e.Path)
		ofHost, file := host.Find(e.Path), k.project.ledger.Root.Find(name)
		switch {
		case !gitdir.SameFile(e, ofHost) || file == nil || !file.Synced || file.Doubt || k.project.masks.Alters(name):
		case !gitdir.Describes(ofHost.Stat, file.Base) || file.Base.ModTime >= hostTime || gitdir.Describes(e.Stat, file.Own):
		case file.Own.ChangeTime >= cutoff:
			k.project.indexes.due = cutoff + int64(time.Second+clockTick)
		default:
			e.Stat, changed = gitdir.StatOf(file.Own, e.Stat.Device), true
		}
	}
	return changed
}

// trustedUntil returns the time for an index that had modTime. Git reads each file that is as new as
// its index, as a fresh copy may be. So the time moves on, unless an entry needs that doubt.
func (k checkout) trustedUntil(index, host *gitfile.Index, modTime, cutoff int64) int64 {
	for _, e := range index.Entries {
		if ofHost := host.Find(e.Path); e.Stat.ModTime.Seconds < gitfile.TimeOf(modTime).Seconds || ofHost != nil && ofHost.Stat == e.Stat {
			continue
		}
		if file, _ := k.project.own.Stat(k.inProject(e.Path)); !gitdir.Describes(e.Stat, file) || file.ChangeTime >= cutoff {
			return modTime
		}
	}
	return max(modTime, cutoff)
}

// indexForHost returns the clone's index with the host's flags in place of marks, or nil
// if the item is no index or needs no change. With stats, it also gets the host's stat data back.
func (it *item) indexForHost(stats bool) *gitfile.Index {
	a := it.area
	stats = stats && a.indexes.ownStats
	if it.gitFolder == "" || path.Base(it.path) != "index" || !stats && len(a.marks()) == 0 {
		return nil
	}
	index, err := gitfile.ReadIndex(it.ownVersion(), a.own, a.host)
	if err != nil {
		return nil
	}
	host, changed := gitdir.HostIndex(it.hostVersion(), a.own), false
	for i := range index.Entries {
		e, before := &index.Entries[i], index.Entries[i]
		e.SetSkip(a.skipForHost(it.path, e, host))
		if ofHost := host.Find(e.Path); stats && gitdir.SameFile(e, ofHost) {
			e.Stat = a.indexes.adapted[it.path].lastingStat(ofHost, it.host)
		}
		changed = changed || *e != before
	}
	if !changed {
		return nil
	}
	return index
}

// lastingStat returns the stat data of a host's entry for use in a later index. Git
// distrusts an entry from the second in which its index was written, and would no longer.
func (k checkout) lastingStat(e *gitfile.Entry, index stamp) gitfile.Stat {
	if e.Stat.ModTime.Seconds < gitfile.TimeOf(index.ModTime).Seconds {
		return e.Stat
	}
	if k.project != nil {
		if file, _ := k.project.host.Stat(k.inProject(e.Path)); gitdir.Describes(e.Stat, file) && file.ModTime < index.ModTime {
			return e.Stat
		}
	}
	return gitfile.Stat{}
}

// ownIndexDigest is the digest that the clone's index would have on the host.
func (it *item) ownIndexDigest() string {
	if index := it.indexForHost(false); index != nil {
		return index.Digest()
	}
	return gitfile.IndexDigest(it.ownVersion(), it.area.host)
}
