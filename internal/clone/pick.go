package clone

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/hunk"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// parts is a change cut into hunks. A change of mode is one more, after those.
type parts struct {
	from, to draft
	hunks    []hunk.Hunk
}

// partsOf has no hunks for a change that goes only as a whole. In a conflict, they lead to both sides' edits, with the clone's where they clash.
func (c *Clone) partsOf(it *item, host *hostFiles) (p parts) {
	base, own, theirs, why := it.lines(host)
	if why != "" || c.conceals(base, own, theirs) || it.unmaskObstacle() != "" {
		return p
	}
	p.from, p.to = theirs, own
	if it.state == track.Conflict {
		p.to = inStyle(base, own, theirs, merge.Theirs)
	}
	p.hunks = hunk.Split(p.from.text, p.to.text)
	return p
}

func (p parts) texts() (texts [][]byte) {
	for _, h := range p.hunks {
		texts = append(texts, h.Text)
	}
	if p.from.mode != p.to.mode {
		texts = append(texts, fmt.Appendf(nil, "old mode %o\nnew mode %o\n", 0o100000|p.from.mode, 0o100000|p.to.mode))
	}
	return texts
}

// only returns the host's version with the parts of some numbers, which count from 1.
func (p parts) only(numbers []uint32) (draft, error) {
	count, result := len(p.texts()), p.from
	var hunks []hunk.Hunk
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		switch {
		case number == 0 || int(number) > count:
			return result, fmt.Errorf("has no hunk %d", number)
		case int(number) > len(p.hunks):
			result.mode = p.to.mode
		default:
			hunks = append(hunks, p.hunks[number-1])
		}
	}
	result.text = hunk.Apply(p.from.text, p.to.text, hunks)
	return result, nil
}

// Hunks returns the parts of the change at an absolute path that ApplyOptions.Picks can name.
func (c *Clone) Hunks(path string) ([][]byte, error) {
	items, _, err := c.find([]string{path}, false)
	for _, it := range items {
		if it.staged() && filepath.Join(it.area.path, it.path) == path {
			return c.partsOf(it, newHostFiles()).texts(), err
		}
	}
	return nil, err
}

func (c *Clone) offerPicks(staged []*item, options ApplyOptions, host *hostFiles) (wanted func(*item) bool, err error) {
	picks := options.Picks
	chosen, found, trees := map[*item]bool{}, relpath.Set{}, relpath.Set{}
	for _, it := range staged {
		name := it.line()
		if _, named := picks[it.shown()]; named {
			name = it.shown()
		}
		numbers, named := picks[name]
		found[name], chosen[it] = named, named || trees.Covers(it.shown())
		if named && it.removesFolder() {
			trees[it.shown()] = true
		}
		if len(numbers) > 0 && name == it.shown() {
			err = errors.Join(err, c.offerHunks(it, numbers, host))
		}
	}
	for name := range picks {
		// The revision is dropped once the commits have gone to a branch, and some files with them.
		if !found[name] && options.Revision != "" {
			return nil, problem.New("%s has no staged change", name).Hint("`parcaictl status` lists those that have")
		}
	}
	return func(it *item) bool { return chosen[it] }, err
}

func (c *Clone) offerHunks(it *item, numbers []uint32, host *hostFiles) error {
	p := c.partsOf(it, host)
	result, err := p.only(numbers)
	switch isAll, inConflict := result.equal(p.to), it.state == track.Conflict; {
	case err != nil:
		return problem.New("%s %w", it.shown(), err)
	case inConflict && isAll:
		return it.makeOffer(result, follows)
	case inConflict:
		return it.makeOffer(result, staysInConflict)
	case !isAll:
		return it.makeOffer(result, restsOnIt)
	}
	return nil
}

// mayPart narrows what was named to what may send a git folder's commits to a branch. A part of a file never does.
func (o ApplyOptions) mayPart(items []*item, named picker) picker {
	if o.Picks == nil && o.Resolution == nil {
		return named
	}
	folders := picker{}
	for _, members := range byGitFolder(items) {
		a, folder := members[0].area, members[0].gitFolder
		if _, picked := o.Picks[a.shown(folder)]; picked {
			if folders[a] == nil {
				folders[a] = relpath.Set{}
			}
			folders[a][folder] = true
		}
	}
	return folders
}

// checkPicked refuses picks that would bring along what was declined, or a commit without all of its lines.
func (o ApplyOptions) checkPicked(chosen []*item, wanted func(*item) bool, s staging, commits func() [][]int) error {
	const hint = "pick all of it, or none"
	if o.Picks == nil {
		return nil
	}
	for _, it := range chosen {
		if !wanted(it) && !it.own.IsFolder() && !it.host.IsFolder() {
			return problem.New("what you picked goes only together with %s", it.line()).Hint(hint)
		}
	}
	if !slices.ContainsFunc(chosen, func(it *item) bool { return it.gitFolder != "" }) {
		return nil
	}
	for _, i := range slices.Concat(commits()...) {
		if it := s.items[i]; it.offer != nil && it.offer.then != follows && slices.Contains(chosen, it) {
			return problem.New("a commit that you picked changes %s", it.shown()).Hint(hint)
		}
	}
	return nil
}
