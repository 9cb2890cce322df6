package clone

import (
	"io/fs"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// tieMoves holds the deletions of what commands moved out of the project. A deleted
// folder waits as a whole. It reports whether the surroundings changed.
func (c *Clone) tieMoves(items []*item) (news bool) {
	removed := removedTrees(items)
	search := moveSearch{since: c.around.Searched, workSince: c.around.Searched + int64(clockTick), found: map[string]string{}}
	if began := c.around.began; began != 0 {
		search.since, search.workSince = min(search.since, began), min(search.workSince, began)
	}
	// File times lag a little, and a live process may be between its copy and its deletion.
	margin := clockTick
	if c.areas[0].live {
		margin = time.Minute
	}
	c.around.Searched = max(c.around.Searched, time.Now().Add(-margin).UnixNano())
	for _, it := range slices.Concat(removed...) {
		to, known := c.around.Moves[it.path]
		if known && !c.writtenOutside(to).HasContent() {
			delete(c.around.Moves, it.path)
			known, news, search.everywhere = false, true, true // It may have been moved on.
		}
		if !known && it.host.HasContent() {
			search.want(it)
		}
	}
	if search.byName != nil {
		search.restorable = sync.OnceValue(func() func(*item) bool { return c.restorableByGit(filter(items, (*item).staged)) })
		search.run(c.outside)
	}
	maps.Copy(c.around.Moves, search.found)
	for _, tree := range removed {
		if i := slices.IndexFunc(tree, func(it *item) bool { return c.awaitsApply(c.around.Moves[it.path]) }); i >= 0 {
			c.holdMoved(tree, tree[i])
		}
	}
	untied := slices.DeleteFunc(removed, func(tree []*item) bool { return tree[0].tie != nil })
	return c.tieArchives(items, untied, c.likeliestArchive(search.work)) || news || len(search.found) > 0
}

func (c *Clone) holdMoved(tree []*item, moved *item) {
	from, to := moved.path, c.around.Moves[moved.path]
	for from != tree[0].path && path.Base(from) == path.Base(to) {
		from, to = path.Dir(from), path.Dir(to)
	}
	shown, _ := filepath.Rel(c.config.Project, to)
	move := &tie{reason: "moved to " + shown + ", " + outside.Reason}
	if from != moved.path && c.hostHasUnseenFolder(to) {
		move.unseenFolder = to
	}
	for _, it := range tree {
		it.tie, it.whole = move, tree[0].path
		if to := c.around.Moves[it.path]; to != "" {
			move.outside = append(move.outside, to)
		}
	}
}

// hostHasUnseenFolder reports whether the host has a folder of its own at a real path outside the project.
func (c *Clone) hostHasUnseenFolder(name string) bool {
	a, inside := c.locateOutside(name)
	if a == nil || inside == "." || relpath.Holds(name, c.config.Project) {
		return false
	}
	host, _ := a.host.Stat(inside)
	e := a.ledger.Root.Find(inside)
	return host.IsFolder() && (e == nil || !e.Synced)
}

// awaitsApply reports whether commands have a file at a real path that no apply has brought to the host.
func (c *Clone) awaitsApply(name string) bool {
	a, inside := c.locateOutside(name)
	return c.writtenOutside(name).HasContent() && a.hasChanged(inside)
}

// removedTrees groups what applying would take away from the project by its topmost path.
func removedTrees(items []*item) (trees [][]*item) {
	for _, it := range items {
		switch last := len(trees) - 1; {
		case it.area.git.IsGitDir || !it.staged() || !it.host.Exists() || it.own.Type == it.host.Type:
		case last >= 0 && relpath.Holds(trees[last][0].path, it.path):
			trees[last] = append(trees[last], it)
		case it.gitFolder == "" || it.gitFolder == it.path:
			trees = append(trees, []*item{it})
		}
	}
	return trees
}

// moveSearch looks for deleted files outside the project. A move from one mount to
// another is a copy, so it leaves a new file that has the old one's time.
type moveSearch struct {
	since int64
	// everywhere looks at older files too.
	everywhere bool
	bySign     map[sign][]*item
	byName     map[string][]*item
	// restorable reads git's index when it is first needed.
	restorable func() func(*item) bool
	// namesakes is the real paths of new files that have only a deleted file's name, as after an edit.
	namesakes []string
	// work is the sizes of the listed files that were written from workSince on, by their real paths.
	work      map[string]int64
	workSince int64
	// found has real paths by paths of the project.
	found map[string]string
}

type sign struct{ size, modTime int64 }

func (m *moveSearch) want(it *item) {
	if m.byName == nil {
		m.bySign, m.byName, m.work = map[sign][]*item{}, map[string][]*item{}, map[string]int64{}
	}
	for _, modTime := range slices.Compact([]int64{it.host.ModTime, it.entry.Own.ModTime}) {
		key := sign{it.hostVersion().Stamp.Size, modTime}
		m.bySign[key] = append(m.bySign[key], it)
	}
	m.byName[path.Base(it.path)] = append(m.byName[path.Base(it.path)], it)
}

func (m *moveSearch) isMissing(it *item) bool { return m.found[it.path] == "" }

func (m *moveSearch) run(areas []*area) {
	for _, a := range areas {
		m.walk(a)
	}
	for _, name := range m.namesakes {
		wanted := m.byName[path.Base(name)]
		if i := slices.IndexFunc(wanted, m.isMissing); i >= 0 {
			m.found[wanted[i].path] = name
		}
	}
}

// walk reads every folder that it finds changed. Of the others it reads only the
// topmost, so that a full cache costs no more than a small one.
func (m *moveSearch) walk(a *area) {
	const quickEntries = 2000
	type folder struct {
		path       string
		inCheckout bool
	}
	rules := a.outside.rules
	a.outside.readProvided()
	// Work and tools' state each have their own.
	budgets := map[bool]int{true: quickEntries, false: quickEntries}
	for queue := []folder{{path: "."}}; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		entered := rules.Enters(f.path)
		own, _ := a.own.Stat(f.path)
		fresh := m.everywhere || own.ChangeTime >= m.since
		if !fresh && budgets[entered] <= 0 {
			continue
		}
		entries := a.own.Entries(f.path, math.MaxInt32)
		if !fresh {
			budgets[entered] -= len(entries)
		}
		f.inCheckout = f.inCheckout || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == gitdir.Name })
		for _, e := range entries {
			if name := relpath.Join(f.path, e.Name()); e.IsDir() {
				queue = append(queue, folder{name, f.inCheckout})
			} else if fresh || entered {
				m.consider(a, name, f.inCheckout)
			}
		}
	}
}

func (m *moveSearch) consider(a *area, name string, inCheckout bool) {
	const mostComparisons = 8
	own, _ := a.own.Stat(name)
	fresh, listed := own.ChangeTime >= m.since, a.outside.rules.Lists(name, false)
	if !own.HasContent() || !fresh && !m.everywhere || !listed && own.Size == 0 {
		return
	}
	base, onHost := path.Base(name), path.Join(a.path, name)
	alike := m.bySign[sign{own.Size, own.ModTime}]
	if !listed && !a.outside.rules.TakesMoves {
		alike = filter(alike, func(it *item) bool { return !m.restorable()(it) })
	}
	suspects := filter(alike, func(it *item) bool { return m.isMissing(it) && path.Base(it.path) == base })
	suspects = append(suspects, filter(alike, func(it *item) bool { return m.isMissing(it) && path.Base(it.path) != base })...)
	for _, it := range suspects[:min(len(suspects), mostComparisons)] {
		if same, _ := it.hostVersion().Equal(nofollow.Version{Dir: a.own, Name: name, Stamp: own}); same {
			m.found[it.path] = onHost
			return
		}
	}
	if !a.outside.isWork(name, own) {
		return
	}
	if own.ChangeTime >= m.workSince {
		m.work[onHost] = own.Size
	}
	// An undo gives new times, so what was moved on may have only its name left. Another checkout has the project's names in any case.
	if !inCheckout && m.byName[base] != nil {
		m.namesakes = append(m.namesakes, onHost)
	}
}
