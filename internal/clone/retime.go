package clone

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// noteHostEdits keeps a bounded list, which spares an apply a walk of the project.
func (a *area) noteHostEdits(report watch.Report) {
	const most = 10_000
	if report.Empty() && a.hostEdits != nil {
		return
	}
	now := time.Now().UnixNano()
	if report.Incomplete || a.hostEdits == nil || len(a.hostEdits) > most {
		a.hostEdits, a.heardSince = map[string]hostEdit{}, now
	}
	for name, event := range report.Paths {
		if event != watch.Gone && !gitdir.Holds(name) {
			a.hostEdits[name] = hostEdit{now, a.hostEdits[name].whole || event&watch.Came != 0}
		}
	}
}

// writtenOnHost returns the files that the host has written after a moment, but for running programs' own.
func (a *area) writtenOnHost(since int64) map[string]nofollow.Version {
	found := map[string]nofollow.Version{}
	var writers inuse.Writers
	edits := a.hostEdits
	if since < a.heardSince {
		edits = map[string]hostEdit{".": {heard: since, whole: true}}
	}
	for top, edit := range edits {
		if edit.heard < since {
			continue
		}
		// What cannot be listed takes part in no build.
		_ = a.host.Walk(top, func(name string, host stamp) error {
			if host.IsFolder() && (!edit.whole || path.Base(name) == gitdir.Name || a.host.CheckReadable(name) != nil) {
				return fs.SkipDir
			}
			if host.Type == nofollow.File && host.ModTime > since && !isRecord(name) && writers.Of(a.host, name) == "" {
				found[name] = nofollow.Version{Dir: a.host, Name: name, Stamp: host}
			}
			return nil
		})
	}
	return found
}

// arrives reports whether applying an item shows the host a write that happened just now.
// A new or unchanged file whose time a command chose, as tar and `touch -d` do, keeps that.
func (it *item) arrives() bool {
	const slack = int64(2 * time.Second)
	switch {
	case it.own.Type != nofollow.File || it.gitFolder != "":
		return false
	case it.host.Type != nofollow.File || it.state == track.Touched:
		return it.own.ChangeTime-it.own.ModTime < slack
	case it.own.ModTime == it.host.ModTime && it.area.outside == nil:
		same, _ := it.ownVersion().Equal(it.hostVersion())
		return !same
	}
	return true
}

// timesForHost returns new modification times, by shown path, for some of the items that are to be applied.
func (c *Clone) timesForHost(items []*item, automatic bool) map[string]int64 {
	items = filter(items, (*item).arrives)
	if len(items) == 0 {
		return nil
	}
	since, versions := items[0].own.ChangeTime, map[string]nofollow.Version{}
	for _, it := range items {
		since, versions[it.shown()] = min(since, it.own.ChangeTime), it.ownVersion()
	}
	written := c.areas[0].writtenOnHost(since)
	maps.DeleteFunc(written, func(name string, _ nofollow.Version) bool { _, replaced := versions[name]; return replaced })
	others := c.newestOf(written)
	overtaken := slices.ContainsFunc(items, func(it *item) bool {
		return others.any() >= it.own.ModTime || it.state != track.Touched && it.host.ModTime >= it.own.ModTime && it.host.Type == nofollow.File
	})
	// Ninja and Python remember exact times, so those stay where they can. But while
	// changes waited for review, a build outside the project may have gone unseen.
	if !overtaken && (automatic || slices.ContainsFunc(items, func(it *item) bool { return roleOf(it.ownVersion()) == product })) {
		return nil
	}
	if others.any() != 0 {
		roles := c.rolesOf(versions)
		for _, it := range items {
			if it.host.ModTime < it.own.ModTime && (arrival{it.own.ModTime, it.host.ModTime, roles[it.shown()]}).mayBeStale(others) {
				delete(versions, it.shown())
			}
		}
	}
	return presentTimes(versions)
}

// retimeRestored gives the present to the text and tracked files that an undo brings back. A
// product keeps its time, which alone tells whether it is older than its sources.
func (c *Clone) retimeRestored(edits []journal.Edit) {
	versions, indexes := map[string]nofollow.Version{}, map[string]int{}
	for i, edit := range edits {
		name := path.Join(edit.Root, edit.Path)
		if edit.After.Type == nofollow.File && !gitdir.Holds(name) && edit.Root != c.config.Git.CommonDir && edit.Root != c.config.Home {
			name = strings.TrimPrefix(name, c.config.Project+"/")
			versions[name], indexes[name] = edit.Source, i
		}
	}
	roles := c.rolesOf(versions)
	maps.DeleteFunc(versions, func(name string, _ nofollow.Version) bool { return roles[name] == product })
	for name, present := range presentTimes(versions) {
		edits[indexes[name]].After.ModTime = present
	}
}

// retimeMoves is retimeView for an undo.
func (c *Clone) retimeMoves(moves []*history.Move, view *scannedView) (finish func()) {
	before := map[string]stamp{}
	for _, m := range moves {
		if m.Root == c.config.Project && m.Unit == "" && !m.From.Equal(m.To) {
			before[m.Path] = m.From.Stamp
		}
	}
	return c.retimeView(slices.Collect(maps.Values(view.items)), before)
}

// retimeView comes before the view loses some versions of the project's files, given a whole scan.
// Its result comes after, and gives the present to the files that changed.
func (c *Clone) retimeView(items []*item, before map[string]stamp) (finish func()) {
	a := c.areas[0]
	staying := map[string]nofollow.Version{}
	for _, it := range items {
		if _, goes := before[it.path]; it.area == a && it.staged() && !goes && it.own.Type == nofollow.File && it.gitFolder == "" && !isRecord(it.path) {
			staying[it.path] = it.ownVersion()
		}
	}
	return func() {
		// First, or the overlay would copy a real secret file.
		if a.coverSecrets() == nil {
			a.retime(c.changedSources(before, staying))
		}
	}
}

// changedSources returns the view's files that are no longer as before, and are safe to make new.
func (c *Clone) changedSources(before map[string]stamp, staying map[string]nofollow.Version) map[string]nofollow.Version {
	const few, largest = 1000, 64 << 20 // An overlay has to copy each.
	view, arrived := c.areas[0].view, map[string]nofollow.Version{}
	for name, old := range before {
		if old.Type != nofollow.File || gitdir.Holds(name) {
			continue
		}
		if now, _ := view.Stat(name); now.Type == nofollow.File && now.ModTime != old.ModTime && now.Size <= largest {
			arrived[name] = nofollow.Version{Dir: view, Name: name, Stamp: now}
		}
	}
	if len(arrived) == 0 {
		return nil
	}
	others, many := c.newestOf(staying), len(arrived) > few
	for name, role := range c.rolesOf(arrived) {
		if role == product || role == text && many || (arrival{arrived[name].Stamp.ModTime, before[name].ModTime, role}).mayBeStale(others) {
			delete(arrived, name)
		}
	}
	return arrived
}

func (a *area) retime(files map[string]nofollow.Version) {
	present := presentTimes(files)
	for name, file := range files {
		e, host := a.ledger.Root.Find(name), stamp{}
		own, _ := a.own.Stat(name)
		follows := !e.CloneChanged(own)
		if follows {
			host = e.Base
		} else if !own.Exists() {
			host, _ = a.host.Stat(name)
			follows = true
		}
		// A file that commands cannot change keeps its time.
		if follows && host.Size != file.Stamp.Size || a.view.SetModTime(name, present[name]) != nil || !follows {
			continue
		}
		own, _ = a.own.Stat(name)
		if own.Size == file.Stamp.Size && own.ModTime == present[name] {
			a.markTakenOver(&write{path: name, result: own, to: host})
			a.ledger.Root.Find(name).Kept = true
		}
	}
}

// hostEdit says when a change was heard of, and whether a whole folder came.
type hostEdit struct {
	heard int64
	whole bool
}
