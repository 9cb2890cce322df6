package journal

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/statefile"
	"github.com/parcai/parcai/internal/testkit"
)

const childVariable = "PARCAI_TEST_JOURNAL_CHILD"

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
	case "fill":
		fillDisk(s, args[5:])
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

func TestFullDisk(t *testing.T) {
	for _, small := range [][]string{{"project"}, {"state"}, {"project", "state"}} {
		command := newScene(t, "").child("fill", 0, small...)
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := command.CombinedOutput()
		if command.ProcessState == nil {
			testkit.Missing(t, "no user namespace: "+err.Error())
		}
		if err != nil || !strings.HasPrefix(string(output), "full ") {
			t.Errorf("small %v: %v\n%s", small, err, output)
		}
	}
}

// fillDisk runs the transaction with ever more room, in blocks and then in inodes, until it fits.
func fillDisk(roomy scene, small []string) {
	runtime.GOMAXPROCS(1)
	disk := filepath.Join(filepath.Dir(roomy.project), "disk")
	build(disk)
	for _, limit := range []func(int) string{
		func(n int) string { return fmt.Sprintf("size=%dk", 4*n) },
		func(n int) string { return fmt.Sprintf("nr_inodes=%d", n) },
	} {
		for n := 1; ; n++ {
			check(syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,nr_inodes=1000"))
			s := roomy
			if slices.Contains(small, "project") {
				s.project = disk + "/project"
			}
			if slices.Contains(small, "state") {
				s.state = disk + "/state"
			}
			testkit.RemoveAll(s.project)
			testkit.RemoveAll(s.state)
			build(s.project, before...)
			build(s.state)
			want, err := describe(s.project), error(syscall.ENOSPC)
			// A limit below what is in use is refused.
			if syscall.Mount("", disk, "", syscall.MS_REMOUNT, limit(n)) == nil {
				if err = s.run(at(-1, nil)); err == nil {
					want = describe(s.source)
				} else {
					fmt.Print("full ")
				}
			}
			if got := describe(s.project); got != want || err != nil && !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrStranded) {
				panic(fmt.Sprintf("%s: %v\n%swant\n%s", limit(n), err, got, want))
			}
			if check(syscall.Unmount(disk, syscall.MNT_DETACH)); err == nil {
				break
			}
		}
	}
}
