package clone

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// tie joins changes in the project with those outside it that they make no sense
// without: the halves of a move, or a worktree and git's record of it. They are held,
// and applied or discarded together.
type tie struct {
	reason string
	// outside is the real paths of the members outside the project.
	outside []string
	// awaited is the real path of a file that is no member, but has to reach the host first.
	awaited string
	// unseenFolder is the real path that a folder was renamed to, if the host has one there. On the host, mv would have moved into it.
	unseenFolder string
	isWorktree   bool
}

// tieToWorktree holds an item in git's record of a new worktree outside the project.
// Applied alone, that record would only block the branch.
func (it *item) tieToWorktree() {
	if it.gitFolder == "" || !it.staged() {
		return
	}
	a, worktrees := it.area, path.Join(it.gitFolder, "worktrees")
	inside, ok := relpath.Within(worktrees, it.path)
	if !ok || inside == "." || !it.own.Exists() {
		return
	}
	name, _, _ := strings.Cut(inside, "/")
	record := path.Join(worktrees, name)
	if _, known := a.worktrees[record]; !known {
		a.worktrees[record] = a.newWorktree(record)
	}
	it.tie = a.worktrees[record]
	if it.tie != nil {
		it.whole = record
	}
}

func (a *area) newWorktree(record string) *tie {
	dotGit := a.recordedWorktree(a.own, record)
	if dotGit == "" || dotGit == a.recordedWorktree(a.host, record) || relpath.Holds(a.config.Project, dotGit) || leadsTo(dotGit, path.Join(a.path, record)) {
		return nil
	}
	shown, _ := filepath.Rel(a.config.Project, path.Dir(dotGit))
	return &tie{reason: "records the worktree " + shown + ", " + outside.Reason, outside: []string{dotGit}, isWorktree: true}
}

// recordedWorktree returns the real path of the .git that one side's record names, or "".
func (a *area) recordedWorktree(side *nofollow.Dir, record string) string {
	if dotGit := strings.TrimSpace(string(side.ReadSmall(path.Join(record, "gitdir")))); dotGit != "" {
		return gitdir.Resolve(path.Join(a.path, record), dotGit)
	}
	return ""
}

// leadsTo reports whether the host has the worktree already, as in a --rw folder.
func leadsTo(dotGit, record string) bool {
	folder, err := nofollow.Open(path.Dir(dotGit))
	if err != nil {
		return false
	}
	defer folder.Close()
	gitDir, ok := gitfile.GitDirOf(folder.ReadSmall(path.Base(dotGit)))
	return ok && gitdir.Resolve(path.Dir(dotGit), gitDir) == record
}

// tieInside finds the ties among the items of a whole scan, and has what they lead
// to listed, even where writes are otherwise quiet.
func (c *Clone) tieInside(items []*item) error {
	news := c.tieMoves(items)
	for _, it := range items {
		if it.tie == nil || !it.tie.isWorktree {
			continue
		}
		if folder := path.Dir(it.tie.outside[0]); !c.around.Worktrees[folder] && c.writtenOutside(folder).IsFolder() {
			c.around.Worktrees[folder], news = true, true
		}
	}
	if !news {
		return nil
	}
	c.renewRules()
	return c.saveSurroundings()
}

// tieOutside gives the items outside the project the ties that name them.
func tieOutside(inner, outer []*item) {
	byPath, seen := map[string]*tie{}, map[*tie]bool{nil: true}
	for _, it := range inner {
		if !seen[it.tie] {
			seen[it.tie] = true
			for _, name := range it.tie.outside {
				byPath[name] = it.tie
			}
		}
	}
	for _, it := range outer {
		it.tie = byPath[path.Join(it.area.path, it.path)]
		if it.tie == nil || it.tie.unseenFolder == "" {
			continue
		}
		if folder, ok := relpath.Within(it.area.path, it.tie.unseenFolder); ok && relpath.Holds(folder, it.path) {
			it.state, it.whole = track.Conflict, folder
		}
	}
}

// outsideObstacle corrects what keeps an item outside the project back. The host did
// not change such a path: it has its own. No flag puts a file in place of its folder.
func (it *item) outsideObstacle(found Left) Left {
	switch {
	case it.area.outside == nil || it.denied:
		return found
	case it.removesFolder(), found.Reason == Conflict && it.tie != nil && it.tie.unseenFolder == path.Join(it.area.path, it.whole):
		return Left{Reason: Conflict, Detail: it.line() + outside.UnseenFolder}
	case found.Reason == Conflict:
		found.Detail = "the host has its own, " + outside.Reason
	}
	return found
}

// addTied also picks what is tied to a picked item, and all of a worktree.
func (p picker) addTied(items []*item) {
	tied := filter(items, func(it *item) bool { return it.tie != nil && it.staged() })
	picked := map[*tie]bool{}
	for _, it := range tied {
		picked[it.tie] = picked[it.tie] || p.has(it)
	}
	for _, it := range tied {
		if name := it.path; picked[it.tie] {
			if it.tie.isWorktree && it.area.outside != nil {
				name = path.Dir(name)
			}
			p[it.area][name] = true
		}
	}
}

// worktreesGoing returns an item of git's record for each worktree that is to be applied.
func (s staging) worktreesGoing(wanted func(*item) bool, obstacle func(*item) Left) []*item {
	records := filter(s.items, func(it *item) bool {
		return it.tie != nil && it.tie.isWorktree && it.gitFolder != "" && wanted(it) && obstacle(it).Reason == 0
	})
	return slices.CompactFunc(records, func(a, b *item) bool { return a.tie == b.tie })
}

// carries reports whether an item may be the branch or the commits of a worktree's record.
func (it *item) carries(record *item) bool {
	return it.area == record.area && it.gitFolder == record.gitFolder && it.heldReason() == ""
}

// stopWorktrees keeps a worktree back while its git folder stays.
func (s staging) stopWorktrees(records []*item, stops []Left) {
	for _, record := range records {
		at := slices.Index(s.items, record)
		for i, it := range s.items {
			if it.carries(record) {
				stops[at] = cmp.Or(stops[at], stops[i])
			}
		}
	}
}
