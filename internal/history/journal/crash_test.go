package journal

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/sys/statefile"
)

const childVariable = "PARCAI_TEST_JOURNAL_CHILD"

// otherRoles are those that only some systems have.
var otherRoles = map[string]func(s scene, args []string){}

func die() error {
	check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	select {}
}

// child is the process that gets killed, or that has a small disk.
func child(args []string) {
	s, n := scene{args[1], args[2], args[3]}, must(strconv.Atoi(args[4]))
	switch args[0] {
	case "run":
		check(s.run(at(n, die)))
	case "locked":
		check(s.runLocked(at(n, die), nil))
	case "recover":
		// Recovery reports no progress, so its first n steps are taken here.
		t := must(open(s.state))
		check(errors.Join(statefile.Read(filepath.Join(s.state, journalFile), &t.record), t.openStages()))
		for i, step := range slices.Backward(t.Steps) {
			if i == len(t.Steps)-1-n {
				check(die())
			}
			check(t.reverse(step))
		}
	default:
		otherRoles[args[0]](s, args[5:])
	}
	os.Exit(0)
}

func (s scene) child(role string, n int, more ...string) *exec.Cmd {
	command := exec.Command(must(os.Executable()), append([]string{role, s.project, s.source, s.state, strconv.Itoa(n)}, more...)...)
	command.Env = append(os.Environ(), childVariable+"=1")
	return command
}

func (s scene) killedAt(t *testing.T, role string, n int) bool {
	t.Helper()
	command := s.child(role, n)
	output, err := command.CombinedOutput()
	if err != nil && command.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Fatalf("%s %d: %v\n%s", role, n, err, output)
	}
	return err != nil
}

func (s scene) expectRecovery(t *testing.T, wantCommitted bool) {
	t.Helper()
	for range 2 {
		if committed, err := Recover(s.state); committed != wantCommitted || err != nil {
			t.Fatalf("committed %t, %v", committed, err)
		}
	}
}

func TestKilledAtEachStep(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		for n := 0; ; n++ {
			s := newScene(t, stateParent)
			original := describe(s.project)
			killed := s.killedAt(t, "run", n)
			if s.expectRecovery(t, !killed); killed {
				expectTree(t, s.project, original)
				continue
			}
			s.expectCommitted(t)
			testKilledInRecovery(t, stateParent, n-1)
			return
		}
	})
}

func testKilledInRecovery(t *testing.T, stateParent string, lastStep int) {
	for n, killed := 0, true; killed; n++ {
		s := newScene(t, stateParent)
		original := describe(s.project)
		s.killedAt(t, "run", lastStep)
		killed = s.killedAt(t, "recover", n)
		s.expectRecovery(t, false)
		expectTree(t, s.project, original)
	}
}
