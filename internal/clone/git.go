package clone

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A git folder is one database. Mixing the clone's index with the host's newer
// branch would make the next commit revert the host's, so from its first write
// the clone holds all of it and stops following, but for being rebased between commands.

func isIndex(it *item) bool {
	return it.gitFolder != "" && path.Base(it.path) == "index" && it.host.Type == nofollow.File
}

func (s *scanner) hostIndexDigest(it *item) string {
	if it.entry.Index != "" && it.host.Same(it.entry.Base) {
		return it.entry.Index
	}
	return gitfile.IndexDigest(it.hostVersion())
}

// forgiveIndexRefresh keeps either side's `git status` from counting as a change.
func (s *scanner) forgiveIndexRefresh(it *item) {
	e := it.entry
	if !isIndex(it) || e.Doubt {
		return
	}
	if same := it.host.Same(e.Base); same && e.Index == "" {
		e.Index, s.dirty = gitfile.IndexDigest(it.hostVersion()), true
	} else if !same && e.Index != "" && gitfile.IndexDigest(it.hostVersion()) == e.Index {
		e.Base, s.dirty = it.host, true
	}
	// The host's index has moved on, so only the digest can tell that the clone's has not.
	if e.Index != "" && e.HostChanged(it.host) && e.CloneChanged(it.own) && it.own.Type == nofollow.File {
		s.outwait(it.own.ChangeTime)
		if it.ownIndexDigest() == e.Index {
			e.Synced, e.Own, s.dirty = true, it.own, true
		}
	}
}

// servesAnotherWorktree reports a path that a worktree outside the sandbox needs.
// Git cannot see that worktree there, so it prunes it.
func (a *area) servesAnotherWorktree(it *item) bool {
	worktrees := path.Join(it.gitFolder, "worktrees")
	inside, ok := relpath.Within(worktrees, it.path)
	if own, _ := a.own.Stat(it.gitFolder); !ok || !own.IsFolder() {
		return false
	}
	names := []string{strings.Split(inside, "/")[0]}
	if inside == "." {
		names = slices.Collect(maps.Keys(it.entry.Kids))
	}
	return slices.ContainsFunc(names, func(name string) bool {
		dotGit := a.recordedWorktree(a.host, path.Join(worktrees, name))
		_, err := os.Lstat(dotGit)
		return err == nil && !relpath.Holds(a.config.Project, dotGit)
	})
}

// byGitFolder yields the runs of items that share a git folder.
func byGitFolder(items []*item) [][]*item {
	var runs [][]*item
	for start := 0; start < len(items); {
		end := start + 1
		for end < len(items) && items[end].area == items[start].area && items[end].gitFolder == items[start].gitFolder {
			end++
		}
		if items[start].gitFolder != "" {
			runs = append(runs, items[start:end])
		}
		start = end
	}
	return runs
}

// judgeGitFolder turns the states of single files into those of a whole, and
// reports whether it has staged changes. Held files stand alone, since they may
// wait for a long time.
func (a *area) judgeGitFolder(members []*item) bool {
	folder, kept := members[0].gitFolder, map[string]bool{}
	for _, it := range members {
		it.state = stateInGitFolder(it, kept)
	}
	inWhole := func(it *item) bool {
		return it.staged() && (it.heldReason() == "" || it.state == track.Conflict && !it.standsAlone())
	}
	if !slices.ContainsFunc(members, func(it *item) bool { return inWhole(it) && !it.own.IsFolder() }) {
		a.clearGitFolder(members)
		return false
	}
	g := cmp.Or(a.gits.staged[folder], &stagedGit{})
	a.gits.staged[folder], a.gits.clear[folder], g.diverged = g, false, g.overruled
	for _, it := range members {
		it.gitStaged = true
		it.keepIfNeeded()
		if it.state == track.InSync || !it.isMerged() || it.standsAlone() {
			continue
		}
		if it.state == track.Behind && (it.own.Exists() || !a.listsTable(it.path)) {
			it.state = track.Frozen
		}
		a.keepBaseOf(it)
		g.diverged = g.diverged || it.entry.HostChanged(it.host)
	}
	if !g.diverged {
		g.tried, g.apart, g.failure, g.pins = "", "", nil, nil
		return true
	}
	g.stamps = stampsOf(members)
	for _, it := range filter(members, func(it *item) bool { return it.staged() && it.heldReason() == "" }) {
		it.state = track.Changed
		if g.isContested() {
			it.state = track.Conflict
		}
	}
	return true
}

// clearGitFolder forgets what was kept for one that is no longer staged.
func (a *area) clearGitFolder(members []*item) {
	folder := members[0].gitFolder
	delete(a.gits.staged, folder)
	for _, it := range members {
		it.entry.Needed = false
	}
	if !a.gits.clear[folder] {
		a.dropBases(folder)
		a.gits.clear[folder] = true
	}
}

// keepIfNeeded stages an object that the host has pruned or packed, and the folder that holds it.
func (it *item) keepIfNeeded() {
	if it.entry.Needed && it.state == track.Behind && !it.host.Exists() {
		it.entry.Rebase(stamp{}, false)
		it.state, it.area.dirty = track.Changed, true
	}
}

// forgetGitFolders drops, after a whole scan, those of which the clone holds nothing any more.
func (c *Clone) forgetGitFolders(items []*item) {
	held := map[place]bool{}
	for _, members := range byGitFolder(items) {
		held[place{members[0].area, members[0].gitFolder}] = true
	}
	for _, a := range c.inside() {
		maps.DeleteFunc(a.gits.staged, func(folder string, _ *stagedGit) bool { return !held[place{a, folder}] })
	}
}

// stateInGitFolder makes the exceptions for locks, objects and other worktrees. kept remembers which repositories stay.
func stateInGitFolder(it *item, kept map[string]bool) track.State {
	a := it.area
	switch {
	case it.staged() && !it.own.Exists() && a.servesAnotherWorktree(it):
		return track.Behind
	case gitdir.IsLock(it.path) && it.own.Exists():
		return track.Touched
	case gitdir.IsLock(it.path) && (it.state == track.Behind || it.state == track.Conflict):
		return track.Frozen
	case !it.staged() || !gitmerge.Omits(a.git.InGitDir(it.path)):
	case it.own.HasContent() && it.host.HasContent() && (it.state == track.Conflict || a.git.IsNamedByContent(it.path)):
		return track.Behind
	case !it.own.Exists() && a.git.IsObject(it.path) && a.keepsRepository(it.path, kept):
		// The host's refs may need an object that a command has pruned. It comes back once that cannot trip an `rm -r`.
		if a.live {
			return track.Frozen
		}
		return track.Behind
	}
	return it.state
}

// keepsRepository reports whether the view still has the innermost git folder that holds a path.
func (a *area) keepsRepository(name string, known map[string]bool) bool {
	head := path.Join(strings.TrimSuffix(name, a.git.InGitDir(name)), "HEAD")
	if _, found := known[head]; !found {
		known[head] = a.view.Version(head).Stamp.Exists()
	}
	return known[head]
}

// unfitForHistory says why a git folder's changes wait for the user's consent, or returns "".
func (c *Clone) unfitForHistory(members []*item) string {
	staged := filter(members, (*item).staged)
	if len(staged) == 0 {
		return ""
	}
	a := staged[0].area
	named := a.shown(staged[0].gitFolder)
	if a.git.IsGitDir {
		named = gitdir.Name
	}
	wayOut := fmt.Sprintf("`parcaictl discard %s` drops git's changes and keeps the files", named)
	var versions []nofollow.Version
	for _, it := range staged {
		versions = append(versions, it.ownVersion())
		if a.git.IsGitDir && a.config.Git.GitDir != a.config.Git.CommonDir && it.path == "index" {
			return "git has worked in the main checkout, whose files the sandbox does not show; " + wayOut
		}
	}
	for _, k := range c.checkoutsAt(c.areas[0].aboveConcealed()) {
		if k.area != a || !relpath.Holds(path.Join(a.path, staged[0].gitFolder), path.Join(a.path, k.gitDir)) {
			continue
		}
		checkout := gitdir.Checkout{
			Host: a.host, Own: a.own, View: a.view, GitDir: k.gitDir, CommonDir: k.commonDir,
			Top: k.top, Denied: k.project.hidden, Project: k.project.view,
		}
		if k.project.masks != nil {
			checkout.Masks = k.project.masks
		}
		var found gitdir.Recorded
		if err := checkout.Inspect(versions); errors.As(err, &found) {
			return found.Error() + "; " + wayOut
		} else if err != nil {
			return "cannot tell whether git has recorded a denied or masked file: " + err.Error()
		}
	}
	return ""
}

// requireFitHistory comes before a path stops being denied, when apply could no longer tell.
func (c *Clone) requireFitHistory() error {
	items, err := c.sync(whole)
	for _, members := range byGitFolder(items) {
		if why := c.unfitForHistory(members); why != "" {
			return problem.New("the denied paths cannot change yet: %s", why).Hint(unstageHint)
		}
	}
	return err
}
