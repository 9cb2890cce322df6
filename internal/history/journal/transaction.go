package journal

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// The journal's name is the transaction's state.
const (
	journalFile   = "journal"
	committedFile = "journal.committed"
)

// ErrTargetChanged says that a path was no longer what an edit's Before said.
var ErrTargetChanged = errors.New("it changed meanwhile")

// ErrStranded says that a rollback could not put everything back. The
// transaction's folder then holds the rest, and must be kept.
var ErrStranded = errors.New("some earlier versions could not be put back")

type stage struct{ Root, Path string }

// record is the journal as stored.
type record struct {
	// Stages are those outside the transaction's folder, which is stage 0.
	Stages []stage
	Steps  []step
	// Locks are this transaction's as far as they hold Token.
	Locks []lock
	Token string
}

// Transaction is a set of staged edits.
type Transaction struct {
	record
	// Check, if set, runs under the locks and before the first step. An error abandons the transaction.
	Check func() error

	dir       *nofollow.Dir
	roots     map[string]*nofollow.Dir
	stageDirs []*nofollow.Dir
	progress  Progress
}

func open(dir string) (*Transaction, error) {
	opened, err := nofollow.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Transaction{dir: opened.Force(), roots: map[string]*nofollow.Dir{}, stageDirs: []*nofollow.Dir{opened}}, nil
}

func (t *Transaction) root(name string) (*nofollow.Dir, error) {
	if t.roots[name] == nil {
		root, err := nofollow.OpenReal(name) // It may have been swapped for a link.
		if err != nil {
			return nil, err
		}
		t.roots[name] = root
	}
	return t.roots[name], nil
}

// openStages leaves nil for a stage that is gone.
func (t *Transaction) openStages() error {
	for _, stage := range t.Stages {
		root, err := t.root(stage.Root)
		if err != nil {
			return err
		}
		dir, err := root.Sub(stage.Path)
		if err != nil && !nofollow.IsGone(err) {
			return err
		}
		t.stageDirs = append(t.stageDirs, dir)
	}
	return nil
}

func (t *Transaction) close() {
	for _, dir := range slices.Concat(t.stageDirs, slices.Collect(maps.Values(t.roots))) {
		dir.Close()
	}
}

// Commit carries the edits out, or else none of them. Whatever the caller has
// put in the transaction's folder reaches the disk first.
func (t *Transaction) Commit() error {
	if err := t.run(); err != nil {
		return errors.Join(err, t.Abandon())
	}
	defer t.close()
	t.unlockAll()
	t.removeStages()
	return nil
}

func (t *Transaction) run() error {
	if err := statefile.Write(filepath.Join(t.dir.Path(), journalFile), t.record); err != nil {
		return err
	}
	for _, stage := range t.stageDirs {
		names, err := stage.Names()
		if err == nil {
			err = flush(stage, append(names, "."))
		}
		if err != nil {
			return err
		}
	}
	if err := t.begin(); err != nil {
		return err
	}
	for i, step := range t.Steps {
		if err := t.progress("applying", i, len(t.Steps)); err != nil {
			return err
		}
		if err := t.perform(step); err != nil {
			return err
		}
	}
	if err := t.progress("applying", len(t.Steps), len(t.Steps)); err != nil {
		return err
	}
	if err := t.checkTaken(); err != nil {
		return err
	}
	if err := t.flushTargets(); err != nil {
		return err
	}
	if err := t.dir.Replace(journalFile, t.dir, committedFile); err != nil {
		return err
	}
	if err := t.dir.Sync("."); err != nil {
		return errors.Join(err, t.dir.Replace(committedFile, t.dir, journalFile))
	}
	return nil
}

func (t *Transaction) begin() error {
	if err := t.lockAll(); err != nil || t.Check == nil {
		return err
	}
	return t.Check()
}

func (t *Transaction) perform(s step) error {
	root, stage := t.roots[s.Root], t.stageDirs[s.Stage]
	var err error
	switch s.Action {
	case take:
		// Checked again afterwards, when nobody can replace it any more.
		if err = expect(root, s.Path, s.Stamp); err == nil && (!s.AtOnce || root.HardLink(s.Path, stage, Kept(s.Edit)) != nil) {
			err = root.Move(s.Path, stage, Kept(s.Edit))
		}
		if err == nil {
			err = expect(stage, Kept(s.Edit), s.Stamp)
		}
	case put:
		if isKeptInPlace(s, root, stage) {
			err = stage.Replace(staged(s.Edit), root, s.Path)
		} else {
			err = stage.Move(staged(s.Edit), root, s.Path)
		}
	case mkdir:
		err = makeFolder(root, s)
	case rmdir:
		t.unlockBelow(s)
		err = root.Rmdir(s.Path)
	case chmod:
		// Another user's folder may well be writable without it.
		if err = root.Chmod(s.Path, s.Mode); errors.Is(err, syscall.EPERM) && s.Mode == opened(s.Stamp).Mode {
			err = nil
		}
	}
	if nofollow.IsGone(err) || errors.Is(err, fs.ErrExist) {
		err = ErrTargetChanged
	}
	if err != nil {
		if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
			err = inner.Err
		}
		return &fs.PathError{Op: "change", Path: path.Join(s.Root, s.Path), Err: err}
	}
	return nil
}

// isKeptInPlace reports whether a step's path still has the very file that is kept of it.
func isKeptInPlace(s step, root, stage *nofollow.Dir) bool {
	if !s.AtOnce {
		return false
	}
	kept := stage.Version(Kept(s.Edit)).Stamp
	return kept.Exists() && expect(root, s.Path, kept) == nil
}

// checkTaken fails if a process had opened a file for writing by the time that it
// was moved away, since those writes would be lost.
func (t *Transaction) checkTaken() error {
	var writers inuse.Writers
	for _, s := range t.Steps {
		if s.Action != take {
			continue
		}
		stage := t.stageDirs[s.Stage]
		if writers.Of(stage, Kept(s.Edit)) != "" || expect(stage, Kept(s.Edit), s.Stamp) != nil {
			return &fs.PathError{Op: "change", Path: path.Join(s.Root, s.Path), Err: ErrTargetChanged}
		}
	}
	return nil
}

func expect(dir *nofollow.Dir, name string, want nofollow.Stamp) error {
	now, err := dir.Stat(name)
	if err == nil && (!now.Like(want) || now.Inode != want.Inode) {
		return ErrTargetChanged
	}
	return err
}

func (t *Transaction) flushTargets() error {
	folders := map[string]map[string]bool{}
	for _, step := range t.Steps {
		if folders[step.Root] == nil {
			folders[step.Root] = map[string]bool{}
		}
		folders[step.Root][path.Dir(step.Path)] = true
	}
	for root, names := range folders {
		if err := flush(t.roots[root], slices.Collect(maps.Keys(names))); err != nil {
			return err
		}
	}
	return nil
}

// removeStages cannot fail the transaction: what it leaves is only litter.
func (t *Transaction) removeStages() {
	for _, stage := range t.Stages {
		if root, err := t.root(stage.Root); err == nil {
			_ = root.RemoveAll(stage.Path)
		}
	}
}
