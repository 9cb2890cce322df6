package timeline

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func do(t *testing.T, results ...error) {
	t.Helper()
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
}

func reopen(t *testing.T, dir string, wantNotices int) *Timeline {
	t.Helper()
	timeline, notices, err := Open(dir)
	if err != nil || len(notices) != wantNotices {
		t.Fatalf("got %v and %v, want %d notices", err, notices, wantNotices)
	}
	return timeline
}

func add(t *testing.T, timeline *Timeline) uint64 {
	t.Helper()
	draft, err := timeline.Begin(Step{Kind: Apply})
	do(t, err, draft.Save(), draft.Publish())
	return draft.Step.ID
}

func TestNoIDIsGivenTwice(t *testing.T) {
	dir := t.TempDir()
	for want := uint64(1); want <= 11; want++ {
		timeline := reopen(t, dir, 0)
		if id := add(t, timeline); id != want {
			t.Fatalf("got step %d, want %d", id, want)
		}
		do(t, timeline.Remove(want))
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left: %v", left)
	}
}

func TestDamagedStepIsReportedAndKept(t *testing.T) {
	for name, damage := range map[string]func(string) error{"empty": func(file string) error { return os.Truncate(file, 0) }, "missing": os.Remove} {
		dir, longAgo := t.TempDir(), time.Now().Add(-2*maxAge)
		timeline := reopen(t, dir, 0)
		folder := timeline.Dir(add(t, timeline))
		do(t, damage(filepath.Join(folder, stepFile)), os.Chtimes(folder, longAgo, longAgo))
		do(t, reopen(t, dir, 1).Prune(time.Now().Add(2*maxAge)))
		if _, err := os.Stat(folder); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if id := add(t, reopen(t, dir, 1)); id != 2 {
			t.Errorf("%s: the next step is %d", name, id)
		}
	}
}

func TestOnlyALostStepIsCalledFitToDelete(t *testing.T) {
	for cause, lost := range map[error]bool{
		io.ErrUnexpectedEOF:                true,
		&fs.PathError{Err: syscall.ENOENT}: true,
		&fs.PathError{Err: syscall.EACCES}: false,
		&fs.PathError{Err: syscall.EMFILE}: false,
	} {
		if hint := unreadableNotice(1, "folder", cause).Hint; strings.Contains(hint, "delete") != lost {
			t.Errorf("%v: %s", cause, hint)
		}
	}
}
