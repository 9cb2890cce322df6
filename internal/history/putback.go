package history

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// complete fetches what the moves need, adds those that their folders and databases call for, and refuses what is not safe.
func (r *Reversal) complete() error {
	if err := r.refuseClashes(); err != nil {
		return err
	}
	if err := errors.Join(r.dropSpareObjects(), r.fetchSources()); err != nil {
		return err
	}
	if err := r.mendTrees(); err != nil {
		return err
	}
	r.Real = slices.DeleteFunc(r.real.inOrder(), func(m *Move) bool { return !m.changesRealFile() })
	r.View = slices.DeleteFunc(r.staged.inOrder(), func(m *Move) bool {
		// What is staged above or below such a path cannot wait for the view to follow the host.
		isReshaped := m.From.Stamp.Type != m.To.Stamp.Type && r.OnHost(m) != nil && !m.Outside
		return m.onlyFollows() && !isReshaped
	})
	if err := r.refuseClashes(); err != nil {
		return err
	}
	return r.refusePruned()
}

func (m *Move) onlyFollows() bool { return m.From.Base == nil && m.To.Base == nil }

// changesRealFile takes two versions that only look alike for different ones. A socket or a device is never put back.
func (m *Move) changesRealFile() bool {
	from, to := m.From, m.To
	known := !to.Stamp.HasContent() || from.Stamp.Inode == to.Stamp.Inode || from.Blob.Sum != "" && to.Blob.Sum != ""
	return m.step != 0 && (!known || !from.Equal(to)) && to.Stamp.Type != nofollow.Special
}

func (s *side) inOrder() (moves []*Move) {
	for _, name := range sortedPaths(s.moves) {
		if m := s.moves[name]; m.step != 0 {
			moves = append(moves, m)
		}
	}
	return moves
}

func (r *Reversal) refuseClashes() error {
	if err := r.refuseGitClashes(); err != nil {
		return err
	}
	force := r.forced() + " goes ahead, and keeps those versions for `redo`"
	if r.Steps[0].Kind == timeline.Undo {
		force = r.forced() + " goes ahead, and keeps those versions for `undo`"
	}
	switch {
	case r.Force:
	case len(r.real.clashes) > 0:
		return problem.New("the host has since changed %s, in the same lines or beyond merging", r.list(r.real.clashes)).Hint("%s", force)
	case len(r.staged.clashes) > 0:
		return problem.New("later steps have changed %s, in the same lines or beyond merging", r.list(r.staged.clashes)).
			Hint("`parcaictl history PATH` shows them, to be undone first; %s", force)
	}
	return nil
}

// forced is the command that forces this very reversal. A bare `undo --force` may well take another step.
func (r *Reversal) forced() string {
	switch {
	case len(r.Steps) > 1:
		return "`parcaictl undo --force --turn`"
	case len(r.Paths) > 0:
		return fmt.Sprintf("`parcaictl undo --force %d PATH...`", r.Steps[0].ID)
	}
	return fmt.Sprintf("`parcaictl undo --force %d`", r.Steps[0].ID)
}

func (r *Reversal) list(places []Place) string {
	names := relpath.Set{}
	for _, place := range places {
		names[place.Line().Shown(r.Project)] = true
	}
	return ListSome(sortedPaths(names))
}

// fetchSources leaves out what can be rebuilt if any of that is missing, and with Force the units that lack a file.
func (r *Reversal) fetchSources() error {
	var lost []Place
	var first error
	skipped, rebuild := map[Place]bool{}, false
	isReal := func(m *Move) bool { return r.real.moves[m.Full()] == m }
	for _, m := range slices.Concat(r.real.inOrder(), r.staged.inOrder()) {
		if !r.needsSource(m) {
			continue
		}
		var err error
		m.Source, err = r.Fetch(m.To)
		switch missing := errors.Is(err, ErrNotKept) || errors.Is(err, blob.ErrDamaged); {
		case missing && m.Rebuildable:
			rebuild = true
		case missing:
			// The host gets its files back even if their successors cannot be staged again.
			lost, skipped[m.Line()] = append(lost, m.Place), skipped[m.Line()] || isReal(m)
			if first == nil {
				first = r.explainLoss(m, err)
			}
		case err != nil:
			return err
		}
	}
	if first != nil && !r.Force {
		return first
	}
	if rebuild {
		r.skipRebuildable()
	}
	for _, m := range slices.Concat(r.real.inOrder(), r.staged.inOrder()) {
		if onHostToo, lacks := skipped[m.Line()]; lacks && (onHostToo || !isReal(m)) {
			m.set(m.From, 0)
		}
	}
	if first != nil {
		r.notify("", "%s could not be brought back", r.list(lost))
	}
	return nil
}

func (r *Reversal) skipRebuildable() {
	var stale []string
	for _, m := range slices.Concat(r.real.inOrder(), r.staged.inOrder()) {
		if m.Rebuildable {
			stale = append(stale, m.Shown(r.Project))
			m.set(m.From, 0)
		}
	}
	r.notify("install or build it again", "%s can be rebuilt and was not kept, so it stays as it is", ListSome(relpath.Outermost(stale)))
}

func (r *Reversal) needsSource(m *Move) bool {
	if r.real.moves[m.Full()] == m {
		return m.To.Stamp.HasContent() && m.changesRealFile()
	}
	has := m.From.Equal(m.To) && (m.From.Base != nil || m.Outside || r.OnHost(m) == nil)
	return m.To.Stamp.HasContent() && m.To.Base != nil && !has && r.displacedFor(m) == nil
}

// OnHost returns the move that changes the real file at the path of one in the view, or nil.
func (r *Reversal) OnHost(m *Move) *Move {
	if host := r.real.moves[m.Full()]; host != nil && host.changesRealFile() {
		return host
	}
	return nil
}

// displacedFor returns the real move that takes the content of a move in the view off the host, if there is one.
func (r *Reversal) displacedFor(m *Move) *Move {
	if host := r.OnHost(m); host != nil && host.From.Equal(m.To) {
		return host
	}
	return nil
}

func (r *Reversal) explainLoss(m *Move, cause error) error {
	if step, _ := r.Find(m.step); step.Dropped {
		cause = ErrNotKept
	}
	return problem.New("step %d cannot bring back %s: %w", m.step, m.Shown(r.Project), cause).Hint("%s reverses all else", r.forced())
}

// Edits returns what carries the real moves out, one for each.
func (r *Reversal) Edits() []journal.Edit {
	edits := make([]journal.Edit, len(r.Real))
	for i, m := range r.Real {
		edits[i] = journal.Edit{Root: r.roots.path(m.Root), Path: m.Path, Before: m.From.Stamp, After: m.To.Stamp, Source: m.Source}
		if m.To.Stamp.IsFolder() {
			edits[i].AfterAttributes = m.To.Attributes
		}
		// A file that was moved off the host goes back itself, and so joins its hard links again.
		edits[i].Share = m.Source.Dir == r.steps && strings.HasPrefix(path.Base(m.Source.Name), journal.KeptPrefix)
	}
	return edits
}

// RealFolder returns the open root of a real move.
func (r *Reversal) RealFolder(m *Move) *nofollow.Dir { return r.roots.open[m.Root] }

// Record makes the edits, as the step that the reversal is. The moves in the view are
// then the caller's to make. outgoing returns the file that one takes out of the view, if any.
func (r *Reversal) Record(edits []journal.Edit, outgoing func(*Move) nofollow.Version) (*timeline.Step, error) {
	newest := r.Steps[0]
	entry := Entry{Edits: edits, Outgoing: map[int]nofollow.Version{}}
	entry.Step = timeline.Step{Kind: timeline.Undo, Label: newest.Label, Turn: newest.Turn, Of: newest.Origin(), Reverses: r.spent, Partial: len(r.Paths) > 0}
	if newest.Kind == timeline.Undo {
		entry.Step.Kind = timeline.Redo
	}
	if len(r.Steps) > 1 {
		entry.Step.Label = "the agent's turn"
	}
	entry.Check = func() error { return r.roots.checkGrounds(r.stoodOn) }
	entry.Real = make([]Change, len(r.Real))
	var copies []*Copy
	for i, m := range r.Real {
		entry.Real[i] = Change{m.Place, m.From, m.To}
		if !r.holds(m.To) {
			copies = append(copies, &Copy{From: m.Source, Into: &entry.Real[i].After, Need: Identity})
		}
	}
	for i, m := range slices.DeleteFunc(slices.Clone(r.View), (*Move).onlyFollows) {
		entry.View = append(entry.View, Change{m.Place, m.From, m.To})
		if file := outgoing(m); file.Stamp.HasContent() {
			entry.Outgoing[i] = file
		}
	}
	grounds, err := r.viewGrounds(entry.View)
	if err = cmp.Or(err, r.Keep(copies, false)); err != nil {
		return nil, err
	}
	entry.View = append(entry.View, grounds...)
	step, err := r.History.Record(&entry)
	if err != nil {
		return nil, err
	}
	for i, m := range r.Real {
		if edits[i].Share {
			_ = r.steps.Unlink(m.Source.Name) // The user's edits must not reach the history.
		}
		if staged := r.staged.moves[m.Full()]; staged != nil && staged.To.Base != nil && m.From.Stamp.HasContent() && r.displacedFor(staged) == m {
			staged.Source = r.steps.Version(entry.Real[i].Before.Kept)
			staged.Source.Growing, staged.To.Masked = true, false
		}
	}
	return step, nil
}

// ListSome names the first few of a list.
func ListSome(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + strconv.Itoa(len(names)-shown) + " more"
}
