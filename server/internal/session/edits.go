package session

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/server/internal/events"
)

// An edit that the user denies never ends, so edits are held only in memory, and only so many for so long.
const (
	maxEdits = 64
	editLife = time.Hour
)

// ErrNoEdit says that an edit has nothing to be compared with.
var ErrNoEdit error = problem.New("the edit's files were not saved before it, or the session has stopped since, or it took more than an hour")

// Edit is a change that a tool outside the sandbox is about to make to real files.
type Edit struct {
	ID, Label, Turn string
	// Files are absolute, and need not exist.
	Files []string
	// ScratchFolder, if set, has scratch files as /tmp has.
	ScratchFolder string
}

// openEdit has a guard of the session's present clone.
type openEdit struct {
	history.Activity
	id      string
	began   time.Time
	scratch []scratchFile
}

// BeginRead readies the scratch files that a tool outside the sandbox is about to read.
func (s *Session) BeginRead(ctx context.Context, input plan.Input, read Edit) ([]problem.Notice, error) {
	return s.do(ctx, nil, func() error {
		if s.life == stored {
			s.scratchToHost(input, read)
		}
		return nil
	})
}

// BeginEdit saves an edit's files. A session that has no clone yet gets the one that a command with this input would.
func (s *Session) BeginEdit(ctx context.Context, input plan.Input, edit Edit) ([]problem.Notice, error) {
	files, skipped := reachedBy(edit.Files, closedPaths(input))
	return s.do(ctx, nil, func() error {
		if err := s.openClone(ShapeOf(input)); err != nil {
			return err
		}
		s.dropEdits(func(e *openEdit) bool { return e.id == edit.ID || e.isStale() })
		if len(s.edits) >= maxEdits {
			oldest := s.edits[0]
			s.dropEdits(func(e *openEdit) bool { return e == oldest })
		}
		s.clone.SetBudget(input.Policy.HistoryBudget)
		scratch := s.scratchToHost(input, edit)
		guard, err := s.clone.GuardEdit(files, missingFolders(files))
		if err != nil {
			return err
		}
		if len(skipped) > 0 {
			s.notices.tell("", "%s is protected or denied, and so is never copied: no undo will reverse its edit", history.ListSome(skipped))
		}
		activity := history.Activity{Label: s.masking.redact(cmp.Or(edit.Label, "an edit")), Turn: edit.Turn, Apart: true, Edit: true, Guard: guard}
		s.edits = append(s.edits, &openEdit{activity, edit.ID, time.Now(), scratch})
		return nil
	})
}

// EndEdit records what has happened to an edit's files, and returns its step or 0.
func (s *Session) EndEdit(ctx context.Context, id string) (step uint64, notices []problem.Notice, err error) {
	notices, err = s.do(ctx, nil, func() error {
		s.dropEdits((*openEdit).isStale)
		i := slices.IndexFunc(s.edits, func(e *openEdit) bool { return e.id == id })
		if i < 0 {
			return ErrNoEdit
		}
		edit := s.edits[i]
		s.edits = slices.Delete(s.edits, i, i+1)
		s.clone.End(&edit.Activity, false)
		s.scratchToSession(edit.scratch)
		step = edit.Step
		s.armFlushTimer()
		s.notices.publish(events.Event{StagedMoved: true})
		return nil
	})
	return step, notices, err
}

func (e *openEdit) isStale() bool { return time.Since(e.began) > editLife }

func (s *Session) dropEdits(drop func(*openEdit) bool) {
	var kept []*openEdit
	for _, edit := range s.edits {
		if drop(edit) {
			s.clone.Unguard(edit.Guard)
		} else {
			kept = append(kept, edit)
		}
	}
	s.edits = kept
}

// reachedBy returns the real paths that a tool may change by these names, and those among them that are closed.
// It writes through a link, but replaces or removes the link itself.
func reachedBy(names, closed []string) (files, skipped []string) {
	var paths []string
	for _, name := range names {
		paths = append(paths, relpath.OnDisk(filepath.Join(hostpath.Real(filepath.Dir(name)), filepath.Base(name))), relpath.OnDisk(hostpath.Real(name)))
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		info, err := os.Lstat(path)
		_, isClosed := overlap(path, closed)
		switch {
		case err == nil && info.IsDir(): // The tool will fail.
		case isClosed:
			skipped = append(skipped, path)
		default:
			files = append(files, path)
		}
	}
	return files, skipped
}

// missingFolders returns those that a tool has to make for some files, the outer ones first.
func missingFolders(files []string) (folders []string) {
	isMissing := func(path string) bool { _, err := os.Lstat(path); return os.IsNotExist(err) }
	for _, file := range files {
		for folder := filepath.Dir(file); isMissing(folder); folder = filepath.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
