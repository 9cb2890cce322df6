// Package timeline keeps a session's undoable steps, each in a folder of its own.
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

// Kind says what a step was. The values are stored, so they never change.
type Kind uint8

// The kinds of Step.
const (
	Apply Kind = iota + 1
	Discard
	Checkpoint
	// SetAside keeps what an undo displaced. Only an undo that names it brings it back.
	SetAside
)

// Step describes one entry.
type Step struct {
	ID    uint64
	Kind  Kind
	Time  time.Time
	Label string
	// Count is how many changes or files it covers, and Bytes what it keeps of them.
	Count int
	Bytes int64
	// Automatic marks the apply or discard at the end of a command, and the checkpoint before one.
	Automatic bool
	// After is the checkpoint that is undone together with this apply or discard, or zero.
	After uint64
	// Tops are paths at or above all that a checkpoint keeps.
	Tops []string
	// HasRealFiles marks a checkpoint of files outside the session.
	HasRealFiles bool
}

// A folder is named by its step's id, and by a suffix while it is not a step.
const (
	stepFile       = "step"
	draftSuffix    = ".draft"
	removedSuffix  = ".removed"
	strandedSuffix = ".stranded"
	// lastSuffix marks an empty file that remembers the highest id, so that none is given twice.
	lastSuffix = ".last"
)

// Timeline is the steps in one folder.
type Timeline struct {
	dir    string
	steps  []Step // oldest first
	lastID uint64
	// markedID names the file with lastSuffix, if there is one.
	markedID uint64
	// unreadable says, by folder, why a step has no description. Each may hold the
	// only copy of a file, so none is pruned.
	unreadable map[string]problem.Notice
}

// Open reads a timeline, after ending whatever a crash interrupted.
func Open(dir string) (*Timeline, []problem.Notice, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	notices, err := recoverDrafts(dir)
	if err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	t := &Timeline{dir: dir, unreadable: map[string]problem.Notice{}}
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
			var step Step
			switch err := statefile.Read(filepath.Join(t.Dir(id), stepFile), &step); {
			case errors.Is(err, statefile.ErrNewer):
				return nil, nil, err
			case err != nil:
				t.unreadable[t.Dir(id)] = unreadableNotice(id, t.Dir(id), err)
				notices = append(notices, t.unreadable[t.Dir(id)])
			default:
				t.steps = append(t.steps, step)
			}
		}
	}
	slices.SortFunc(t.steps, func(a, b Step) int { return cmp.Compare(a.ID, b.ID) })
	return t, notices, nil
}

func unreadableNotice(id uint64, folder string, cause error) problem.Notice {
	hint := fmt.Sprintf("the files that it kept are in %s; delete that folder once you need none of them", folder)
	if refusal := (*fs.PathError)(nil); errors.As(cause, &refusal) && !errors.Is(cause, fs.ErrNotExist) {
		hint = "the step may be whole; mend the cause, then run `parcaictl session stop`"
	}
	return problem.Notice{Message: fmt.Sprintf("step %d cannot be undone: %v", id, cause), Hint: hint}
}

// recoverDrafts finishes or rolls back the steps that a crash interrupted.
func recoverDrafts(dir string) ([]problem.Notice, error) {
	entries, err := os.ReadDir(dir)
	var notices []problem.Notice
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
			return nil, failure
		case committed:
			err = errors.Join(err, os.Rename(folder, final))
		default:
			if stranded := (&Draft{Dir: folder}).Drop(failure); stranded != nil {
				notices = append(notices, problem.Notice{Message: "an interrupted change was rolled back, but " + stranded.Error(), Hint: problem.HintOf(stranded)})
			}
		}
	}
	return notices, err
}

// Steps lists the timeline, newest first.
func (t *Timeline) Steps() []Step {
	steps := slices.Clone(t.steps)
	slices.Reverse(steps)
	return steps
}

// Dir is the folder that holds a step's files.
func (t *Timeline) Dir(id uint64) string { return filepath.Join(t.dir, strconv.FormatUint(id, 10)) }

// Stranded returns the folders whose files no undo can reach: what a rollback could
// not put back, and unreadable steps.
func (t *Timeline) Stranded() (folders []string) {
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
	if i := slices.IndexFunc(t.steps, func(old Step) bool { return old.ID == step.ID }); i >= 0 {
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
	t.steps = slices.DeleteFunc(t.steps, func(step Step) bool { return step.ID == id })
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
	t.lastID++
	step.ID, step.Time = t.lastID, time.Now()
	draft := &Draft{Dir: t.Dir(step.ID) + draftSuffix, Step: step, timeline: t}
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
