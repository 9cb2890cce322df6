//go:build endurance && linux

package endurance

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func kill(t *testing.T, victim int) {
	_ = syscall.Kill(victim, syscall.SIGKILL)
	rig.Eventually(t, "the victim's end", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", victim))
		return err != nil || strings.Contains(string(status), "zombie")
	})
}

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
		kill(t, victim)
		_ = command.Wait()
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
	says := func(words string, args ...string) {
		t.Helper()
		if said, _ := try(w, args...); !strings.Contains(said, words) || !strings.Contains(said, " back") {
			t.Errorf("%q: %s", args, said)
		}
	}
	says("this project was at "+home+",", "status")
	says("project gone", "session", "list")
	var list struct{ Sessions []struct{ ID string } }
	rig.Check(t, json.Unmarshal([]byte(w.Run("session", "list", "--json")), &list))
	says("was moved or deleted", "session", "rm", list.Sessions[0].ID)
	says("this project was at "+home+",", "exec", "--", "true")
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

	rig.Check(t, errors.Join(os.RemoveAll(home), os.Mkdir(home, 0o755)))
	if w.Run("apply"); w.Read("draft") != "staged\n" {
		t.Error("an empty folder did not get the staged file")
	}
}
