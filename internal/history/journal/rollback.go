package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Recover ends a transaction that a crash interrupted, and reports whether its
// edits stand. If they do not, and there is no error, dir holds nothing of value.
func Recover(dir string) (committed bool, err error) {
	t, err := open(dir)
	if err != nil {
		return false, err
	}
	defer t.close()
	err = statefile.Read(filepath.Join(dir, committedFile), &t.record)
	committed = !errors.Is(err, fs.ErrNotExist)
	if !committed {
		err = statefile.Read(filepath.Join(dir, journalFile), &t.record)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = t.openStages()
	}
	defer t.unlockAll()
	switch {
	case committed:
		t.removeStages()
		return true, nil
	case err != nil:
		return false, fmt.Errorf("%w: %w", ErrStranded, err)
	}
	return false, t.rollBack()
}

// Abandon reverses whatever was done.
func (t *Transaction) Abandon() error {
	defer t.close()
	return t.rollBack()
}

func (t *Transaction) rollBack() error {
	var failure error
	for _, step := range slices.Backward(t.Steps) {
		if err := t.reverse(step); failure == nil {
			failure = err
		}
	}
	t.unlockAll()
	if failure == nil {
		failure = t.flushTargets()
	}
	if failure != nil {
		return fmt.Errorf("%w: %w", ErrStranded, failure)
	}
	// The journal goes before the staged files, whose absence would look like steps taken.
	if len(t.Steps) > 0 {
		if err := t.dir.Unlink(journalFile); err != nil && !nofollow.IsGone(err) {
			return fmt.Errorf("%w: %w", ErrStranded, err)
		}
	}
	t.removeStages()
	return nil
}

// reverse undoes a step if the disk shows that it was taken. It leaves alone
// whatever someone has changed since.
func (t *Transaction) reverse(s step) error {
	root, err := t.root(s.Root)
	if err != nil {
		return err
	}
	stage := t.stageDirs[s.Stage]
	if stage == nil {
		return fmt.Errorf("the stage of %s is gone", s.Path)
	}
	// A path that cannot be seen was not reached.
	now, _ := root.Stat(s.Path)
	switch s.Action {
	case put:
		return reversePut(s, now, root, stage)
	case take:
		if old, err := stage.Stat(Kept(s.Edit)); err != nil || !old.Exists() {
			return err
		}
		if isKeptInPlace(s, root, stage) {
			return stage.Unlink(Kept(s.Edit))
		}
		return stage.Move(Kept(s.Edit), root, s.Path)
	case mkdir:
		if now.IsFolder() {
			return unless(fs.ErrExist, root.Rmdir(s.Path))
		}
	case rmdir:
		if now.Exists() {
			return nil
		}
		// Someone may have removed the parent too.
		if err := makeFolder(root, s); !nofollow.IsGone(err) {
			return err
		}
	case chmod:
		if now.IsFolder() && now.Mode == s.Mode {
			return unless(fs.ErrPermission, root.Chmod(s.Path, s.Stamp.Mode))
		}
	}
	return nil
}

func reversePut(s step, now nofollow.Stamp, root, stage *nofollow.Dir) error {
	switch {
	case s.Stays || !now.Like(s.Stamp) || now.Inode != s.Stamp.Inode:
		return nil
	case s.AtOnce && stage.Version(Kept(s.Edit)).Stamp.Exists():
		return stage.Replace(Kept(s.Edit), root, s.Path)
	}
	return unless(fs.ErrExist, root.Move(s.Path, stage, staged(s.Edit)))
}

func unless(harmless, err error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
