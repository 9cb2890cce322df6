//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// awaits is a script that waits for a file of the outside folder.
func awaits(w *rig.World, name string) string {
	return fmt.Sprintf("until test -e %s/%s; do sleep 0.02; done", w.Outside, name)
}

func awaitOutside(t *testing.T, w *rig.World, name string) {
	t.Helper()
	rig.Eventually(t, name, func() bool {
		_, err := os.Stat(w.Outside + "/" + name)
		return err == nil
	})
}

func awaitSteps(t *testing.T, w *rig.World, count int) {
	t.Helper()
	rig.Eventually(t, "a step", func() bool { return len(stepsOf(t, w)) >= count })
}

// startJob runs a script as `sh job`, in the foreground of another terminal or in the background, until it has touched "ready".
func startJob(t *testing.T, w *rig.World, foreground bool, script string) {
	w.Write("job", "out="+w.Outside+"\n"+script)
	if foreground {
		w.Terminal(w.Ctl("exec", "--rw", w.Outside, "--", "sh", "job"))
	} else {
		w.Run("exec", "--rw", w.Outside, "-c", "sh job >/dev/null 2>&1 &")
	}
	awaitOutside(t, w, "ready")
}

func TestEachBurstOfAJobIsAStep(t *testing.T) {
	t.Parallel()
	inBothClones(t, func(t *testing.T, w *rig.World) {
		startJob(t, w, false, "touch $out/ready;"+awaits(w, "1")+"; echo one >a;"+awaits(w, "2")+"; echo two >a")
		w.Write(w.Outside+"/1", "")
		awaitSteps(t, w, 1)
		w.Write(w.Outside+"/2", "")
		awaitSteps(t, w, 2)
		wantSteps(t, w, "background: a background job [] [a]", "background: a background job [] [a]")
		w.Run("undo")
		if got := w.Run("exec", "--", "cat", "a"); got != "one\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestWritesBesideACommandAreNotItsAlone(t *testing.T) {
	t.Parallel()
	for foreground, want := range map[bool]string{false: "command: sh mine [a background job] [own theirs]", true: "overlap: sh mine | sh job [] [own theirs]"} {
		t.Run(fmt.Sprint("foreground ", foreground), func(t *testing.T) {
			t.Parallel()
			inBothClones(t, func(t *testing.T, w *rig.World) {
				w.Write("mine", "touch own "+w.Outside+"/go;"+awaits(w, "done"))
				startJob(t, w, foreground, "touch $out/ready;"+awaits(w, "go")+"; touch theirs $out/done; exec sleep 600")
				w.Run("exec", "--rw", w.Outside, "--", "sh", "mine")
				wantSteps(t, w, want)
			})
		})
	}
}

func TestUndoBesideAServerReversesTheLastCommand(t *testing.T) {
	t.Parallel()
	const database = `python3 -c '
import sqlite3, sys, time
db = sqlite3.connect("app.db", isolation_level=None)
db.execute("pragma journal_mode=%s")
db.execute("create table t(x)")
open(sys.argv[1], "w").close()
while True:
    db.execute("insert into t values(1)")
    time.sleep(0.01)' $out/ready`
	for name, server := range map[string]string{
		"open log":     "exec >>log; while :; do echo line; touch $out/ready; sleep 0.01; done",
		"reopened log": "while :; do echo line >>log; touch $out/ready; sleep 0.01; done",
		"large log":    "exec >>log; seq 1000000; while :; do echo line; touch $out/ready; sleep 0.01; done",
		"WAL":          fmt.Sprintf(database, "wal"),
		"journal":      fmt.Sprintf(database, "delete"),
	} {
		for _, foreground := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " foreground ", foreground), func(t *testing.T) {
				t.Parallel()
				rig.Need(t, "python3")
				inBothClones(t, func(t *testing.T, w *rig.World) {
					startJob(t, w, foreground, server)
					for i := range 4 {
						w.Run("exec", "-c", fmt.Sprintf("sleep 0.05; echo %d >f", i))
					}
					for range 4 {
						w.Run("exec", "--", "sleep", "0.05")
					}
					steps := stepsOf(t, w)
					own := slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return !strings.HasSuffix(step, " [f]") })
					if len(own) != 4 || len(steps) > len(own)+3 {
						t.Errorf("want four steps with f alone, and few others: %q", steps)
					}
					for _, want := range []string{"2\n", "1\n"} {
						w.Run("undo")
						if got := w.Run("exec", "--", "cat", "f"); got != want {
							t.Fatalf("got %q, want %q: %q", got, want, stepsOf(t, w))
						}
					}
				})
			})
		}
	}
}

func TestUndoBringsBackALogThatACommandEmptied(t *testing.T) {
	t.Parallel()
	inBothClones(t, func(t *testing.T, w *rig.World) {
		startJob(t, w, false, "exec >>log; echo first; touch $out/ready;"+awaits(w, "go")+"; echo second; touch $out/done; exec sleep 600")
		w.Run("exec", "--", "true")
		w.Write(w.Outside+"/go", "")
		awaitOutside(t, w, "done")
		w.Run("exec", "-c", ": >log")
		w.Run("undo")
		if got := w.Run("exec", "--", "cat", "log"); got != "first\nsecond\n" {
			t.Errorf("got %q: %q", got, stepsOf(t, w))
		}
	})
}

func TestAGuardedRemovalInTheBackgroundCanBeUndone(t *testing.T) {
	t.Parallel()
	for _, besideServer := range []bool{false, true} {
		t.Run(fmt.Sprint("beside a server ", besideServer), func(t *testing.T) {
			t.Parallel()
			inBothClones(t, func(t *testing.T, w *rig.World) {
				w.Run("exec", "-c", "mkdir ~/x; echo hours >~/x/f")
				if besideServer {
					startJob(t, w, true, "touch $out/ready; exec sleep 600")
				}
				w.Run("exec", "--yes", "--rw", w.Outside, "-c", "("+awaits(w, "go")+"; rm -rf ~/x; touch "+w.Outside+"/done) >/dev/null 2>&1 &")
				w.Write(w.Outside+"/go", "")
				awaitOutside(t, w, "done")
				w.Run("exec", "-c", "test ! -e ~/x")
				w.Run("undo")
				if got := w.Run("exec", "-c", "cat ~/x/f"); got != "hours\n" {
					t.Errorf("got %q", got)
				}
			})
		})
	}
}
