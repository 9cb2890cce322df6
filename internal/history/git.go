package history

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Git keeps one ref in several files, and moves it between them. So a change to some files of a
// real git folder means what it meant only while certain others stay as they are: its grounds.

const (
	gitHead, gitIndex = "HEAD", "index"
	packedRefs        = "packed-refs"
	tableList         = "reftable/tables.list"
	lockSuffix        = ".lock"
)

// isGitState reports, by its name within a git folder, a file that says where refs, HEAD or the index stand.
func isGitState(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return !strings.HasSuffix(name, lockSuffix) && (top == "refs" || top == "reftable" || slices.Contains([]string{gitHead, gitIndex, packedRefs, "logs/refs/stash"}, name))
}

// isGitNote reports a file that only tells of the past.
func isGitNote(name string) bool {
	return strings.HasPrefix(name, "logs/") && !isGitState(name) || slices.Contains([]string{"ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE"}, name)
}

func (p Place) isInGit() bool {
	return p.Root != "" && (p.Unit == "." || path.Base(p.Unit) == gitName) && p.Path != p.Unit
}

// gitDir is the real folder of one repository or linked worktree, with some changes in it.
type gitDir struct {
	// Place is its own, and common the path of the folder that has its refs.
	Place
	common string
	// root is nil if that is gone.
	root *nofollow.Dir
	// changes are by their names within it, and leave out objects.
	changes map[string]Change
}

func (g *gitDir) isRepository(folder string) bool {
	return g.root != nil && g.root.Version(path.Join(folder, gitHead)).Stamp.HasContent()
}

// gitDirs sorts changes by the innermost git folder that holds them.
func gitDirs(changes []Change, open func(root string) (*nofollow.Dir, error)) (dirs []*gitDir) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(change Change) bool { return !change.isInGit() || change.Object })
	changed, found := relpath.Set{}, map[Place]*gitDir{}
	for _, change := range changes {
		changed[change.Full()] = true
	}
	for _, change := range changes {
		g := &gitDir{Place: change.Place, changes: map[string]Change{}}
		g.root, _ = open(change.Root)
		isGitDir := func(folder string) bool {
			return changed[path.Join(g.Root, g.Unit, folder, gitHead)] || g.isRepository(path.Join(g.Unit, folder))
		}
		below, _ := relpath.Within(g.Unit, g.Path)
		name := gitfile.InGitDir(below, isGitDir)
		if name == "" {
			continue
		}
		g.Place = change.beside(path.Clean(strings.TrimSuffix(change.Path, name)))
		g.common = g.Path
		if g.Path != g.Unit && path.Base(path.Dir(g.Path)) == "worktrees" {
			g.common = path.Dir(path.Dir(g.Path))
		}
		if found[g.Place] == nil {
			found[g.Place], dirs = g, append(dirs, g)
		}
		found[g.Place].changes[name] = change
	}
	return dirs
}

// state returns the changes to refs, HEAD and the index.
func (g *gitDir) state() map[string]Change {
	state := maps.Clone(g.changes)
	maps.DeleteFunc(state, func(name string, change Change) bool {
		return !isGitState(name) || !change.Before.Stamp.HasContent() && !change.After.Stamp.HasContent()
	})
	return state
}

// grounds returns the paths of the files that the changes stand on. read gives a file's content by its path.
func (h *History) grounds(g *gitDir, read func(name string) []byte) []string {
	state, found := g.state(), relpath.Set{}
	if len(state) == 0 || g.root == nil {
		return nil
	}
	found[path.Join(g.common, packedRefs)], found[path.Join(g.common, tableList)] = true, true
	head, movesHead := state[gitHead]
	_, movesIndex := state[gitIndex]
	_, movesTables := state[tableList]
	_, movesPacked := state[packedRefs]
	checkouts := []string{g.Path}
	if g.Path == g.common {
		for _, entry := range g.root.Entries(path.Join(g.Path, "worktrees"), maxRealFiles) {
			checkouts = append(checkouts, path.Join(g.Path, "worktrees", entry.Name()))
		}
	}
	for _, checkout := range checkouts {
		branch := gitfile.HeadRef(read(path.Join(checkout, gitHead)))
		_, movesBranch := state[branch]
		if movesBranch || movesTables || movesPacked || checkout == g.Path && (movesHead || movesIndex) {
			found[path.Join(checkout, gitHead)], found[path.Join(checkout, tableList)], found[path.Join(g.common, branch)] = true, true, true
		}
	}
	for _, version := range []Version{head.Before, head.After} {
		content, _ := h.Bytes(version, maxHeadSize)
		found[path.Join(g.common, gitfile.HeadRef(content))] = true
	}
	// Without its HEAD the folder is no repository, and all its refs go with that.
	if movesHead && !head.Before.Stamp.Exists() {
		_ = g.root.Walk(path.Join(g.Path, "refs"), func(name string, now stamp) error { found[name] = now.HasContent(); return nil })
		for _, checkout := range checkouts {
			found[path.Join(checkout, gitHead)] = true
		}
	}
	maps.DeleteFunc(found, func(name string, is bool) bool { return !is || name == g.common })
	return sortedPaths(found)
}

const maxHeadSize = 8 << 10

// addGrounds notes those of a step's real changes, as they are now.
func (h *History) addGrounds(entry *Entry, roots *roots) {
	changed := relpath.Set{}
	for _, change := range entry.Real {
		changed[change.Full()] = true
	}
	entry.Grounds = nil
	for _, g := range gitDirs(entry.Real, roots.dir) {
		for _, name := range h.grounds(g, g.root.ReadSmall) {
			if place := g.beside(name); !changed[place.Full()] {
				changed[place.Full()] = true
				entry.Grounds = append(entry.Grounds, Ground{Place: place, Version: identify(g.root.Version(name))})
			}
		}
	}
	for i, ground := range entry.Grounds {
		if lastGitName(ground.Path) == packedRefs && ground.Stamp.HasContent() {
			entry.Grounds[i].notePacked(entry.Contents, roots.open[ground.Root].ReadUpTo(ground.Path, maxRealBytes))
		}
	}
}

// gitLocks returns the lock files that git would take for the changes and their grounds.
func gitLocks(dirs []*gitDir, grounds []Ground) (locks []journal.Lock) {
	taken := relpath.Set{}
	for _, g := range dirs {
		for _, change := range g.changes {
			taken[change.Full()] = true // The step may remove a lock that a command has left.
		}
	}
	add := func(place Place) {
		if name := place.Full() + lockSuffix; !taken[name] {
			taken[name], locks = true, append(locks, journal.Lock{Root: place.Root, Path: place.Path + lockSuffix})
		}
	}
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(g *gitDir) bool { return !g.isRepository(g.Path) })
	for _, g := range dirs {
		if len(g.state()) > 0 {
			add(g.beside(path.Join(g.Path, gitIndex)))
			add(g.beside(path.Join(g.Path, gitHead)))
		}
		for _, name := range sortedPaths(g.changes) {
			if change := g.changes[name]; change.Before.Stamp.HasContent() || change.After.Stamp.HasContent() {
				if locked := LockedFor(name); locked != "" {
					add(g.beside(path.Join(g.Path, locked)))
				}
			}
		}
	}
	for _, ground := range grounds {
		if slices.ContainsFunc(dirs, func(g *gitDir) bool { return g.Line() == ground.Line() }) {
			add(ground.Place)
		}
	}
	return locks
}

// LockedFor names the file whose lock git holds while it writes another, or is "".
func LockedFor(name string) string {
	name = strings.TrimPrefix(name, "logs/")
	switch {
	case strings.HasPrefix(name, "reftable/"):
		return tableList
	case isGitState(name), slices.Contains([]string{"config", "config.worktree", "shallow", "ORIG_HEAD"}, name):
		return name
	}
	return ""
}

// The order in which a git that is running may see its files change. Objects, folders and working files come first.
const (
	rankParts = iota + 1 // reflogs, new tables and all else
	rankIndex            // a commit reads HEAD first, and must not pair a new one with the old index
	rankRefs
	rankLists // what replaces a removed file is there before that goes
	rankRemovals
)

// GitRank says when a path in a git folder is to become the version after: the lower, the sooner.
func GitRank(name string, after nofollow.Stamp) int {
	switch {
	case !after.Exists():
		return rankRemovals
	case name == gitIndex:
		return rankIndex
	case name == gitHead || name == packedRefs || name == tableList:
		return rankLists
	case strings.HasPrefix(name, "refs/"):
		return rankRefs
	}
	return rankParts
}

// orderForGit arranges the edits in the git folders that the host has and keeps, so that those are whole at any moment.
func orderForGit(entry *Entry) {
	reshaped, dirs := relpath.Set{}, map[Place]bool{}
	for _, edit := range entry.Edits {
		if edit.Before.Exists() && edit.After.Exists() && edit.Before.IsFolder() != edit.After.IsFolder() {
			reshaped[path.Join(edit.Root, edit.Path)] = true
		}
	}
	for _, change := range entry.Real[:len(entry.Edits)] {
		if change.Path == change.Unit && change.Before.Stamp.IsFolder() != change.After.Stamp.IsFolder() {
			dirs[change.Line()] = true
		}
	}
	for i, change := range entry.Real[:len(entry.Edits)] {
		edit := &entry.Edits[i]
		if !change.isInGit() || dirs[change.Line()] || reshaped.Covers(change.Full()) {
			continue
		}
		edit.AtOnce, edit.Stays = true, change.Object && !edit.Before.Exists()
		if !edit.After.IsFolder() && !edit.Stays {
			edit.Rank = GitRank(lastGitName(change.Path), change.After.Stamp)
		}
	}
}

// lastGitName guesses a path's name within its git folder from the path alone.
func lastGitName(name string) string {
	parts := strings.Split(name, "/")
	at := slices.IndexFunc(parts, func(part string) bool { return part == "refs" || part == "logs" || part == "reftable" })
	if at < 0 {
		return path.Base(name)
	}
	return path.Join(parts[at:]...)
}

// checkGrounds fails if one is no longer the file that was noted.
func (r *roots) checkGrounds(grounds []Ground) error {
	for _, ground := range grounds {
		if now, _ := r.stat(ground.Root, ground.Path); !now.Same(ground.Stamp) {
			return &fs.PathError{Op: "change", Path: ground.Full(), Err: journal.ErrTargetChanged}
		}
	}
	return nil
}
