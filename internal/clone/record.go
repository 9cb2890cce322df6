package clone

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// record is history.Record, for a step whose edits may move files of the project.
func (c *Clone) record(step timeline.Step, edits []journal.Edit, keep func(*nofollow.Dir, *history.Contents) error) (*timeline.Step, error) {
	step.Label = c.concealLabel(step.Label)
	return c.history.Record(step, edits, func(dir *nofollow.Dir, kept *history.Contents) error {
		for _, a := range c.inside() {
			if slices.ContainsFunc(edits, func(edit journal.Edit) bool { return relpath.Holds(a.path, filepath.Join(edit.Root, edit.Path)) }) {
				a.ledger.Moving, a.dirty = true, true
				a.saveLedger(true)
			}
		}
		return keep(dir, kept)
	})
}

func (c *Clone) concealLabel(label string) string {
	if masks := c.areas[0].masks; masks != nil {
		return string(masks.Vault.Conceal([]byte(label)))
	}
	return label
}

func keptChangeOf(it *item, i int) history.Change {
	return history.Change{
		Root: it.area.path, Path: it.path, Own: it.own, Blob: "staged-" + strconv.Itoa(i),
		Base: it.entry.Base, Doubt: it.entry.Doubt, Index: it.entry.Index, Content: it.entry.Content, Masked: it.area.masks.Covers(it.path),
	}
}

// Timeline lists the steps that can be undone, newest first.
func (c *Clone) Timeline() []timeline.Step { return c.history.Steps() }

// PathsOf lists what an apply or a discard covers, relative to the project. For any
// other step, and past limit, it lists nothing.
func (c *Clone) PathsOf(step timeline.Step, limit int) (paths []string) {
	if step.Kind != timeline.Apply && step.Kind != timeline.Discard || step.Count > limit {
		return nil
	}
	kept, err := c.history.Read(step.ID)
	if err != nil {
		return nil
	}
	for _, name := range kept.Paths() {
		if path, err := filepath.Rel(c.config.Project, name); err == nil {
			paths = append(paths, path)
		}
	}
	return innermost(paths)
}

// innermost drops the folders that hold other paths, as a status does.
func innermost(paths []string) []string {
	slices.SortFunc(paths, relpath.Compare)
	var leaves []string
	for i, path := range paths {
		if i+1 == len(paths) || !relpath.Holds(path, paths[i+1]) {
			leaves = append(leaves, path)
		}
	}
	return leaves
}

// NoteRealWrites is history.NoteRealWrites.
func (c *Clone) NoteRealWrites(started time.Time) error { return c.history.NoteRealWrites(started) }
