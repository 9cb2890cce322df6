package gitmerge

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
)

// repo is one repository in the git folder: its own, or a submodule's.
type repo struct {
	*Merge
	name string
	// checkouts starts with the one in the repository's own folder, which has the shared refs.
	checkouts []*checkout
	config    [3][]gitfile.Setting
	formats   [3]gitfile.Format
	// format is the merged repository's.
	format  gitfile.Format
	graph   *graph
	work    *workshop
	shallow []string

	// named is the commits that a superproject's index names, which must keep their ids.
	named   map[gitfile.ObjectID]bool
	replays map[string]gitfile.ObjectID
	// branchTip is what AsBranch lands.
	branchTip gitfile.ObjectID
	refs      *refPlan
}

func (m *Merge) compare() error {
	for i, folder := range []string{m.input.Base, m.input.Clone, m.input.Host} {
		if err := m.sides[i].open(folder); err != nil {
			return fmt.Errorf("cannot read the git folder of %s: %w", sideNames[i], err)
		}
	}
	if !m.sides[clone].isGitDir(".") {
		return errors.New("the clone's git folder is gone, or has no HEAD")
	}
	files, err := m.sides.byGitDir()
	if err != nil {
		return err
	}
	named := map[gitfile.ObjectID]bool{}
	for _, gitDir := range slices.SortedFunc(maps.Keys(files), outerFirst) {
		common := m.sides.commonDir(gitDir)
		if common == gitDir {
			m.repos = append(m.repos, &repo{Merge: m, name: gitDir, graph: newGraph(), named: named, replays: map[string]gitfile.ObjectID{}})
		}
		at := slices.IndexFunc(m.repos, func(r *repo) bool { return r.name == common })
		if at < 0 {
			return fmt.Errorf("the worktree %q belongs to no repository", gitDir)
		}
		r := m.repos[at]
		r.checkouts = append(r.checkouts, &checkout{Checkout: Checkout{GitDir: gitDir}, repo: r, files: files[gitDir]})
	}
	for _, r := range m.repos {
		if err := r.compare(); err != nil {
			return r.explain(err)
		}
	}
	if b := m.input.AsBranch; b != nil && !slices.ContainsFunc(m.repos, func(r *repo) bool { return r.branchTip != "" }) {
		return fmt.Errorf("there is no checkout %q to make a branch from", b.GitDir)
	}
	return nil
}

func (m *Merge) repoOf(gitDir string) (*repo, error) {
	for _, r := range m.repos {
		if r.name == m.sides.commonDir(gitDir) {
			return r, nil
		}
	}
	return nil, fmt.Errorf("there is no checkout %q", gitDir)
}

func (r *repo) explain(err error) error {
	if r.name != "." {
		return problem.New("in the git folder %q: %w", r.name, err)
	}
	return err
}

func (r *repo) own() *checkout { return r.checkouts[0] }

func (r *repo) compare() error {
	own := r.own()
	if !own.isOn(clone) {
		if own.isOn(base) && own.isOn(host) {
			r.Changes = append(r.Changes, Change{GitDir: r.name, Text: RepositoryRemoved, Outcome: hostStays})
		}
		return nil
	}
	if err := r.read(); err != nil {
		return err
	}
	if err := r.decide(); err != nil {
		return err
	}
	changes, err := r.summary()
	if err != nil || r.graph.err != nil {
		return errors.Join(err, r.graph.err)
	}
	if own.isOn(base) && !own.isOn(host) {
		r.refs = nil
		if len(changes) > 0 {
			return errors.New("the host has removed the repository in which the clone has worked")
		}
		return nil
	}
	r.Changes = append(r.Changes, changes...)
	for _, k := range r.checkouts {
		if !k.outside && (k.isOn(clone) || k.isOn(host)) {
			r.Checkouts = append(r.Checkouts, k.Checkout)
		}
	}
	return nil
}

func (r *repo) read() (err error) {
	for _, i := range []int{clone, host, base} {
		if _, r.config[i], err = r.sides[i].readConfig(path.Join(r.name, "config")); err == nil {
			r.formats[i], err = gitfile.FormatOf(r.config[i])
		}
		for _, k := range r.checkouts {
			if err == nil {
				err = k.read(i)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot read git's state in %s: %w", sideNames[i], err)
		}
	}
	r.format = r.formats[clone]
	if r.own().isOn(host) {
		r.format = r.formats[host]
	}
	if r.format.SHA256 != r.formats[clone].SHA256 {
		return errors.New("the clone's repository and the host's use different hashes")
	}
	if err := r.openWorkshop(); err != nil {
		return err
	}
	return r.mergeShallow()
}

// decide starts with as many checkouts together as may be. Each that parts holds its
// branch in place, which may part another.
func (r *repo) decide() error {
	for _, k := range r.checkouts {
		if err := k.start(); err != nil {
			return err
		}
	}
	for parted := true; parted; {
		if err := r.planRefs(); err != nil {
			return err
		}
		parted = false
		for _, k := range r.checkouts {
			if k.together() {
				if err := k.join(); err != nil {
					return err
				}
				parted = parted || !k.together()
			}
		}
	}
	return nil
}
