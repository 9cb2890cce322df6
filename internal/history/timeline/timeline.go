// Package timeline keeps a session's steps in order, each in a folder of its own, and chooses those that an undo reverses.
package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// A folder is named by its step's id, and by a suffix while it is not a step.
const (
	stepFile       = "step"
	draftSuffix    = ".draft"
	removedSuffix  = ".removed"
	strandedSuffix = ".stranded"
	// lastSuffix marks an empty file that remembers the highest id, so that none is given twice.
	lastSuffix = ".last"
)

// Timeline is the steps in one folder. It reads the older ones only when they are asked for.
type Timeline struct {
	dir    string
	notify func(problem.Notice)
	// unread and steps are oldest first, and all of unread is older than steps.
	unread []uint64
	steps  []Step
	lastID uint64
	// markedID names the file with lastSuffix, if there is one.
	markedID uint64
	// unreadable says, by folder, why a step has no description. Each may hold the
	// only copy of a file, so none is pruned.
	unreadable map[string]problem.Notice
}

// Open opens a timeline, after ending whatever a crash interrupted.
func Open(dir string, notify func(problem.Notice)) (*Timeline, error) {
	const recent = 100
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := recoverDrafts(dir, notify); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	t := &Timeline{dir: dir, notify: notify, unreadable: map[string]problem.Notice{}}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		id, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), suffix), 10, 64)
		if err != nil {
			continue
		}
		t.lastID = max(t.lastID, id)
		switch suffix {
		case lastSuffix:
			t.markedID = id
		case "":
			t.unread = append(t.unread, id)
		}
	}
	slices.Sort(t.unread)
	return t, t.readFrom(max(len(t.unread)-recent, 0))
}

// readFrom reads the unread steps from an index on. It fails only if one is from a newer parcai.
func (t *Timeline) readFrom(first int) (newer error) {
	var steps []Step
	for _, id := range t.unread[first:] {
		var step Step
		switch err := statefile.Read(filepath.Join(t.Dir(id), stepFile), &step); {
		case errors.Is(err, statefile.ErrNewer):
			newer = err
		case err != nil:
			_ = t.Damaged(id, err)
		default:
			step.ReversedBy = 0
			steps = append(steps, step)
		}
	}
	if len(steps) > 0 {
		t.steps = append(steps, t.steps...)
		for _, step := range t.steps {
			t.markReversed(step)
		}
	}
	t.unread = t.unread[:first]
	return newer
}

func (t *Timeline) index(id uint64) (int, bool) {
	return slices.BinarySearchFunc(t.steps, id, func(step Step, id uint64) int { return cmp.Compare(step.ID, id) })
}

func (t *Timeline) markReversed(by Step) {
	for _, id := range by.Reverses {
		if i, found := t.index(id); found && !by.Partial {
			t.steps[i].ReversedBy = by.ID
		}
	}
}

// Damaged leaves out a step that cannot be read, tells of it, and returns that as an error.
func (t *Timeline) Damaged(id uint64, cause error) error {
	notice := unreadableNotice(id, t.Dir(id), cause)
	t.unreadable[t.Dir(id)] = notice
	t.forget(id)
	t.notify(notice)
	return problem.New("step %d is damaged", id).Hint("%s", notice.Hint)
}

func (t *Timeline) forget(id uint64) {
	if i, found := t.index(id); found {
		t.steps = slices.Delete(t.steps, i, i+1)
	}
}

func unreadableNotice(id uint64, folder string, cause error) problem.Notice {
	hint := fmt.Sprintf("the files that it kept are in %s; delete that folder once you need none of them", folder)
	if refusal := (*fs.PathError)(nil); errors.As(cause, &refusal) && !errors.Is(cause, fs.ErrNotExist) {
		hint = "the step may be whole; mend the cause, then run `parcaictl session stop`"
	}
	return problem.Notice{Message: fmt.Sprintf("step %d cannot be undone: %v", id, cause), Hint: hint}
}

// IsDraft reports the name of a folder whose step is not finished.
func IsDraft(name string) bool { return strings.HasSuffix(name, draftSuffix) }

// recoverDrafts finishes or rolls back the steps that a crash interrupted.
func recoverDrafts(dir string, notify func(problem.Notice)) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(folder, removedSuffix) {
			_ = nofollow.RemoveTree(folder)
		}
		final, isDraft := strings.CutSuffix(folder, draftSuffix)
		if !isDraft {
			continue
		}
		switch committed, failure := journal.Recover(folder); {
		case errors.Is(failure, statefile.ErrNewer):
			return failure
		case committed:
			err = errors.Join(err, os.Rename(folder, final))
		default:
			if stranded := (&Draft{Dir: folder}).Drop(failure); stranded != nil {
				notify(problem.Notice{Message: "an interrupted change was rolled back, but " + stranded.Error(), Hint: problem.HintOf(stranded)})
			}
		}
	}
	return err
}

// Steps lists the timeline, newest first.
func (t *Timeline) Steps() []Step {
	steps := t.After(0)
	slices.Reverse(steps)
	return steps
}

// After lists the steps that came after one, oldest first.
func (t *Timeline) After(id uint64) []Step {
	unread, _ := slices.BinarySearch(t.unread, id+1)
	_ = t.readFrom(unread) // Open has seen the newest ones.
	first, _ := t.index(id + 1)
	return slices.Clone(t.steps[first:])
}

// Find returns the step with an id.
func (t *Timeline) Find(id uint64) (Step, bool) {
	unread, _ := slices.BinarySearch(t.unread, id)
	_ = t.readFrom(unread)
	if i, found := t.index(id); found {
		return t.steps[i], true
	}
	return Step{}, false
}

// Latest returns the newest step that matches.
func (t *Timeline) Latest(matches func(*Step) bool) (Step, bool) {
	_ = t.readFrom(0)
	for i := len(t.steps) - 1; i >= 0; i-- {
		if matches(&t.steps[i]) {
			return t.steps[i], true
		}
	}
	return Step{}, false
}

// LastID is the highest id that was given. The next step gets the next one.
func (t *Timeline) LastID() uint64 { return t.lastID }

// Dir is the folder that holds a step's files.
func (t *Timeline) Dir(id uint64) string { return filepath.Join(t.dir, strconv.FormatUint(id, 10)) }

// Stranded returns the folders whose files no undo can reach: what a rollback could
// not put back, and unreadable steps.
func (t *Timeline) Stranded() (folders []string) {
	_ = t.readFrom(0)
	entries, _ := os.ReadDir(t.dir)
	for _, entry := range entries {
		folder := filepath.Join(t.dir, entry.Name())
		if _, unreadable := t.unreadable[folder]; unreadable || strings.HasSuffix(folder, strandedSuffix) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// Damage tells of the unreadable steps whose folders still stand.
func (t *Timeline) Damage() (notices []problem.Notice) {
	for _, folder := range t.Stranded() {
		if notice, unreadable := t.unreadable[folder]; unreadable {
			notices = append(notices, notice)
		}
	}
	return notices
}

// Revise replaces a step's description.
func (t *Timeline) Revise(step Step) error {
	if i, found := t.index(step.ID); found {
		t.steps[i] = step
	}
	return statefile.WriteDurably(filepath.Join(t.Dir(step.ID), stepFile), step)
}

// Remove deletes a step and what it keeps.
func (t *Timeline) Remove(id uint64) error {
	t.markLastID()
	if err := os.Rename(t.Dir(id), t.Dir(id)+removedSuffix); err != nil {
		return err
	}
	t.forget(id)
	return nofollow.RemoveTree(t.Dir(id) + removedSuffix)
}

// markLastID may fail, since a full disk must not keep a step from being removed.
func (t *Timeline) markLastID() {
	mark := t.Dir(t.lastID) + lastSuffix
	if t.markedID != t.lastID && (os.Rename(t.Dir(t.markedID)+lastSuffix, mark) == nil || os.WriteFile(mark, nil, 0o600) == nil) {
		t.markedID = t.lastID
	}
}

// Draft is a step in the making. It must be published or dropped.
type Draft struct {
	Dir      string
	Step     Step
	timeline *Timeline
}

// Begin makes the folder of a new step.
func (t *Timeline) Begin(step Step) (*Draft, error) {
	step.ID, step.Time = t.lastID+1, time.Now()
	draft := &Draft{Dir: t.Dir(step.ID) + draftSuffix, Step: step, timeline: t}
	t.lastID++
	return draft, os.Mkdir(draft.Dir, 0o700)
}

// Save writes the step's description. It comes before a journal's commit, after
// which a crash leaves the step in the timeline.
func (d *Draft) Save() error { return statefile.Write(filepath.Join(d.Dir, stepFile), d.Step) }

// Publish adds the saved step to the timeline.
func (d *Draft) Publish() error {
	if err := os.Rename(d.Dir, d.timeline.Dir(d.Step.ID)); err != nil {
		return err
	}
	d.timeline.steps = append(d.timeline.steps, d.Step)
	d.timeline.markReversed(d.Step)
	return nil
}

// Drop gives the draft up because of cause, which it returns. The folder stays if
// it holds the only copy of anything.
func (d *Draft) Drop(cause error) error {
	if errors.Is(cause, journal.ErrStranded) {
		kept := strings.TrimSuffix(d.Dir, draftSuffix) + strandedSuffix
		if os.Rename(d.Dir, kept) != nil {
			kept = d.Dir
		}
		return problem.New("%w", cause).Hint("they are the files named old-* in %s", kept)
	}
	_ = nofollow.RemoveTree(d.Dir)
	return cause
}
