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

func limitWatches(t *testing.T, limit int64) {
	usual := maxWatches
	maxWatches = func() int64 { return limit }
	t.Cleanup(func() { maxWatches = usual })
}

func TestWatchersShareOneLimit(t *testing.T) {
	limitWatches(t, 5)
	first, second := start(t), start(t)
	if first.IsBlind() || !second.IsBlind() {
		t.Fatalf("blind: %t and %t", first.IsBlind(), second.IsBlind())
	}
	first.Close()
	third := start(t)
	do(t, os.Rename("a", "c"), os.Remove("c/b"))
	if third.Take(); third.IsBlind() || watches.Load() != 2 {
		t.Errorf("%d watches are counted, want 2", watches.Load())
	}
}

func TestGoingBlindInTheBackgroundIsAnnounced(t *testing.T) {
	root := t.TempDir()
	do(t, os.MkdirAll(root+"/a/b", 0o755))
	for i := range firstEntries {
		do(t, os.Symlink("a", root+"/"+strconv.Itoa(i)))
	}
	for name, c := range map[string]struct {
		limit int64
		skip  func(string) bool
	}{
		"past the limit": {2, func(string) bool { return false }},
		"by a panic": {10, func(folder string) bool {
			if folder == "a/b" {
				panic("bug")
			}
			return false
		}},
	} {
		t.Run(name, func(t *testing.T) {
			limitWatches(t, c.limit)
			changed := make(chan struct{}, 8)
			w := Start(root, c.skip, func() { changed <- struct{}{} })
			<-changed
			if !w.IsBlind() || !w.Take().Incomplete || watches.Load() != 0 {
				t.Errorf("blind is %t, with %d watches", w.IsBlind(), watches.Load())
			}
			w.Close()
		})
	}
}
