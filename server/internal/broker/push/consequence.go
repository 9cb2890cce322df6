package push

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// Branches says where each branch of a remote stands, by its full name. It is nil if that is not known.
type Branches map[string]gitfile.ObjectID

// commits are those that an update adds or drops.
type commits struct {
	count int
	bound bound
	// shown are the newest few.
	shown []titled
}

type titled struct {
	id      gitfile.ObjectID
	subject string
}

// bound says what a count is worth.
type bound uint8

const (
	uncounted bound = iota
	exactly
	atLeast
	atMost
	unfetched
)

// Witness names an object that the pushing repository is likely to have, or is "" if no history is needed.
func (r Request) Witness() (id gitfile.ObjectID) {
	for _, u := range r.Updates {
		switch {
		case strings.HasPrefix(u.Ref, tags):
		case u.New != "":
			return u.New
		default:
			id = u.Old
		}
	}
	return id
}

// Weigh works out which commits each update adds and drops. An update advances only if the commits themselves prove it.
func (r Request) Weigh(source Source, there Branches) {
	h := &history{source: source, commits: map[gitfile.ObjectID]*commit{}}
	// These come first, as the steps are limited and the rest are only counts.
	for i, u := range r.Updates {
		if u.Effect == Moves {
			r.Updates[i] = h.weighMove(u, r.shallow)
		}
	}
	if there == nil {
		return
	}
	after := maps.Clone(there)
	for _, u := range r.Updates {
		if u.Effect == Deletes {
			delete(after, u.Ref)
		} else if strings.HasPrefix(u.Ref, branches) {
			after[u.Ref] = u.New
		}
	}
	tipsBefore, tipsAfter := slices.Collect(maps.Values(there)), slices.Collect(maps.Values(after))
	for i, u := range r.Updates {
		switch {
		case !strings.HasPrefix(u.Ref, branches), h.steps >= maxSteps:
		case u.Effect == Creates:
			r.Updates[i].added = h.count(u.New, tipsBefore...)
		// A server may delete a branch although the request is wrong about where it stood.
		case u.Effect == Deletes && there[u.Ref] == u.Old:
			r.Updates[i].dropped = h.count(u.Old, tipsAfter...)
		}
	}
}

func (h *history) weighMove(u Update, shallow bool) Update {
	if h.steps >= maxSteps || h.commit(u.New).err != nil {
		return u
	}
	if errors.Is(h.commit(u.Old).err, ErrMissing) {
		u.dropped.bound = unfetched
		if !shallow { // With all of its history, it cannot build on a commit that it lacks.
			u.Effect = Replaces
		}
		return u
	}
	added, whole := h.only(u.New, u.Old)
	switch {
	case u.New == u.Old, slices.ContainsFunc(added, func(c *commit) bool { return slices.Contains(c.parents, u.Old) }):
		u.Effect, u.added = Advances, h.sum(added, whole)
	case whole:
		u.Effect, u.added, u.dropped = Replaces, h.sum(added, whole), h.count(u.Old, u.New)
	}
	return u
}

func (h *history) count(tip gitfile.ObjectID, others ...gitfile.ObjectID) commits {
	if errors.Is(h.commit(tip).err, ErrMissing) && !slices.Contains(others, tip) {
		return commits{bound: unfetched}
	}
	own, whole := h.only(tip, others...)
	sum := h.sum(own, whole)
	switch {
	case whole && len(own) == 0:
	case h.steps >= maxSteps:
		sum.bound = uncounted
	case !slices.ContainsFunc(others, func(id gitfile.ObjectID) bool { return h.commit(id).err != nil }):
	case whole:
		sum.bound = atMost
	default:
		sum.bound = uncounted
	}
	return sum
}

func (h *history) sum(own []*commit, whole bool) commits {
	const mostShown = 3
	sum := commits{count: len(own), bound: exactly}
	if !whole && len(own) == 0 {
		return commits{}
	}
	if !whole {
		sum.bound = atLeast
	}
	for _, c := range own[:min(len(own), mostShown)] {
		sum.shown = append(sum.shown, titled{c.id, h.subject(c.id)})
	}
	return sum
}
