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

	"github.com/parcai/parcai/internal/problem"
)

func do(t *testing.T, results ...error) {
	t.Helper()
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
}

func reopen(t *testing.T, dir string, wantNotices int) *Timeline {
	t.Helper()
	var notices []problem.Notice
	timeline, err := Open(dir, func(notice problem.Notice) { notices = append(notices, notice) })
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
		dir := t.TempDir()
		timeline := reopen(t, dir, 0)
		folder := timeline.Dir(add(t, timeline))
		do(t, damage(filepath.Join(folder, stepFile)))
		if stranded := reopen(t, dir, 1).Stranded(); len(stranded) != 1 || stranded[0] != folder {
			t.Errorf("%s: stranded are %v", name, stranded)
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
