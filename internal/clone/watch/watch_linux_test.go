package watch

import (
	"errors"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"
)

func start(t *testing.T) *Watcher {
	t.Chdir(t.TempDir())
	do(t, os.MkdirAll("a/b", 0o755), os.Mkdir("skipped", 0o755))
	w := Start(".", func(folder string) bool { return folder == "skipped" }, func() {})
	t.Cleanup(w.Close)
	return w
}

func do(t *testing.T, results ...error) {
	t.Helper()
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, w *Watcher, want map[string]Event) {
	t.Helper()
	if got := w.Take(); got.Incomplete || !maps.Equal(got.Paths, want) {
		t.Errorf("got %+v, want %v", got, want)
	}
}

func TestMovedFolderIsWatchedAtItsNewPath(t *testing.T) {
	w := start(t)
	do(t, os.Rename("a", "c"))
	expect(t, w, map[string]Event{"a": Gone, "c": Came})
	do(t, os.WriteFile("c/b/f", []byte("x"), 0o644), os.Mkdir("skipped/d", 0o755))
	expect(t, w, map[string]Event{"c/b/f": Came | Written})
	do(t, os.Rename("c", "skipped/c"), os.Remove("skipped/c/b/f"))
	expect(t, w, map[string]Event{"c": Gone})
}

func TestOverflowIsReportedAndHealed(t *testing.T) {
	w := start(t)
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if limit > 1<<17 {
		t.Skip("the queue is too long to fill")
	}
	w.mu.Lock()
	for range limit/2 + 1 {
		_, _ = os.Chmod("a", 0o755), os.Chmod("a/b", 0o755)
	}
	err := os.Mkdir("a/unseen", 0o755)
	w.mu.Unlock()
	if !w.Take().Incomplete {
		t.Error("the overflow went unreported")
	}
	do(t, err, os.Mkdir("a/unseen/d", 0o755))
	expect(t, w, map[string]Event{"a/unseen/d": Came})
}
