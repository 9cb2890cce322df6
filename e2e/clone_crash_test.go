//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestAKilledApplyEndsWhollyBeforeOrAfter(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"overlay", "copy"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			if refused(t, kind) {
				return
			}
			const files = 1000
			w := rig.New(t)
			w.Write(w.State+"/config.json", fmt.Sprintf(`{"clone": %q}`, kind))
			for i := range files {
				w.Write(fmt.Sprintf("file%04d", i), "before\n")
			}
			w.Run("exec", "-c", "for f in file*; do echo after >$f; done")
			daemon := w.Daemon().PID
			t.Logf("apply: %v; the project holds %v", killDuringApply(t, w, "file0000", daemon), versions(t, w))
			rig.Eventually(t, "the daemon's end", func() bool { return w.Ctl("daemon", "status").Run() != nil })

			inView := w.Run("exec", "-c", "cat file*")
			if inView != strings.Repeat("after\n", files) {
				t.Errorf("the view kept %d of %d changes", strings.Count(inView, "after"), files)
			}
			if onHost := versions(t, w); onHost["before\n"] != files && onHost["after\n"] != files || len(onHost) != 1 {
				t.Errorf("after the crash, the project holds %v", onHost)
			}
			w.Run("apply")
			if onHost := versions(t, w); onHost["after\n"] != files {
				t.Errorf("after another apply, the project holds %v", onHost)
			}
			w.Run("undo")
			if onHost := versions(t, w); onHost["before\n"] != files {
				t.Errorf("after undo, the project holds %v", onHost)
			}
		})
	}
}

func TestApplyReportsItsOutcomeThoughTheHolderIsKilled(t *testing.T) {
	t.Parallel()
	if rig.Bubblewrap() {
		t.Skip("this backend has no holder")
	}
	const files = 500
	w := rig.New(t)
	for i := range files {
		w.Write(fmt.Sprintf("file%04d", i), "before\n")
	}
	w.Run("exec", "-c", "for f in file*; do echo after >$f; done")
	holders := helpers(w, "parcai-holder")
	if len(holders) == 0 {
		t.Fatal("the session has no holder")
	}
	err := killDuringApply(t, w, "file0000", holders[0])
	if onHost := versions(t, w); err != nil || onHost["after\n"] != files {
		t.Fatalf("apply ended with %v, and the project holds %v", err, onHost)
	}
	w.Run("exec", "--apply", "-c", "echo later >file0000")
	w.Run("undo")
	w.Run("undo")
	if onHost := versions(t, w); onHost["before\n"] != files {
		t.Errorf("after undo, the project holds %v", onHost)
	}
}

// killDuringApply kills a process as soon as the first file is replaced, and returns how
// the apply ended. It spins, since the other files follow within milliseconds.
func killDuringApply(t *testing.T, w *rig.World, first string, victim int) error {
	apply := w.Ctl("apply")
	rig.Check(t, apply.Start())
	ended := make(chan error, 1)
	go func() { ended <- apply.Wait() }()
	for w.Read(first) == "before\n" && len(ended) == 0 {
		continue
	}
	rig.Check(t, syscall.Kill(victim, syscall.SIGKILL))
	return <-ended
}

// versions counts the project's entries by their content.
func versions(t *testing.T, w *rig.World) map[string]int {
	entries, err := os.ReadDir(w.Project)
	rig.Check(t, err)
	counts := map[string]int{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(w.Project, entry.Name()))
		counts[string(content)]++
	}
	return counts
}
