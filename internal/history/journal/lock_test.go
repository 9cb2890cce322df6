package journal

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// locks has one in a folder that goes, and one in a folder that is not there yet.
func (s scene) locks() []Lock {
	return []Lock{{s.project, "changed.lock"}, {s.project, "to-file/f.lock"}, {s.project, "to-folder/f.lock"}, {s.project, "last.lock"}}
}

func (s scene) runLocked(progress Progress, check func() error) error {
	edits := s.edits()
	for i := range edits {
		edits[i].AtOnce = true
	}
	transaction, err := Prepare(s.state, edits, progress, s.locks()...)
	if err != nil {
		return err
	}
	transaction.Check = check
	return transaction.Commit()
}

func (s scene) has(name string) bool {
	_, err := os.Lstat(filepath.Join(s.project, name))
	return err == nil
}

func TestLocksAreHeldAndNoReplacedFileIsEverMissing(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		s, checked := newScene(t, stateParent), false
		check(s.runLocked(func(action string, _, _ int) error {
			if action == "applying" && (!checked || !s.has("changed") || !s.has("link") || !s.has("changed.lock")) {
				t.Errorf("checked %t, with:\n%s", checked, describe(s.project))
			}
			return nil
		}, func() error { checked = s.has("last.lock"); return nil }))
		s.expectCommitted(t)
	})
}

func TestFailedCheckLeavesNoLock(t *testing.T) {
	s := newScene(t, "")
	original := describe(s.project)
	if err := s.runLocked(at(-1, nil), func() error { return ErrTargetChanged }); !errors.Is(err, ErrTargetChanged) {
		t.Fatal(err)
	}
	expectTree(t, s.project, original)
}

func TestAnothersLockIsWaitedForAndStays(t *testing.T) {
	s := newScene(t, "")
	edits := s.edits()
	build(s.project, "last.lock=")
	original := describe(s.project)
	if err := must(Prepare(s.state, edits, at(-1, nil), s.locks()...)).Commit(); !errors.As(err, &Locked{}) {
		t.Fatal(err)
	}
	expectTree(t, s.project, original)

	s = newScene(t, "")
	theirs := filepath.Join(s.project, "last.lock")
	transaction := must(Prepare(s.state, s.edits(), at(-1, nil), s.locks()...))
	check(os.WriteFile(theirs, nil, 0o644))
	time.AfterFunc(20*time.Millisecond, func() { check(os.Remove(theirs)) })
	check(transaction.Commit())
	s.expectCommitted(t)
}

func TestRecoveryRemovesOnlyItsOwnLocks(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		for n, killed := 0, true; killed; n++ {
			s := newScene(t, stateParent)
			original := describe(s.project)
			killed = s.killedAt(t, "locked", n)
			// The user has removed one by hand, and another program has taken it.
			theirs := filepath.Join(s.project, "last.lock")
			_ = os.Remove(theirs)
			build(s.project, "last.lock=theirs")
			s.expectRecovery(t, !killed)
			check(os.Remove(theirs))
			if killed {
				expectTree(t, s.project, original)
			} else {
				s.expectCommitted(t)
			}
		}
	})
}
