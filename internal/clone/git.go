package clone

import (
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
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A git folder is one database. Mixing the clone's index with the host's newer
// branch would make the next commit revert the host's, so from its first write
// the clone holds all of it and stops following, until it is applied or discarded as a whole.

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

// checkoutDir is where a git folder keeps this checkout's HEAD and index.
func (a *area) checkoutDir(gitFolder string) string {
	if inside, ok := relpath.Within(path.Join(a.path, gitFolder), a.config.Git.GitDir); ok {
		return path.Join(gitFolder, inside)
	}
	return gitFolder
}

// headFiles is the files that the clone's work in a git folder stands on. If the
// host changes others, such as another branch, nothing is at odds.
func (a *area) headFiles(gitFolder string) relpath.Set {
	checkout := a.checkoutDir(gitFolder)
	head := path.Join(checkout, "HEAD")
	set := relpath.Set{
		head: true, path.Join(checkout, "index"): true, path.Join(checkout, "reftable"): true,
		path.Join(gitFolder, "packed-refs"): true, path.Join(gitFolder, "reftable"): true,
	}
	if ref := gitfile.HeadRef(a.view.ReadSmall(head)); ref != "" {
		set[path.Join(gitFolder, ref)] = true
	}
	return set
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
	for _, it := range members {
		it.state = stateInGitFolder(it)
	}
	inWhole := func(it *item) bool { return it.staged() && it.heldReason() == "" }
	if !slices.ContainsFunc(members, func(it *item) bool { return inWhole(it) && !it.own.IsFolder() }) {
		return false
	}
	headFiles, contested := a.headFiles(members[0].gitFolder), false
	// Once objects are deleted, any new ref of the host's may need them.
	collected := slices.ContainsFunc(members, func(it *item) bool { return it.staged() && !it.own.Exists() && a.git.IsObject(it.path) })
	for _, it := range members {
		it.gitStaged = true
		if it.state == track.Behind && !a.git.IsObject(it.path) {
			it.state = track.Frozen
			if headFiles.Covers(it.path) || collected && !gitdir.IsLock(it.path) {
				it.state = track.Conflict
			}
		}
		contested = contested || it.state == track.Conflict && inWhole(it)
	}
	for _, it := range members {
		if contested && inWhole(it) {
			it.state = track.Conflict
		}
	}
	return true
}

// stateInGitFolder makes the exceptions for locks, objects and other worktrees.
func stateInGitFolder(it *item) track.State {
	switch {
	case it.staged() && !it.own.Exists() && it.area.servesAnotherWorktree(it):
		return track.Behind
	case gitdir.IsLock(it.path) && it.own.Exists():
		return track.Touched
	case gitdir.IsLock(it.path) && it.state == track.Behind:
		return track.Frozen
	case it.state == track.Conflict && it.own.HasContent() && it.host.HasContent() && it.area.git.IsObject(it.path):
		return track.Behind
	}
	return it.state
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
			Top: k.top, Denied: k.project.hidden, Project: k.project.view, Masks: k.project.masks,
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
