//go:build endurance && linux

package endurance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	w, random := rig.New(t), rand.New(rand.NewPCG(1, 2))
	const files = 40
	for i := range files {
		w.Write(fmt.Sprint("host/", i), "the host's\n")
	}
	// What a finished command staged must last, whether or not a killed apply got to it.
	want := ""
	for round := range *kills {
		w.Run("exec", "-c", fmt.Sprintf("mkdir -p work; for i in $(seq %d); do echo %d >>work/$i; done", files, round))
		want += fmt.Sprintln(round)
		processes := family(w.Daemon().PID)
		command := w.Ctl([][]string{{"apply"}, {"checkpoint"}, {"exec", "-c", "touch scratch; rm scratch; sleep 0.02"}}[random.IntN(3)]...)
		rig.Check(t, command.Start())
		time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		// The client, the daemon, the holder or the supervisor.
		victims := append([]int{command.Process.Pid}, processes...)
		victim := victims[round%len(victims)]
		_ = syscall.Kill(victim, syscall.SIGKILL)
		_ = command.Wait()
		rig.Eventually(t, "the victim's end", func() bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", victim))
			return err != nil || strings.Contains(string(status), "zombie")
		})
		if got := w.Run("exec", "-c", "cat work/* host/*"); got != strings.Repeat(want, files)+strings.Repeat("the host's\n", files) {
			t.Fatalf("round %d: the sandbox has\n%s", round, got)
		}
		for i := range files {
			if w.Read(fmt.Sprint("host/", i)) != "the host's\n" || w.Read(fmt.Sprint("work/", i+1)) != w.Read("work/1") {
				t.Fatalf("round %d: the host lost a byte, or has half of an apply", round)
			}
		}
	}
	w.Run("apply")
	if got := w.Read("work/1"); got != want {
		t.Errorf("in the end the host has\n%s", got)
	}
}

func TestAProjectThatMovesOrGoesLosesNothing(t *testing.T) {
	w := rig.New(t)
	w.Write("file", "the host's\n")
	w.Run("exec", "-c", "echo staged >draft")
	home := w.Project

	w.Project = home + "-moved"
	rig.Check(t, os.Rename(home, w.Project))
	if got := w.Run("exec", "-c", "cat *"); got != "the host's\n" {
		t.Errorf("in the new place: %q", got)
	}
	rig.Check(t, os.Rename(w.Project, home))
	w.Project = home
	if got := w.Run("exec", "-c", "cat *"); got != "staged\nthe host's\n" {
		t.Errorf("moved back: %q", got)
	}

	rig.Check(t, os.RemoveAll(home))
	w.Write("fresh", "a new project\n")
	if got := w.Run("exec", "-c", "cat *"); got != "staged\na new project\n" {
		t.Errorf("deleted and made anew: %q", got)
	}
}
