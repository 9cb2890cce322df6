//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// running is a parcaictl whose command has said "ready".
type running struct {
	*exec.Cmd
	t      *testing.T
	stdout *bufio.Reader
	stderr strings.Builder
}

func startReady(t *testing.T, command *exec.Cmd) *running {
	t.Helper()
	stdout, err := command.StdoutPipe()
	rig.Check(t, err)
	r := &running{Cmd: command, t: t, stdout: bufio.NewReader(stdout)}
	command.Stderr = &r.stderr
	rig.Check(t, command.Start())
	r.says("ready")
	return r
}

func (r *running) says(want string) {
	r.t.Helper()
	if line, err := r.stdout.ReadString('\n'); line != want+"\n" {
		_ = r.Process.Kill()
		r.t.Fatalf("want %q, got %q, %v; it ended with %v: %s", want, line, err, r.Wait(), &r.stderr)
	}
}

func (r *running) ends(status int) {
	r.t.Helper()
	if err := r.Wait(); rig.Status(err) != status {
		r.t.Fatalf("want status %d, got %v: %s", status, err, &r.stderr)
	}
}

func TestBytesPassUnchanged(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	var every []byte
	for b := 1; b < 256; b++ {
		every = append(every, byte(b))
	}
	words := []string{string(every), "", " ", "!'\"$HOME`id`\\", "a\nb\r\n", "--json", "*", strings.Repeat("long", 25_000)}
	if got := w.Run(append([]string{"exec", "--", "printf", `%s\0`}, words...)...); got != strings.Join(words, "\x00")+"\x00" {
		t.Errorf("arguments: got %.400q", got)
	}

	w.Env = append(w.Env, "ODD="+string(every))
	if got := w.Run("exec", "--env", "SET=\xff\n", "--", "printenv", "ODD", "SET"); got != string(every)+"\n\xff\n\n" {
		t.Errorf("environment: got %q", got)
	}

	const name = "caf\xe9 \n\x1b[2J"
	w.Write(name+"/file", "old")
	inside := w.Ctl("exec", "--project", w.Project, "--apply", "-c", "pwd; printf '\xfe' >'\xff'")
	inside.Dir = filepath.Join(w.Project, name)
	if got, err := inside.Output(); string(got) != inside.Dir+"\n" || w.Read(name+"/\xff") != "\xfe" {
		t.Errorf("names: got %q, %v", got, err)
	}

	// More than one gRPC message holds.
	input := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	var stdout, stderr bytes.Buffer
	both := w.Ctl("exec", "-c", "tee /tmp/copy; cat /tmp/copy >&2")
	both.Stdin, both.Stdout, both.Stderr = bytes.NewReader(input), &stdout, &stderr
	if err := both.Run(); err != nil || !bytes.Equal(stdout.Bytes(), input) || !bytes.Equal(stderr.Bytes(), input) {
		t.Errorf("streams: %d bytes became %d and %d, %v", len(input), stdout.Len(), stderr.Len(), err)
	}

	merged, err := w.Ctl("exec", "-c", "for i in $(seq 200); do echo out; echo err >&2; done").CombinedOutput()
	if err != nil || string(merged) != strings.Repeat("out\nerr\n", 200) {
		t.Errorf("streams that share a pipe lost their order: %q, %v", merged, err)
	}
}

func TestInputAndOutputStream(t *testing.T) {
	t.Parallel()
	command := rig.New(t).Ctl("exec", "-c", "echo ready; cat; echo end")
	stdin, err := command.StdinPipe()
	rig.Check(t, err)
	r := startReady(t, command)
	for _, line := range []string{"one", "two"} {
		fmt.Fprintln(stdin, line)
		r.says(line)
	}
	stdin.Close()
	r.says("end")
	r.ends(0)
}

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	// Endless input that nobody reads must not hold a signal up.
	zeros, err := os.Open("/dev/zero")
	rig.Check(t, err)
	defer zeros.Close()
	command := w.Ctl("exec", "-c", `for s in USR1 USR2 QUIT; do trap "echo $s" $s; done; trap 'exit 9' TERM
		mkfifo /tmp/never; echo ready; while :; do read -t 0.05 <>/tmp/never; done`)
	command.Stdin = zeros
	r := startReady(t, command)
	for name, signal := range map[string]syscall.Signal{"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2, "QUIT": syscall.SIGQUIT} {
		rig.Check(t, r.Process.Signal(signal))
		r.says(name)
	}
	rig.Check(t, r.Process.Signal(syscall.SIGTERM))
	r.ends(9)

	r = startReady(t, w.Ctl("exec", "-c", "echo ready; exec sleep 600"))
	rig.Check(t, r.Process.Signal(syscall.SIGTERM))
	r.ends(128 + int(syscall.SIGTERM))
}

func TestSignalKeepsAWaitingCommandFromStarting(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.State+"/config.json", `{"commands": [{"match": "touch", "action": "ask"}]}`)
	watcher := w.Ctl("watch", "--json")
	answers, err := watcher.StdinPipe()
	rig.Check(t, err)
	defer answers.Close()
	rig.Check(t, watcher.Start())
	t.Cleanup(func() { _, _ = watcher.Process.Kill(), watcher.Wait() })
	// Until the watcher is there, the command is refused at once.
	rig.Eventually(t, "the command to wait", func() bool {
		command := w.Ctl("exec", "--json", "--in-place", "touch", "ran")
		stderr, err := command.StderrPipe()
		rig.Check(t, err)
		rig.Check(t, command.Start())
		events := bufio.NewReader(stderr)
		first, _ := events.ReadString('\n')
		waits := strings.Contains(first, "waiting for an answer")
		if waits {
			rig.Check(t, command.Process.Signal(syscall.SIGTERM))
		}
		rest, _ := io.ReadAll(events)
		if err := command.Wait(); waits && (rig.Status(err) != 143 || !strings.Contains(string(rest), `"signal":"TERM"`)) {
			t.Errorf("got %v: %s", err, rest)
		}
		return waits
	})
	if _, err := os.Stat(w.Project + "/ran"); err == nil {
		t.Error("it ran")
	}
}

func TestStopAndContinueWithoutATerminal(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	marker := "OWN=" + w.Home
	command := w.Ctl("exec", "--env", marker, "-c", "echo ready; read line; echo $line")
	// The kernel does not stop a process group that has no parent in its session.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := command.StdinPipe()
	rig.Check(t, err)
	r := startReady(t, command)
	shell := having(marker, family(w.Daemon().PID))
	if len(shell) != 1 {
		t.Fatalf("got the processes %v", shell)
	}
	rig.Check(t, r.Process.Signal(syscall.SIGTSTP))
	rig.Eventually(t, "both to stop", func() bool {
		client, _ := inspect(r.Process.Pid)
		confined, _ := inspect(shell[0])
		return client == "T" && confined == "T"
	})
	rig.Check(t, r.Process.Signal(syscall.SIGCONT))
	fmt.Fprintln(stdin, "resumed")
	r.says("resumed")
	r.ends(0)
}

func TestSlowReaderSlowsOnlyItsOwnCommand(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	const mebibytes, bound = 48, 32
	r := startReady(t, w.Ctl("exec", "-c", fmt.Sprintf(
		`echo ready; for i in $(seq %d); do echo >>/tmp/begun; head -c 1048576 /dev/zero; done`, mebibytes)))
	begun, steady := 0, 0
	rig.Eventually(t, "the writer to stall", func() bool {
		now := len(w.Run("exec", "-c", "cat /tmp/begun; true"))
		if steady++; now != begun {
			begun, steady = now, 0
		}
		return begun > 0 && steady == 5
	})
	if begun > bound {
		t.Errorf("%d MiB were written, with nobody reading", begun)
	}
	if n, err := io.Copy(io.Discard, r.stdout); n != mebibytes<<20 {
		t.Errorf("got %d bytes, %v", n, err)
	}
	r.ends(0)
}

func TestKilledClientTakesItsCommandAlong(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	earlier, own := "EARLIER="+w.Home, "OWN="+w.Home
	w.Run("exec", "--env", earlier, "-c", "sleep 600 &")
	r := startReady(t, w.Ctl("exec", "--env", own, "-c", "trap '' HUP TERM; sleep 600 | { echo ready; cat; }"))
	daemon := w.Daemon().PID
	var processes []int
	rig.Eventually(t, "the command's processes", func() bool {
		processes = family(daemon)
		return len(having(own, processes)) >= 3
	})
	rig.Check(t, r.Process.Kill())
	r.ends(-1)
	rig.Eventually(t, "the command to end", func() bool { return len(having(own, processes)) == 0 && w.Daemon().Commands == 0 })
	if len(having(earlier, processes)) != 1 {
		t.Error("an earlier command's background process ended too")
	}
}
