package clone

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// picker says which paths the user named.
type picker map[*area]relpath.Set

func (p picker) has(it *item) bool { return p[it.area].Covers(it.path) }

func (p picker) hasAny(a *area, names relpath.Set) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(names)), p[a].Covers)
}

// pick takes absolute paths; none means everything.
func (c *Clone) pick(paths []string, onlyInside bool) (picker, error) {
	areas := c.areas
	if onlyInside {
		areas = c.inside()
	}
	picked := picker{}
	for _, a := range areas {
		picked[a] = relpath.Set{}
		if len(paths) == 0 {
			picked[a]["."] = true
		}
	}
	for _, name := range paths {
		found := false
		for _, a := range areas {
			inside, ok := relpath.Within(a.path, name)
			// A linked worktree's .git stands for its git folder.
			if relpath.Holds(name, a.path) || a.git.IsGitDir && relpath.Holds(name, filepath.Join(c.config.Project, gitdir.Name)) {
				inside, ok = ".", true
			}
			if ok {
				picked[a][inside], found = true, found || a.outside == nil
			}
		}
		if !found && !c.writtenOutside(name).Exists() && !c.lastStepHas(name) {
			return nil, problem.New("%s is outside the project %s", name, c.config.Project).Hint("`parcaictl status` lists the staged paths")
		}
	}
	return picked, nil
}

// checkNamed refuses a path that is nowhere, so that a typo is not taken for work
// done. One that the last step removed may be named again.
func (c *Clone) checkNamed(paths []string) error {
	for _, name := range paths {
		exists := func(a *area) bool {
			inside, ok := relpath.Within(a.path, name)
			if !ok {
				return relpath.Holds(name, a.path)
			}
			shown, _ := a.view.Stat(inside)
			host, _ := a.host.Stat(inside)
			return shown.Exists() || host.Exists() && a.outside == nil
		}
		if !slices.ContainsFunc(c.areas, exists) && !c.lastStepHas(name) {
			return problem.New("there is no %s, in the clone or on the host", name).
				Hint("`parcaictl status` lists paths from the project's top; give them from the current folder")
		}
	}
	return nil
}

// staging is the staged items of a whole scan, with the tree that they form.
type staging struct {
	items []*item
	// parent is the index of the nearest staged folder above each item, or -1.
	parent []int
	host   *hostFiles
}

func newStaging(items []*item) staging {
	s := staging{items: filter(items, (*item).staged), host: newHostFiles()}
	for i, it := range s.items {
		above := i - 1
		for above >= 0 && (s.items[above].area != it.area || !relpath.Holds(s.items[above].path, it.path)) {
			above = s.parent[above]
		}
		s.parent = append(s.parent, above)
	}
	return s
}

// implied reports whether an item is a folder that comes or goes with the changes in it.
func (s staging) implied(i int) bool {
	it := s.items[i]
	return i+1 < len(s.items) && s.parent[i+1] == i && (!it.own.Exists() || !it.host.Exists())
}

// choose marks the wanted items and all that must go with them. needsParent says
// whether an item cannot be applied or discarded unless the folder above it is.
func (s staging) choose(wanted func(*item) bool, needsParent func(it, parent *item) bool) []bool {
	chosen := make([]bool, len(s.items))
	for i, it := range s.items {
		chosen[i] = wanted(it)
	}
	spread(chosen, slices.Concat(s.gitFolders(), s.spellings(), s.databases(), s.ties()))
	// Children come after their folder, so going backwards sees them first.
	partial := make([]bool, len(s.items))
	for i, it := range slices.Backward(s.items) {
		if s.implied(i) && !partial[i] {
			chosen[i] = true
		}
		if above := s.parent[i]; above >= 0 {
			partial[above] = partial[above] || partial[i] || !chosen[i]
			chosen[above] = chosen[above] || chosen[i] && needsParent(it, s.items[above])
		}
	}
	return chosen
}

// chooseToDiscard returns the wanted items and all that must go with them.
func (s staging) chooseToDiscard(wanted func(*item) bool) []*item {
	chosen := s.choose(wanted, func(it, parent *item) bool { return it.host.Exists() && parent.removesFolder() })
	// A new folder stays for the sake of what stays in it.
	for i := range slices.Backward(s.items) {
		if above := s.parent[i]; above >= 0 && !chosen[i] && s.items[above].addsFolder() {
			chosen[above] = false
		}
	}
	var items []*item
	for i, it := range s.items {
		if chosen[i] {
			items = append(items, it)
		}
	}
	return items
}

// Reason says why apply leaves a change staged.
type Reason uint8

// The reasons.
const (
	Conflict Reason = iota + 1
	Held
	Busy
	Denied
)

// Left is a change that apply leaves staged.
type Left struct {
	// Path is relative to the project.
	Path   string
	Reason Reason
	Detail string
}

// chooseToApply splits the wanted items, and all that must go with them, into
// those to apply and those that obstacle or a neighbour holds back.
// commits is asked only if something might otherwise stay behind.
func (s staging) chooseToApply(wanted func(*item) bool, obstacle func(*item) Left, commits func() [][]int) (apply []*item, left []Left) {
	worktrees := s.worktreesGoing(wanted, obstacle)
	needed := s.withCommits(func(it *item) bool { return wanted(it) || slices.ContainsFunc(worktrees, it.carries) }, commits)
	chosen := s.choose(needed, func(it, parent *item) bool { return it.own.Exists() && parent.addsFolder() })
	stops := make([]Left, len(s.items))
	for i, it := range s.items {
		if chosen[i] && (!s.implied(i) || it.denied) {
			stops[i] = it.outsideObstacle(obstacle(it))
		}
	}
	// stays: something at or below the item is not applied. goes: something is.
	stays, goes := make([]bool, len(s.items)), make([]bool, len(s.items))
	s.stopTypeChanges(chosen, stops)
	spread(stops, slices.Concat(s.spellings(), s.databases()))
	s.stopCommits(stops, commits)
	s.stopWorktrees(worktrees, stops)
	s.stopForArchives(chosen, stops)
	spread(stops, s.ties())
	for i, it := range slices.Backward(s.items) {
		going := chosen[i] && stops[i].Reason == 0
		if s.implied(i) && (it.addsFolder() && !goes[i] || it.removesFolder() && stays[i]) {
			going = false
		}
		if going {
			apply = append(apply, it)
		} else if stops[i].Reason != 0 && !s.implied(i) {
			left = append(left, Left{it.line(), stops[i].Reason, stops[i].Detail})
		}
		if above := s.parent[i]; above >= 0 {
			stays[above], goes[above] = stays[above] || !going, goes[above] || going
		}
	}
	slices.Reverse(apply)
	slices.SortFunc(left, func(a, b Left) int { return relpath.Compare(a.Path, b.Path) })
	return apply, slices.CompactFunc(left, func(a, b Left) bool { return a.Path == b.Path })
}

// stopTypeChanges makes a path that changes between folder and file go together with
// all that is in the folder.
func (s staging) stopTypeChanges(chosen []bool, stops []Left) {
	changesType := func(it *item) bool {
		return it.own.Exists() && it.host.Exists() && it.own.IsFolder() != it.host.IsFolder()
	}
	below := make([]Left, len(s.items))
	for i, it := range slices.Backward(s.items) {
		if chosen[i] && stops[i].Reason == 0 && changesType(it) && it.removesFolder() {
			stops[i] = below[i]
		}
		if above := s.parent[i]; above >= 0 && below[above].Reason == 0 {
			below[above] = cmp.Or(stops[i], below[i])
		}
	}
	inherited := make([]Left, len(s.items))
	for i, it := range s.items {
		if above := s.parent[i]; above >= 0 {
			inherited[i] = inherited[above]
		}
		if chosen[i] && stops[i].Reason == 0 {
			stops[i] = inherited[i]
		}
		if changesType(it) {
			inherited[i] = stops[i]
		}
	}
}

// findToChange is find for an apply or a discard. It refuses a path that is nowhere, and changes
// that no longer have the given revision.
func (c *Clone) findToChange(verb string, paths []string, revision string, onlyInside bool) ([]*item, picker, error) {
	items, picked, err := c.find(paths, onlyInside)
	if err == nil {
		err = c.checkNamed(paths)
	}
	if err == nil && revision != "" && revision != revisionOf(filter(filter(items, (*item).staged), picked.has), c.openFiles()) {
		err = problem.New("the changes are no longer those that were shown; nothing was %s", verb).Hint("look at `parcaictl status` again")
	}
	return items, picked, err
}
