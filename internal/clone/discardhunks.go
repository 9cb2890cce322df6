package clone

import (
	"errors"
	"slices"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// withoutHunks returns the one chosen file, and its staged version without some hunks. That is nil if no change would be left.
func (c *Clone) withoutHunks(chosen []*item, numbers []uint32) (*item, *draft, error) {
	if len(chosen) != 1 {
		return nil, nil, problem.New("hunks are discarded from one staged file that goes by itself")
	}
	it := chosen[0]
	if it.state == track.Conflict {
		return nil, nil, problem.New("%s is in conflict, so it is discarded only as a whole", it.shown()).Hint("apply the hunks that you want first")
	}
	p := c.partsOf(it, newHostFiles())
	if _, err := p.only(numbers); err != nil {
		return nil, nil, problem.New("%s %w", it.shown(), err)
	}
	var kept []uint32
	for i := range uint32(len(p.texts())) {
		if !slices.Contains(numbers, i+1) {
			kept = append(kept, i+1)
		}
	}
	if kept == nil {
		return it, nil, nil
	}
	rest, err := p.only(kept)
	return it, &rest, err
}

// discardPart puts rest in the place of an item of a whole scan. The history has the old version before the view loses it.
func (c *Clone) discardPart(items []*item, it *item, rest draft) (Outcome, error) {
	inUse := problem.New("%s is being written, so nothing was discarded", it.shown()).Hint("try again once it is closed")
	if c.openFiles()[it.area][it.path] {
		return Outcome{}, inUse
	}
	if err := c.recordItems(items, exact); err != nil {
		return Outcome{}, history.ExplainFailure("discarded", err)
	}
	before := it.version()
	if !before.IsKept() {
		return Outcome{}, problem.New("the history has no copy of %s, so no hunk was discarded", it.shown()).Hint("%s", history.RaiseBudget)
	}
	after := history.Version{Stamp: stampOf(rest), Attributes: before.Attributes, Masked: before.Masked, Base: before.Base}
	if err := c.history.Keep([]*history.Copy{history.CopyOf(rest.text, &after)}, false); err != nil {
		return Outcome{}, history.ExplainFailure("discarded", err)
	}
	own, err := (&rebase{it: it, own: rest, rewrites: true}).write()
	if errors.Is(err, nofollow.ErrChanged) {
		return Outcome{}, inUse
	} else if err != nil {
		return Outcome{}, err
	}
	after.Stamp = own
	it.area.written.Add(it.path)
	entry := history.Entry{Step: timeline.Step{Kind: timeline.Discard, Count: 1}}
	entry.View = []history.Change{{Place: it.place(), Before: before, After: after}}
	step, err := c.append(&entry)
	c.afterStep()
	return Outcome{Step: step}, err
}
