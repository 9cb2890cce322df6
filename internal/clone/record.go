package clone

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

const contentsFile = "contents"

// contents is what a step keeps. A Blob is a file in the step's folder.
type contents struct {
	// Changes were staged in the clone.
	Changes []keptChange
	// Files were in a real folder, or in the private home.
	Files []keptFile
	// A checkpoint also keeps what was not there: all else below these paths. Those
	// of the clone are absolute, and those of the home relative to it.
	CloneScope, HomeScope []string
	// RealScope is the real paths that were asked for. What is added there stays.
	RealScope []string
}

type keptChange struct {
	// Root is the host folder of the change's area.
	Root, Path     string
	Own, Base      stamp
	Doubt          bool
	Index, Content string
	Blob           string
	// Masked says that Blob has fakes for the host's secrets.
	Masked bool
}

type keptFile struct {
	// Root is "" for the private home.
	Root, Path string
	Stamp      stamp
	// Successor took its place. Anything else there is a later edit by the host.
	Successor stamp
	// Index is the digest of Successor if that is a git index, and Sum that of its bytes, if known.
	Index, Sum string
	// Contested says that Successor won a conflict.
	Contested bool
	// Attributes are those of a folder.
	Attributes nofollow.Attributes
	Blob       string
}

// record carries edits out as one new step. keep fills in the step's contents,
// once the edits are staged and before any is made.
func (c *Clone) record(step timeline.Step, edits []journal.Edit, keep func(dir *nofollow.Dir, kept *contents) error) (*timeline.Step, error) {
	const maxLabelRunes = 200
	if masks := c.areas[0].masks; masks != nil {
		step.Label = string(masks.vault.Conceal([]byte(step.Label)))
	}
	step.Label = fmt.Sprintf("%.*s", maxLabelRunes, step.Label)
	draft, err := c.timeline.Begin(step)
	if err != nil {
		return nil, err
	}
	transaction, err := journal.Prepare(draft.Dir, edits, c.config.Progress)
	if err != nil {
		return nil, draft.Drop(err)
	}
	if err := describeDraft(draft, keep); err != nil {
		_ = transaction.Abandon() // Nothing has been changed yet.
		return nil, draft.Drop(err)
	}
	for _, a := range c.inside() {
		if slices.ContainsFunc(edits, func(edit journal.Edit) bool { return relpath.Holds(a.path, filepath.Join(edit.Root, edit.Path)) }) {
			a.ledger.Moving, a.dirty = true, true
			a.saveLedger(true)
		}
	}
	if err := transaction.Commit(); err != nil {
		return nil, draft.Drop(err)
	}
	if err := draft.Publish(); err != nil {
		c.notify("", "this step can be undone only after the session is stopped: %v", err)
	}
	c.unpruned = append(c.unpruned, draft.Step.ID)
	return &draft.Step, nil
}

// prune comes when an operation is over, and needs no step any more.
func (c *Clone) prune() {
	var err error
	for _, id := range c.unpruned {
		err = errors.Join(err, c.timeline.Measure(id))
	}
	c.unpruned = nil
	if err = errors.Join(err, c.timeline.Prune(time.Now())); err != nil {
		c.notify("", "cannot prune the timeline: %v", err)
	}
}

func describeDraft(draft *timeline.Draft, keep func(*nofollow.Dir, *contents) error) error {
	dir, err := nofollow.Open(draft.Dir)
	if err != nil {
		return err
	}
	defer dir.Force().Close()
	var kept contents
	if err := keep(dir, &kept); err != nil {
		return err
	}
	for _, change := range kept.Changes {
		draft.Step.Bytes += contentSize(change.Own)
	}
	for _, file := range kept.Files {
		draft.Step.Bytes += contentSize(file.Stamp)
	}
	if draft.Step.Count == 0 {
		draft.Step.Count = kept.count()
	}
	if err := statefile.Write(filepath.Join(draft.Dir, contentsFile), kept); err != nil {
		return err
	}
	return draft.Save()
}

// count leaves folders out.
func (kept contents) count() (count int) {
	for _, change := range kept.Changes {
		if change.Own.HasContent() || !change.Own.Exists() && change.Base.HasContent() {
			count++
		}
	}
	for _, file := range kept.Files {
		if file.Stamp.HasContent() || file.Successor.HasContent() {
			count++
		}
	}
	return count
}

func contentSize(version stamp) int64 {
	if version.HasContent() {
		return version.Size
	}
	return 0
}

// replacedBy lists what a transaction of these edits keeps.
func replacedBy(edits []journal.Edit) []keptFile {
	files := make([]keptFile, len(edits))
	for i, edit := range edits {
		files[i] = keptFile{Root: edit.Root, Path: edit.Path, Stamp: edit.Before, Successor: edit.After, Attributes: edit.BeforeAttributes, Blob: journal.Kept(i)}
	}
	return files
}

func keptChangeOf(it *item, i int) keptChange {
	return keptChange{
		Root: it.area.path, Path: it.path, Own: it.own, Blob: "staged-" + strconv.Itoa(i),
		Base: it.entry.Base, Doubt: it.entry.Doubt, Index: it.entry.Index, Content: it.entry.Content, Masked: it.area.masks.covers(it.path),
	}
}

// openStep returns a step's folder, which the caller closes, and its contents.
func (c *Clone) openStep(id uint64) (*nofollow.Dir, contents, error) {
	var kept contents
	if err := statefile.Read(filepath.Join(c.timeline.Dir(id), contentsFile), &kept); err != nil {
		return nil, kept, err
	}
	dir, err := nofollow.Open(c.timeline.Dir(id))
	if err != nil {
		return nil, kept, err
	}
	return dir.Force(), kept, nil
}

func (c *Clone) findStep(id uint64) (timeline.Step, bool) {
	for _, step := range c.timeline.Steps() {
		if step.ID == id {
			return step, true
		}
	}
	return timeline.Step{}, false
}

// Timeline lists the steps that can be undone, newest first.
func (c *Clone) Timeline() []timeline.Step { return c.timeline.Steps() }
