// Package history records what each step of a session did, path by path and with the content, and
// plans how to reverse that. Steps are only appended: an undo is a step too.
//
// Package timeline orders the steps, package blob stores content, and package journal changes real files, all or none.
package history

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Config describes a session's history.
type Config struct {
	// Folder is the history's own, and Home the one that holds the private home.
	Folder, Home string
	// Project is a real path, and GitDir that of its repository's git folder.
	Project, GitDir string
	Progress        journal.Progress
	// Notify hears of what leaves an operation done all the same.
	Notify func(problem.Notice)
}

// History is a session's steps with their contents. It is not safe for concurrent use.
type History struct {
	*timeline.Timeline
	Config
	Head Head
	// Headless says that what is staged has no record yet, and came before the newest step.
	Headless bool

	store *blob.Store
	// steps is the timeline's folder, and scratch holds content on its way back.
	steps, scratch *nofollow.Dir
	// unbilled is the space that the store has gained since the last step.
	unbilled int64
	// saved finds the content of the real files that were saved last.
	saved  map[stamp]Version
	guards map[*Guard]bool
	pruning
}

const changesFile, blobFolder = "changes", "blobs"

// WasInterrupted reports whether a crash has left work in a history's folder for Open to end.
func WasInterrupted(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), guardPrefix) || timeline.IsDraft(entry.Name())
	})
}

// Open opens a session's history, after ending whatever a crash interrupted.
func Open(config Config) (h *History, err error) {
	h = &History{Config: config, guards: map[*Guard]bool{}}
	if err := h.open(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *History) open() (err error) {
	steps, scratch := h.Folder, filepath.Join(h.Folder, "scratch")
	if h.Timeline, err = timeline.Open(steps, h.Notify); err != nil {
		return err
	}
	if err := errors.Join(nofollow.RemoveTree(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	if h.steps, err = nofollow.Open(steps); err != nil {
		return err
	}
	if h.scratch, err = h.steps.Force().Sub("scratch"); err != nil {
		return err
	}
	if h.store, err = blob.Open(filepath.Join(steps, blobFolder)); err != nil {
		return err
	}
	if err := h.readHead(); err != nil {
		return err
	}
	return h.recoverGuards()
}

func (h *History) headFile() string { return filepath.Join(h.Folder, "head") }

func (h *History) readHead() error {
	err := statefile.Read(h.headFile(), &h.Head)
	if errors.Is(err, statefile.ErrNewer) {
		return err
	}
	if err != nil && !nofollow.IsGone(err) {
		h.notify("", "the history's record of what is staged is made anew, so changes since step %d get no step: %v", h.LastID(), err)
	}
	if err != nil {
		h.Head, h.Headless = Head{Step: h.LastID(), dirty: true}, true
		return h.migrate()
	}
	if h.Head.Step > h.LastID() {
		// The newest step's folder was deleted, so its id is given again.
		h.Head.Step, h.Head.Moving, h.Head.dirty = h.LastID(), false, true
		_ = h.SaveHead() // A step that is not replayed is found again by a scan.
	}
	for _, step := range h.After(h.Head.Step) {
		// What a damaged step did is found again by the next scan.
		contents, _ := h.Read(step.ID)
		h.Head.advance(step, contents.View)
	}
	return nil
}

// SaveHead spares the next Open the replay of steps.
func (h *History) SaveHead() error {
	if !h.Head.dirty || h.Headless {
		return nil
	}
	err := statefile.Write(h.headFile(), &h.Head)
	h.Head.dirty = err != nil
	return err
}

// Close releases the history's folders.
func (h *History) Close() {
	if h.store != nil {
		h.store.Close()
	}
	h.steps.Close()
	h.scratch.Close()
}

func (h *History) notify(hint, format string, args ...any) {
	h.Notify(problem.Notice{Message: fmt.Sprintf(format, args...), Hint: hint})
}

// Entry is a step to be recorded.
type Entry struct {
	Step timeline.Step
	Contents
	// Edits carry out the first changes of Real.
	Edits []journal.Edit
	// Outgoing has, by its index in View, each file that is about to leave the view. One whose
	// content the store lacks is linked, which also catches what a process still writes to it.
	Outgoing map[int]nofollow.Version
	// Check, if set, runs under git's locks and before any edit, which an error prevents.
	Check func() error
}

// Record appends a step, and carries its edits out. It does all of that or nothing.
func (h *History) Record(entry *Entry) (*timeline.Step, error) {
	step, err := h.record(entry)
	if problem.IsNoSpace(err) && h.unbilled > 0 {
		h.weigh() // It removes what was stored for the step.
	}
	return step, err
}

func (h *History) record(entry *Entry) (*timeline.Step, error) {
	draft, err := h.Begin(entry.Step)
	if err != nil {
		return nil, err
	}
	roots := h.newRoots()
	defer roots.close()
	if entry.Step.Kind != timeline.Checkpoint {
		h.addGrounds(entry, roots)
	}
	// What a command did is as safe as its files are, so its step does not wait for the disk.
	if len(entry.Edits)+len(entry.Outgoing) == 0 {
		err = h.describe(draft, entry)
	} else {
		err = h.transact(draft, entry, roots)
	}
	if err != nil {
		return nil, draft.Drop(err)
	}
	if err := draft.Publish(); err != nil && len(entry.Edits) == 0 {
		return nil, draft.Drop(err)
	} else if err != nil {
		h.notify("", "this step can be undone only after the session is stopped: %v", err)
	}
	h.Head.advance(draft.Step, entry.View)
	h.unbilled = 0
	return &draft.Step, nil
}

func (h *History) transact(draft *timeline.Draft, entry *Entry, roots *roots) error {
	orderForGit(entry)
	transaction, err := journal.Prepare(draft.Dir, entry.Edits, h.Progress, gitLocks(gitDirs(entry.Real[:len(entry.Edits)], roots.dir), entry.Grounds)...)
	if err != nil {
		return err
	}
	transaction.Check = entry.Check
	if err = h.keepDisplaced(draft, entry); err == nil {
		err = h.describe(draft, entry)
	}
	if err != nil {
		_ = transaction.Abandon() // Nothing has been changed yet.
		return err
	}
	return transaction.Commit()
}

// keepDisplaced notes the files that go to the step's folder.
func (h *History) keepDisplaced(draft *timeline.Draft, entry *Entry) error {
	folder := strconv.FormatUint(draft.Step.ID, 10)
	for i, edit := range entry.Edits {
		change := &entry.Real[i]
		change.Before.Attributes, change.After.Stamp, change.After.Kept = edit.BeforeAttributes, edit.After, ""
		if edit.Before.HasContent() {
			change.Before.Kept = path.Join(folder, journal.Kept(i))
			draft.Step.Bytes += edit.Before.Size
		}
	}
	for i, file := range entry.Outgoing {
		before := &entry.View[i].Before
		if !file.Stamp.HasContent() || before.Stamp.Same(file.Stamp) && h.holds(*before) {
			continue
		}
		name := "staged-" + strconv.Itoa(i)
		if err := file.LinkTo(h.steps, path.Join(filepath.Base(draft.Dir), name)); err != nil {
			return err
		}
		before.Stamp, before.Blob, before.Kept = file.Stamp, blob.Ref{}, path.Join(folder, name)
		draft.Step.Bytes += file.Stamp.Size
	}
	return nil
}

func shortened(label string) string {
	const most = 200
	if runes := []rune(label); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return label
}

func (h *History) describe(draft *timeline.Draft, entry *Entry) error {
	step := &draft.Step
	step.Label = shortened(step.Label)
	for i, label := range step.Others {
		step.Others[i] = shortened(label)
	}
	step.Bytes += h.unbilled + overhead(entry.Contents)
	step.HasRealFiles = slices.ContainsFunc(entry.Real, func(change Change) bool { return change.Root != "" })
	step.Dropped = slices.ContainsFunc(entry.View, func(change Change) bool { return change.Before.Base != nil && !change.Before.IsKept() })
	if step.Count == 0 {
		step.Count = len(entry.Lines(h.Project))
	}
	if err := statefile.Write(filepath.Join(draft.Dir, changesFile), entry.Contents); err != nil {
		return err
	}
	return draft.Save()
}

// Read returns what a step did. A step that cannot be read is reported, and left out of the timeline.
func (h *History) Read(id uint64) (contents Contents, err error) {
	if err := statefile.Read(filepath.Join(h.Dir(id), changesFile), &contents); err != nil {
		return Contents{}, h.Damaged(id, err)
	}
	return contents, nil
}

// ExplainFailure says that a failed step changed nothing, unless it did.
func ExplainFailure(verb string, err error) error {
	if errors.Is(err, journal.ErrStranded) {
		return err
	}
	return problem.New("nothing was %s: %w", verb, err)
}

func sortedPaths[T any](byPath map[string]T) []string {
	return slices.SortedFunc(maps.Keys(byPath), relpath.Compare)
}
