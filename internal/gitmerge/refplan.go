package gitmerge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const hostStays = "the host's stays"

// refPlan is a repository's shared refs once merged. The stash has its own rules.
type refPlan struct {
	merged map[string]gitfile.Ref
	// landings has the refs that the clone changed, and the detached HEADs, by path, whose commits need a name.
	landings map[string]landing
	held     map[string]bool
	names    namespace
	// published has the branches that are not replayed because a remote has their commits.
	published []string
}

// whyNotWhole says why a branch does not get all of the clone's work, or is "".
func (p *refPlan) whyNotWhole(name string) string {
	switch {
	case p.landings[name].whole:
		return ""
	case slices.Contains(p.published, name):
		return "the clone's commits on " + refLabel(name) + " are already pushed, or were pulled, so they keep their ids; merge the branch that they land on, or pull"
	}
	return "the clone's commits on " + refLabel(name) + " cannot be replayed on the host's"
}

type landing struct {
	outcome, on string
	// whole says that the ref itself gets all of the clone's work.
	whole bool
}

func landsOn(name string) landing { return landing{outcome: "lands on " + refLabel(name), on: name} }

// changedRefs lists in order the names whose values differ.
func changedRefs(before, after map[string]gitfile.Ref) (names []string) {
	for name, value := range after {
		if before[name] != value {
			names = append(names, name)
		}
	}
	for name := range before {
		if _, kept := after[name]; !kept {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (r *repo) sharedChanges() []string {
	names := changedRefs(r.own().all(base), r.own().all(clone))
	return slices.DeleteFunc(names, func(name string) bool { return isPrivate(name) || name == stash })
}

func (r *repo) planRefs() error {
	p := &refPlan{map[string]gitfile.Ref{}, map[string]landing{}, map[string]bool{}, namespace{relpath.Set{}, relpath.Set{}}, nil}
	r.refs = p
	maps.Copy(p.merged, r.own().all(host))
	for _, k := range r.checkouts {
		for _, name := range k.heldBranches() {
			p.held[name] = name != ""
		}
	}
	// Names are given out last, when it is known which ones go.
	var unnamed []string
	for _, name := range r.sharedChanges() {
		settled, err := r.planRef(name)
		if err != nil {
			return err
		}
		if !settled {
			unnamed = append(unnamed, name)
		}
	}
	for name := range p.merged {
		p.names.add(name)
	}
	unnamed = slices.DeleteFunc(unnamed, r.create)
	if err := r.planBranch(); err != nil {
		return err
	}
	for _, name := range unnamed {
		if err := r.setAside(name, name, r.own().all(clone)[name].ID); err != nil {
			return err
		}
	}
	return r.nameDetached()
}

// planRef settles a ref, unless its value needs a new name.
func (r *repo) planRef(name string) (settled bool, err error) {
	p, own := r.refs, r.own()
	b, c, h := own.all(base)[name], own.all(clone)[name], own.all(host)[name]
	if k := r.branchSource(); k != nil && k.Clone.Ref == name {
		p.landings[name] = landsOn(branches + r.input.AsBranch.Name)
		return true, nil
	}
	switch judgeRef(name, b, c, h, p.held[name], r.graph.isAncestor) {
	case hostHasIt:
		p.landings[name] = landing{outcome: "the host has that too", whole: true}
	case hostWins:
		p.landings[name] = landing{outcome: hostStays}
	case setAside:
		return false, nil
	case takeClone:
		p.landings[name] = landing{whole: true}
		if h == (gitfile.Ref{}) {
			return false, nil
		}
		p.set(name, c)
	case tryReplay:
		tip, err := r.replay(name, b.ID, c.ID, h.ID)
		if tip == "" {
			return false, err
		}
		p.set(name, gitfile.Ref{ID: tip})
		p.landings[name] = landing{outcome: "replayed on the host's commits", whole: true}
	}
	return true, nil
}

func (p *refPlan) set(name string, value gitfile.Ref) {
	p.merged[name] = value
	if value == (gitfile.Ref{}) {
		delete(p.merged, name)
	}
}

// create gives a new ref its own name, if it may have that.
func (r *repo) create(name string) bool {
	p := r.refs
	if !p.landings[name].whole || !p.names.isFree(name) {
		return false
	}
	p.merged[name] = r.own().all(clone)[name]
	p.names.add(name)
	return true
}

// mayAdvance reports whether a ref loses nothing by moving to id, and is checked out nowhere.
func (r *repo) mayAdvance(name string, id gitfile.ObjectID) bool {
	p := r.refs
	inUse := p.held[name] || slices.ContainsFunc(r.checkouts, func(k *checkout) bool {
		return k.Host.Ref == name || k.together() && k.Clone.Ref == name
	})
	return p.merged[name].ID == id || !inUse && r.graph.isAncestor(p.merged[name].ID, id)
}

// setAside lands id on a name like that of the ref, and notes that under key.
func (r *repo) setAside(key, ref string, id gitfile.ObjectID) error {
	p := r.refs
	if id == "" {
		p.landings[key] = landing{outcome: hostStays}
		return nil
	}
	name := asideName(ref, r.input.Session, p.names, func(name string) bool { return r.mayAdvance(name, id) })
	if name == "" {
		return fmt.Errorf("no name is free for the clone's %q", ref)
	}
	p.merged[name], p.landings[key] = gitfile.Ref{ID: id}, landsOn(name)
	p.names.add(name)
	return nil
}

// nameDetached keeps the commits to which only the HEAD of a checkout that is apart leads.
func (r *repo) nameDetached() error {
	for _, k := range r.checkouts {
		if k.together() || k.Clone.Ref != "" || k.Clone == k.Base || k == r.branchSource() {
			continue
		}
		if len(r.graph.only(k.Clone.Commit, append(tipsOf(r.refs.merged), k.Host.Commit)...)) > 0 {
			if err := r.setAside(k.path("HEAD"), branches+"detached", k.Clone.Commit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *repo) planBranch() error {
	if r.branchTip == "" {
		return nil
	}
	p, name := r.refs, branches+r.input.AsBranch.Name
	if free := p.names.isFree(name) && !p.held[name]; !free && !r.mayAdvance(name, r.branchTip) {
		return problem.New("the branch %q is checked out, has other commits, or clashes with another's name", refLabel(name)).Hint("choose a new name")
	}
	p.merged[name] = gitfile.Ref{ID: r.branchTip}
	p.names.add(name)
	return nil
}

func tipsOf(refs map[string]gitfile.Ref) (tips []gitfile.ObjectID) {
	for name, value := range refs {
		if value.ID != "" && !isPrivate(name) {
			tips = append(tips, value.ID)
		}
	}
	return tips
}
