//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// helpers lists the daemon's descendants that run one of the programs.
func helpers(w *rig.World, programs ...string) []int {
	return slices.DeleteFunc(family(w.Daemon().PID), func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		program, _, _ := strings.Cut(string(line), "\x00")
		return !slices.Contains(programs, program)
	})
}

func signalEach(t *testing.T, pids []int, signal syscall.Signal) {
	t.Helper()
	if len(pids) == 0 {
		t.Fatal("there is no process to signal")
	}
	for _, pid := range pids {
		rig.Check(t, syscall.Kill(pid, signal))
	}
}

func TestInterruptedFolderRenameIsAllOrNothing(t *testing.T) {
	t.Parallel()
	if rig.Bubblewrap() {
		t.Skip("a copy's folders are renamed by the kernel alone")
	}
	for accident, files := range map[string]int{
		"Ctrl-C": 3000, "client": 400, "supervisor": 400, "holder": 400, "daemon": 400, "stopped supervisor": 400, "none": 400,
	} {
		t.Run(accident, func(t *testing.T) {
			w := rig.New(t)
			for i := range files {
				w.Write(fmt.Sprintf("src/%d/%d", i%2, i), "x")
			}
			command := w.Ctl("exec", "--apply", "-c", "echo ready; read go; mv src lib")
			stdin, err := command.StdinPipe()
			rig.Check(t, err)
			r := startReady(t, command)
			daemon, holder, supervisor := w.Daemon().PID, helpers(w, "parcai-holder"), helpers(w, "parcai-supervisor")
			fmt.Fprintln(stdin)
			// The rename may also be over before its pieces are seen.
			for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
				pieces, _ := filepath.Glob(w.State + "/sessions/*/clone/project/upper/.parcai-*/*/*")
				if len(pieces) > 0 || w.Read("lib/0/0") != "" {
					break
				}
			}
			switch accident {
			case "Ctrl-C":
				_ = r.Process.Signal(syscall.SIGINT)
			case "client":
				_ = r.Process.Kill()
			case "supervisor":
				signalEach(t, supervisor, syscall.SIGKILL)
			case "holder":
				signalEach(t, holder, syscall.SIGKILL)
			case "daemon":
				signalEach(t, []int{daemon}, syscall.SIGKILL)
				rig.Eventually(t, "the daemon's end", func() bool { return !alive(daemon) })
			case "stopped supervisor":
				signalEach(t, supervisor, syscall.SIGSTOP)
			}
			expectWhole := func() {
				t.Helper()
				top, _ := filepath.Glob(w.Project + "/*")
				all, _ := filepath.Glob(w.Project + "/*/*/*")
				if len(top) != 1 || len(all) != files {
					t.Fatalf("the host has %q, with %d files", top, len(all))
				}
			}
			if status := w.Run("status", "--json"); strings.Contains(status, ".parcai-") || strings.Contains(status, "src/") != strings.Contains(status, "lib/") {
				t.Errorf("status shows a part of the rename: %.300s", status)
			}
			w.Run("apply")
			_ = r.Wait()
			w.Run("session", "stop")
			expectWhole()
			w.Run("apply")
			expectWhole()
			if got := w.Run("exec", "-c", "ls -A | wc -l; cat */*/* | wc -c"); got != fmt.Sprintf("1\n%d\n", files) {
				t.Errorf("inside there are %q", got)
			}
		})
	}
}

func TestStoppedHelperHangsNothing(t *testing.T) {
	t.Parallel()
	for _, ending := range [][]string{{"session", "stop"}, {"session", "rm", "--force"}, {"daemon", "stop"}} {
		t.Run(strings.Join(ending, " "), func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			command := w.Ctl("exec", "-c", "sleep 600 >/dev/null 2>&1 & echo ready; read go; exit 3")
			stdin, err := command.StdinPipe()
			rig.Check(t, err)
			r := startReady(t, command)
			all := helpers(w, "parcai-holder", "parcai-supervisor", "bwrap")
			background := family(helpers(w, "parcai-supervisor")[0])
			signalEach(t, all, syscall.SIGSTOP)
			fmt.Fprintln(stdin)
			r.ends(3)

			signalEach(t, all, syscall.SIGSTOP)
			w.Run("exec", "true")

			signalEach(t, all, syscall.SIGSTOP)
			waiting := w.Ctl("exec", "sleep", "600")
			rig.Check(t, waiting.Start())
			rig.Eventually(t, "the command to be taken", func() bool { return w.Daemon().Commands == 1 })
			signalEach(t, all, syscall.SIGSTOP)
			w.Run(ending...)
			_ = waiting.Wait()
			if left := slices.Concat(all, background); slices.ContainsFunc(left, alive) {
				t.Errorf("some of %v still live", left)
			}
		})
	}
}
