package executor

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func unconfined(t *testing.T) box {
	sandbox := must(LaunchUnconfined())
	t.Cleanup(func() {
		check(sandbox.Close(0))
		quiet(t, &sandbox.helper)
	})
	return box{sandbox, t}
}

// bystander starts another process of this user, which must get no signal.
func bystander(t *testing.T) {
	other := exec.Command("sleep", "600")
	check(other.Start())
	t.Cleanup(func() {
		check(other.Process.Signal(syscall.SIGUSR1))
		_ = other.Wait()
		if got := other.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGUSR1 {
			t.Errorf("a bystander got %v", got)
		}
	})
}

// stubbornOrphan prints the id of a process that has left its session and ignores polite signals.
const stubbornOrphan = `trap '' TERM HUP; setsid sleep 600 >/dev/null 2>&1 & echo $!`

func lives(pid string) bool {
	return syscall.Kill(must(strconv.Atoi(strings.TrimSpace(pid))), 0) == nil
}

func TestUnconfinedHasTheCallersRights(t *testing.T) {
	const script = `grep -E '^(NoNewPrivs|Seccomp|Uid|Groups|CapBnd)' /proc/self/status; readlink /proc/self/ns/*; cat /proc/self/uid_map`
	direct := exec.Command("sh", "-c", script)
	direct.Env = testEnv
	want := string(must(direct.Output()))
	unconfined(t).prints(script, want)
	if newSession(t).box().run(shell(script)) == want {
		t.Error("the probe cannot tell a sandbox from the host")
	}
}

func TestUnconfinedCloseEndsOnlyItsOwn(t *testing.T) {
	bystander(t)
	b, other := unconfined(t), unconfined(t)
	if must(b.Busy()) {
		t.Error("busy before any command")
	}
	orphan, othersOrphan := b.run(shell(stubbornOrphan)), other.run(shell(stubbornOrphan))
	if !lives(orphan) || !must(b.Busy()) {
		t.Error("the background process did not outlive its command")
	}
	polite := b.start(shell("trap 'exit 7' TERM HUP; sh -c 'echo ready; exec sleep 600' & wait"))
	polite.await("ready")
	check(b.Close(300 * time.Millisecond))
	polite.ends(Exit{Code: 7})
	<-b.Done()
	if lives(orphan) || !lives(othersOrphan) {
		t.Errorf("its own lives: %t; another's lives: %t", lives(orphan), lives(othersOrphan))
	}
}

func TestUnconfinedSignalsAndTerminals(t *testing.T) {
	bystander(t)
	b := unconfined(t)
	earlier := b.run(shell(stubbornOrphan))
	r := b.start(shell("echo ready; exec sleep 600"))
	r.await("ready")
	check(r.Signal(syscall.SIGUSR2))
	r.ends(Exit{Signal: syscall.SIGUSR2})

	r = b.start(onTerminal("sh", "-c", "test -t 0 && echo ready; exec sleep 600"))
	r.await("ready")
	check(r.Signal(syscall.SIGINT))
	r.ends(Exit{Signal: syscall.SIGINT})

	r = b.start(shell("trap '' TERM HUP; sleep 600 & echo $!; wait"))
	r.await("\n")
	r.Kill()
	if child := r.ends(Exit{Signal: syscall.SIGKILL}); lives(child) || !lives(earlier) {
		t.Errorf("the command's child lives: %t; an earlier command's: %t", lives(child), lives(earlier))
	}
}

// Outside a PID namespace's first process, the kernel shields nobody from a signal.
func TestSupervisorAndKeeperSurviveSignals(t *testing.T) {
	// 32 to 34 belong to the C library and the Go runtime.
	const script = `for s in $(seq 1 8) $(seq 10 18) $(seq 20 31) $(seq 35 64); do kill -$s $PPID; done; sleep 0.1; printf alive`
	b := unconfined(t)
	for _, c := range []Command{shell(script), onTerminal("sh", "-c", script)} {
		if got := b.run(c); got != "alive" {
			t.Errorf("got %q", got)
		}
	}
}

func unconfinedDaemon([]string) error {
	command := shell("test -e /proc/$$/fd/5 && echo leaked || { " + stubbornOrphan + "; }")
	command.Env, command.Stdout = testEnv, os.Stdout
	must(must(must(LaunchUnconfined()).Start(command)).Wait())
	fmt.Println("ready")
	time.Sleep(time.Minute)
	return nil
}

func TestUnconfinedEndsWithTheDaemon(t *testing.T) {
	bystander(t)
	daemon := exec.Command(must(os.Executable()), probeFlag, "unconfined-daemon")
	inherited := must(os.Open("/"))
	defer inherited.Close()
	daemon.ExtraFiles = []*os.File{inherited, inherited, inherited}
	out := bufio.NewReader(must(daemon.StdoutPipe()))
	check(daemon.Start())
	orphan := must(out.ReadString('\n'))
	must(out.ReadString('\n'))
	lived := orphan != "leaked\n" && lives(orphan)
	check(daemon.Process.Kill())
	_ = daemon.Wait()
	if !lived || !eventually(func() bool { return !lives(orphan) }) {
		t.Errorf("process %q lived: %t, and had to end with the daemon", orphan, lived)
	}
}
