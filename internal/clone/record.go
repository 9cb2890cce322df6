package clone

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The history's head has the last recorded version of each staged path. What a scan
// finds to differ from it is what commands have done since, whichever program did it.

// recording is what an area knows of the writes that have no step yet.
type recording struct {
	head    *history.Head
	history *history.History
	// holding says that a command runs, whose bases are held until its step. holders have them, in heldBytes.
	holding   bool
	holders   []*item
	heldBytes int64
	// rebased says that the head has a merge that its file lacks.
	rebased bool
	// unrecorded is where they may be; nil is anywhere.
	unrecorded track.Scope
	// quiet says that no process has lived since the last step.
	quiet bool
	// patience is how many new paths a scan may still find before it gives way with errLater, or 0 for any number.
	patience int
	// jobFiles is the paths that background jobs have written lately.
	jobFiles map[string]jobFile
	// hasWaiting says that the last cut has left an ongoing file out.
	hasWaiting bool
	// tagged says which folders are marked as caches.
	tagged map[string]bool
}

// errLater says that a command has changed so much that its caller should not wait for the step.
var errLater = errors.New("the step is recorded later")

// isWritten reports a version that a command has given the clone.
func (it *item) isWritten() bool {
	if it.state == track.Touched {
		return it.removesFolder() && !it.own.Exists()
	}
	return it.staged() && it.entry.CloneChanged(it.own) && !it.isDatabaseIndex()
}

// isDatabaseIndex reports the side file that means nothing without a connection.
func (it *item) isDatabaseIndex() bool { return it.path == it.database+sqlitefile.Index }

// isRecorded reports whether the head has the item's version.
func (it *item) isRecorded() bool {
	last := it.area.head.Get(it.area.path, it.path)
	return last != nil && history.IsUntouched(it.own, last.Stamp)
}

// changedOtherNames reports a new write to a file with hard links, of which a watcher names only one.
func (it *item) changedOtherNames() bool {
	last := it.area.head.Get(it.area.path, it.path)
	if it.own.Type != nofollow.File || !it.isWritten() || it.isRecorded() {
		return false
	}
	// A new name alone changes no other.
	if it.entry.Own.Inode != it.own.Inode && (last == nil || last.Stamp.Inode != it.own.Inode || last.Stamp.Like(it.own)) {
		return false
	}
	_, links, _ := it.area.own.Usage(it.path)
	return links > 1
}

// checkAgainstHead is called for each path that a scan judges, before the view follows the host there.
func (a *area) checkAgainstHead(name string, own stamp, staged bool) error {
	last := a.head.Get(a.path, name)
	if !staged && last != nil && last.Stamp.Same(own) {
		a.head.Set(a.path, name, history.Version{}) // The host has come to have the same.
	}
	if staged && a.patience > 0 && (last == nil || last.Stamp.Type != own.Type) {
		a.patience--
		if a.patience == 0 {
			return errLater
		}
	}
	return nil
}

// differences returns where a scan of part has found another version than the head has: the
// items that are staged, and the paths that no longer are.
func (a *area) differences(items []*item, part track.Scope) (fresh []*item, reverted []string) {
	written, tops := relpath.Set{}, part.Tops()
	for _, it := range items {
		if it.area != a {
			continue
		}
		if it.gitFolder == it.path || it.gitFolder == "." && !slices.Contains(tops, ".") {
			tops = append(tops, it.gitFolder) // It is scanned whole.
		}
		if it.isWritten() {
			written[it.path] = true
			if !it.isRecorded() {
				fresh = append(fresh, it)
			}
		}
	}
	for _, top := range relpath.Outermost(tops) {
		for name := range a.head.Below(a.path, top) {
			if !written[name] {
				reverted = append(reverted, name)
			}
		}
	}
	return fresh, reverted
}

// narrowUnrecorded follows a scan of everything.
func (a *area) narrowUnrecorded(items []*item) {
	fresh, reverted := a.differences(items, nil)
	a.unrecorded = track.Scope{}
	a.unrecorded.Add(reverted...)
	for _, it := range fresh {
		a.unrecorded.Add(it.path)
	}
}

// place describes a path to the history. database is the one that it is part of, if that is known.
func (a *area) place(name, database string) history.Place {
	place := history.PlaceOf(a.path, name)
	switch {
	case a.git.IsGitDir:
		place.Unit = "."
	case place.Unit == "":
		place.Unit = database
	}
	place.Object, place.Outside = place.Unit != "" && a.git.IsObject(name), a.outside != nil
	place.Rebuildable = strings.Contains("/"+name+"/", "/node_modules/") || a.isTagged(name) || a.isTagged(path.Dir(name))
	return place
}

func (it *item) place() history.Place {
	return it.area.place(it.path, it.database)
}

// isTagged reports whether a folder is or lies in one with a CACHEDIR.TAG, on either side or before the last command.
func (a *area) isTagged(folder string) bool {
	tagged, known := a.tagged[folder]
	if !known && folder != "." {
		tag := folder + "/CACHEDIR.TAG"
		tagged = a.isTagged(path.Dir(folder)) || a.head.Get(a.path, tag) != nil || a.own.Version(tag).Stamp.HasContent() || a.host.Version(tag).Stamp.HasContent()
		a.tagged[folder] = tagged
	}
	return tagged
}

// version describes the clone's side of an item, with all that the head knows of it. Its base is a copy.
func (it *item) version() history.Version {
	a, e := it.area, it.entry
	version := history.Version{Masked: a.masks.Masks(it.path)}
	base := history.Base{Version: history.Version{Stamp: e.Base, Index: e.Index, Masked: version.Masked}, Doubt: e.Doubt, Content: e.Content}
	if recorded := it.recordedBase(); recorded != nil {
		base.Version = recorded.Version
	}
	if it.isRecorded() {
		version = *a.head.Get(a.path, it.path)
	}
	if it.isOwnIndex() && version.Index == "" {
		version.Index = it.ownIndexDigest()
	}
	version.Stamp = it.own
	return version.On(&base)
}

func (it *item) isOwnIndex() bool {
	return it.gitFolder != "" && path.Base(it.path) == "index" && it.own.Type == nofollow.File
}

// findings is the changes that a scan found, on their way to a step.
type findings struct {
	changes []*finding
	copies  []*history.Copy
}

type finding struct {
	history.Change
	area *area
	// isNew says that the path followed the host before, and ongoing that a background job keeps writing it.
	isNew, ongoing bool
	copy           *history.Copy
}

func needOf(place history.Place, need history.Need) history.Need {
	if place.Rebuildable {
		return history.Rebuildable
	}
	return need
}

// add takes in an item that a command has written. The version that it replaced is the head's, or else the host's.
func (f *findings) add(it *item, ongoing bool) {
	a := it.area
	found := &finding{Change: history.Change{Place: it.place(), After: it.version()}, area: a, ongoing: ongoing}
	found.copy = &history.Copy{From: it.ownVersion(), Into: &found.After, Need: needOf(found.Place, history.OnlyCopy)}
	found.copy.From.Growing = a.live
	f.changes, f.copies = append(f.changes, found), append(f.copies, found.copy)
	if last := a.head.Get(a.path, it.path); last != nil {
		found.Before = *last
	} else {
		found.isNew = true
	}
	if it.recordedBase() != nil {
		return
	}
	if base, kept := a.keptBase(it.gitFolder, it.path, it.entry.Base); kept && it.entry.HostChanged(it.host) && !it.entry.Doubt {
		f.copies = append(f.copies, &history.Copy{From: base, Into: &found.After.Base.Version, Optional: true})
	} else if base := it.baseCopy(found.Place, &found.After.Base.Version); base != nil {
		f.copies = append(f.copies, base)
	}
}

// addReverted takes in a path that a command has made what the host has, or has removed when only the clone had it.
func (f *findings) addReverted(a *area, name string, ongoing bool) {
	shown := a.view.Version(name)
	found := &finding{Change: history.Change{Place: a.place(name, ""), Before: *a.head.Get(a.path, name)}, area: a, ongoing: ongoing}
	found.After = history.Version{Stamp: shown.Stamp, Masked: a.masks.Masks(name)}
	if e := a.ledger.Root.Find(name); e != nil {
		found.After.Index = e.Index
	}
	f.changes, f.copies = append(f.changes, found), append(f.copies, &history.Copy{From: shown, Into: &found.After, Need: needOf(found.Place, history.Identity), Optional: true})
}

// keep stores the content of what was found. It returns the changes that are real ones, and
// lets the head take in the rest, which have only a new stamp.
func (c *Clone) keep(f findings) (own, ongoing []history.Change, err error) {
	if err := c.history.Keep(f.copies, false); err != nil {
		return nil, nil, err
	}
	var tooLarge []string
	slices.SortFunc(f.changes, func(x, y *finding) int { return relpath.Compare(x.Full(), y.Full()) })
	for _, found := range f.changes {
		if found.isNew {
			found.Before = found.After.Base.Version
		}
		switch {
		case found.copy != nil && found.copy.Unsteady:
			found.area.unrecorded.Add(found.Path)
			continue
		case !found.isNew && found.Before.Equal(found.After) && (found.After.Blob.Sum != "" || !found.After.Stamp.HasContent()):
			c.history.Head.Set(found.Root, found.Path, found.After)
			continue
		case found.ongoing:
			ongoing = append(ongoing, found.Change)
		default:
			own = append(own, found.Change)
		}
		if found.copy != nil && found.copy.TooLarge && (found.Before.IsKept() || found.isNew) {
			tooLarge = append(tooLarge, found.area.shown(found.Path))
		}
	}
	if tooLarge != nil {
		c.notify("apply it, or "+history.RaiseBudget, "%s is too large for the history, so no undo can bring it back once a command changes it", history.ListSome(tooLarge))
	}
	return own, ongoing, nil
}
