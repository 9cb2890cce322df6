package clone

import (
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// ChangeKind says what happened to a path.
type ChangeKind uint8

// The kinds of Change.
const (
	Added ChangeKind = iota + 1
	Modified
	Deleted
)

// Change is one path where the clone differs from the host.
type Change struct {
	// Path is relative to the project.
	Path string
	Kind ChangeKind
	// Type is the clone's, or the host's for a deletion.
	Type     nofollow.Type
	Conflict bool
	// Merged says that the clone's version has an edit that the host made meanwhile.
	Merged bool
	// Held says why the change is not applied without consent, or is "".
	Held string
	// Unrecoverable marks a deletion that git could not restore.
	Unrecoverable bool
	// GitFolder is the git folder that is applied or discarded as a whole with it, or "".
	GitFolder string
	// Revision identifies this change alone.
	Revision string
	Fold     Fold
	// An added file has RenamedFrom if it was a deleted one, which has RenamedTo. Similarity is in percent.
	RenamedFrom, RenamedTo string
	Similarity             int
	Slight                 Slight
}

// Status is the staged changes.
type Status struct {
	Changes    []Change
	GitFolders []GitFolder
	// Revision identifies exactly these changes.
	Revision string
}

// Count takes a git folder for one change, as a listing does. A held file in it counts by itself.
func (s Status) Count() int {
	lines := map[string]bool{}
	for _, change := range s.Changes {
		if change.GitFolder != "" && change.Held == "" {
			lines[change.GitFolder] = true
		} else {
			lines[change.Path] = true
		}
	}
	return len(lines)
}

const deniedDetail = "the policy denies this path"

// find scans the clone, and resolves the paths that the user named. onlyInside spares
// an automatic apply the changes outside the project, which it never takes.
func (c *Clone) find(paths []string, onlyInside bool) ([]*item, picker, error) {
	picked, err := c.pick(paths, onlyInside)
	if err != nil {
		return nil, nil, err
	}
	if onlyInside {
		items, err := c.rebased(true, func() ([]*item, error) { return c.sync(whole) })
		return items, picked, err
	}
	items, err := c.rebased(false, c.syncAll)
	picked.addTied(items)
	return items, picked, err
}

// Status lists the changes at or below absolute paths; none means all.
func (c *Clone) Status(paths []string) (Status, error) {
	items, picked, err := c.find(paths, false)
	if err != nil {
		return Status{}, err
	}
	staging := newStaging(items)
	wanted := filter(staging.items, picked.has)
	restorable := c.restorableByGit(staging.items)
	open := c.openFiles()
	review, slight := c.review(wanted, paths), c.slightness()
	status := Status{Revision: revisionOf(wanted, open)}
	for i, it := range staging.items {
		if picked.has(it) && !staging.implied(i) && !it.isSideFile() {
			change := describe(it)
			change.Unrecoverable = change.Kind == Deleted && it.tie == nil && (it.host.HasContent() || it.gitFolder != "") && !restorable(it)
			change.Revision = revisionOf(staging.withSideFiles(i), open)
			review.annotate(&change, it)
			if !change.Fold.hides() {
				change.Slight = slight(it)
			}
			status.Changes = append(status.Changes, change)
		}
	}
	status.GitFolders = c.reviewGit(items, picked.has)
	return status, nil
}

// withSideFiles returns an item and, if it is a database, the files that go with it.
func (s staging) withSideFiles(i int) []*item {
	if one := s.items[i]; one.database != "" {
		return filter(s.items, func(it *item) bool { return it.area == one.area && it.database == one.database })
	}
	return s.items[i : i+1]
}

func describe(it *item) Change {
	change := Change{Path: it.shown(), Kind: Modified, Type: it.own.Type, Conflict: it.state == track.Conflict, Held: it.heldReason()}
	change.Merged = it.entry.Merged && !change.Conflict && it.own.Type == nofollow.File
	switch {
	case !it.own.Exists():
		change.Kind, change.Type = Deleted, it.host.Type
	case !it.host.Exists() && (it.own.IsFolder() || it.area.outside != nil || !it.entry.Base.Exists()):
		change.Kind = Added
	}
	if it.gitFolder != "" {
		change.GitFolder = it.area.shown(it.gitFolder)
	}
	if it.denied {
		change.Held = deniedDetail
	}
	return change
}

// HoldsWork reports whether any change was staged when the last step was recorded. It looks at no file.
func (c *Clone) HoldsWork() bool { return len(c.areas[0].head.Roots) > 0 }

// HasChanges is quick while a change that it found before is still there.
func (c *Clone) HasChanges() (bool, error) {
	if c.knownChange != nil && c.knownChange.stillStands() {
		return true, nil
	}
	items, err := c.sync(whole)
	staging := newStaging(items)
	c.knownChange = nil
	for i, it := range staging.items {
		// Its own stamps must vouch for it. A deleted folder is a change only for the sake of what it holds.
		if it.own.Exists() || !staging.implied(i) {
			c.knownChange = it
			break
		}
	}
	return c.knownChange != nil, err
}

// stillStands reports whether neither side of the item has changed since the scan.
func (it *item) stillStands() bool {
	host, err := it.area.host.Stat(it.path)
	if err != nil || !host.Same(it.host) {
		return false
	}
	if it.own.Exists() {
		own, _ := it.area.own.Stat(it.path)
		return own.Same(it.own)
	}
	// Only the view tells what is deleted from what an overlay leaves to the host.
	shown, err := it.area.view.Stat(it.path)
	return err == nil && !shown.Exists() && host.ChangeTime == it.host.ChangeTime
}

// revisionOf leaves out the growth of a file that is being written, such as a server's log.
func revisionOf(items []*item, open map[*area]map[string]bool) string {
	digest := sha256.New()
	for _, it := range items {
		own, host := it.own, it.host
		if own.IsFolder() || open[it.area][it.path] && it.heldReason() == "" {
			own = stamp{Type: own.Type, Mode: own.Mode, Inode: own.Inode}
		}
		if host.IsFolder() || isIndex(it) {
			host = stamp{Type: host.Type, Mode: host.Mode}
		}
		fmt.Fprintf(digest, "%s\x00%d%v%v", it.shown(), it.state, own, host)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// restorableByGit returns a test of whether the host's index has a deleted file's content.
func (c *Clone) restorableByGit(staged []*item) func(*item) bool {
	deleted, lost := map[string]bool{}, map[string]bool{}
	for _, it := range staged {
		switch {
		case it.own.Exists():
		case it.gitFolder == "":
			deleted[it.path] = true
		case it.path == path.Join(it.gitFolder, "HEAD"):
			lost[it.gitFolder] = true
		}
	}
	var entries map[string]gitfile.IndexEntry
	if len(deleted) > 0 && !lost[gitdir.Name] && !lost["."] {
		entries = gitdir.Tracked(c.config.Git.GitDir, func(name []byte) bool { return deleted[string(name)] })
	}
	return func(it *item) bool {
		if it.gitFolder != "" {
			return !lost[it.gitFolder]
		}
		indexed, tracked := entries[it.path]
		if !tracked || indexed.Size == uint32(it.host.Size) && indexed.ModTime == it.host.ModTime {
			return tracked
		}
		content, err := it.hostVersion().Open()
		if err != nil {
			return false
		}
		defer content.Close()
		same, _ := indexed.Holds(content, it.host.Size)
		return same
	}
}
