//go:build endurance && linux

package endurance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// The kills are spread over the time that each operation takes on this machine.
func TestKillsInsideApplyDiscardAndUndoLoseNothing(t *testing.T) {
	const count = 150
	for _, commands := range [][]string{{"apply"}, {"discard"}, {"apply", "undo"}, {"discard", "undo"}} {
		t.Run(strings.Join(commands, ","), func(t *testing.T) {
			w, random := rig.New(t), rand.New(rand.NewPCG(3, 4))
			for i := range count {
				w.Write(fmt.Sprint("old/", i), "the host's\n")
			}
			w.Run("exec", "-c", `cp -r old new; for f in old/*; do echo staged >>$f; done; rm old/1*`)
			staged, last := filesOf(t, w), commands[len(commands)-1]
			prepare := func() {
				if last == "undo" {
					w.Run(commands[0])
				}
			}
			prepare()
			started := time.Now()
			w.Run(last)
			span, cutShort := time.Since(started), 0
			restage(t, w, staged)
			for round := range *kills / 3 {
				prepare()
				// The daemon does the work, so it dies more often than its holder and supervisor.
				processes := family(w.Daemon().PID)
				victim := processes[max(round%(len(processes)+2)-2, 0)]
				command := w.Ctl(last)
				rig.Check(t, command.Start())
				time.Sleep(time.Duration(random.Int64N(int64(span))))
				if kill(t, victim); command.Wait() != nil {
					cutShort++
				}
				if host := filesOf(t, w).Host; host != staged.Host && host != staged.View {
					t.Fatalf("round %d: the host has half of it", round)
				}
				restage(t, w, staged)
			}
			t.Logf("%d of %d were cut short, within %s", cutShort, *kills/3, span)
		})
	}
}

// restage undoes what is on the timeline, as a user would, until all is as it was.
func restage(t *testing.T, w *rig.World, want files) {
	t.Helper()
	var transcript string
	for got := filesOf(t, w); got != want || strings.Contains(w.Run("status", "--json"), `"conflict":true`); got = filesOf(t, w) {
		said, ok := try(w, "undo")
		if transcript += string(diff.Diff("wanted", []byte(want.View), "view", []byte(got.View))) + said; !ok {
			t.Fatalf("the staged changes did not come back:\n%s%s%s", transcript, w.Run("history"), w.Run("status"))
		}
	}
}
