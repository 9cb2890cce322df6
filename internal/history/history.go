// Package history keeps what each step of a session replaced, and plans how to put that back.
// Package timeline orders the steps, and package journal changes real files, all or none.
package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

type stamp = nofollow.Stamp

// History is a session's steps with their contents. It is not safe for concurrent use.
type History struct {
	*timeline.Timeline
	// Project is a real path, and Home the folder that holds the private home.
	Project, Home string
	Progress      journal.Progress
	// Lend, if set, runs work that leaves the History alone, and gives it a Progress of its own.
	Lend func(work func(journal.Progress) error) error
	// Notify hears of failures that leave an operation done all the same.
	Notify func(hint, format string, args ...any)
	// unpruned is the steps that were recorded since the last pruning.
	unpruned []uint64
}

const contentsFile = "contents"

// Contents is what a step keeps. A Blob is a file in the step's folder.
type Contents struct {
	// Changes were staged in the clone.
	Changes []Change
	// Files were in a real folder, or in the private home.
	Files []File
	// A checkpoint also keeps what was not there: all else below these paths. Those
	// of the clone are absolute, and those of the home relative to it.
	CloneScope, HomeScope []string
	// RealScope is the real paths that were asked for. What is added there stays.
	RealScope []string
}

// Change is a change that was staged in the clone.
type Change struct {
	// Root is the host folder of the change's area.
	Root, Path     string
	Own, Base      stamp
	Doubt          bool
	Index, Content string
	Blob           string
	// Masked says that Blob has fakes for the host's secrets.
	Masked bool
}

// File is a version of a path in a real folder or the private home.
type File struct {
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

// Record carries edits out as one new step. keep fills in the step's contents,
// once the edits are staged and before any is made.
func (h *History) Record(step timeline.Step, edits []journal.Edit, keep func(dir *nofollow.Dir, kept *Contents) error) (*timeline.Step, error) {
	const maxLabelRunes = 200
	step.Label = fmt.Sprintf("%.*s", maxLabelRunes, step.Label)
	draft, err := h.Begin(step)
	if err != nil {
		return nil, err
	}
	transaction, err := journal.Prepare(draft.Dir, edits, h.Progress)
	if err != nil {
		return nil, draft.Drop(err)
	}
	if err := describeDraft(draft, keep); err != nil {
		_ = transaction.Abandon() // Nothing has been changed yet.
		return nil, draft.Drop(err)
	}
	if err := transaction.Commit(); err != nil {
		return nil, draft.Drop(err)
	}
	if err := draft.Publish(); err != nil {
		h.Notify("", "this step can be undone only after the session is stopped: %v", err)
	}
	h.unpruned = append(h.unpruned, draft.Step.ID)
	return &draft.Step, nil
}

// Prune comes when an operation is over, and needs no step any more.
func (h *History) Prune() {
	var err error
	for _, id := range h.unpruned {
		err = errors.Join(err, h.Measure(id))
	}
	h.unpruned = nil
	if err = errors.Join(err, h.Timeline.Prune(time.Now())); err != nil {
		h.Notify("", "cannot prune the timeline: %v", err)
	}
}

func describeDraft(draft *timeline.Draft, keep func(*nofollow.Dir, *Contents) error) error {
	dir, err := nofollow.Open(draft.Dir)
	if err != nil {
		return err
	}
	defer dir.Force().Close()
	var kept Contents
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
func (kept Contents) count() (count int) {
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

// ReplacedBy lists what a transaction of these edits keeps.
func ReplacedBy(edits []journal.Edit) []File {
	files := make([]File, len(edits))
	for i, edit := range edits {
		files[i] = File{Root: edit.Root, Path: edit.Path, Stamp: edit.Before, Successor: edit.After, Attributes: edit.BeforeAttributes, Blob: journal.Kept(i)}
	}
	return files
}

// Read returns what a step keeps.
func (h *History) Read(id uint64) (kept Contents, err error) {
	err = statefile.Read(filepath.Join(h.Dir(id), contentsFile), &kept)
	return kept, err
}

// OpenStep returns a step's folder, which the caller closes, and its contents.
func (h *History) OpenStep(id uint64) (*nofollow.Dir, Contents, error) {
	kept, err := h.Read(id)
	if err != nil {
		return nil, kept, err
	}
	dir, err := nofollow.Open(h.Dir(id))
	if err != nil {
		return nil, kept, err
	}
	return dir.Force(), kept, nil
}

// Find returns the step with an id.
func (h *History) Find(id uint64) (timeline.Step, bool) {
	for _, step := range h.Steps() {
		if step.ID == id {
			return step, true
		}
	}
	return timeline.Step{}, false
}

// ExplainFailure says that a failed step changed nothing, unless it did.
func ExplainFailure(verb string, err error) error {
	if errors.Is(err, journal.ErrStranded) {
		return err
	}
	return problem.New("nothing was %s: %w", verb, err)
}

// Sum returns a digest of a file's bytes, or "".
func Sum(version nofollow.Version) string {
	content, err := version.Bytes(version.Stamp.Size)
	if err != nil {
		return ""
	}
	digest := sha256.Sum256(content)
	return string(digest[:])
}

// Blob returns a file that a step keeps.
func Blob(dir *nofollow.Dir, blob string) (nofollow.Version, error) {
	found, err := dir.Stat(blob)
	if err == nil && !found.HasContent() {
		err = fmt.Errorf("the kept file %s is missing", path.Join(dir.Path(), blob))
	}
	return nofollow.Version{Dir: dir, Name: blob, Stamp: found, Growing: true}, err
}

// NewFolder stands for a folder that has to be made again.
var NewFolder = stamp{Type: nofollow.Folder, Mode: 0o755}

// Paths lists the real paths of what is kept.
func (kept Contents) Paths() (paths []string) {
	for _, change := range kept.Changes {
		paths = append(paths, filepath.Join(change.Root, change.Path))
	}
	for _, file := range kept.Files {
		paths = append(paths, filepath.Join(file.Root, file.Path))
	}
	return paths
}
