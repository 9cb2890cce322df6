//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func socketOf(t *testing.T, w *rig.World) string {
	rig.Check(t, os.MkdirAll(w.State+"/run", 0o700))
	return w.State + "/run/parcaid.sock"
}

func wantExit(t *testing.T, w *rig.World, status int, words string, args ...string) {
	t.Helper()
	out, err := w.Ctl(args...).CombinedOutput()
	if rig.Status(err) != status || !strings.Contains(string(out), words) {
		t.Fatalf("parcaictl %q: want status %d and %q, got %v: %s", args, status, words, err, out)
	}
}

func TestActivationInAnEmptyEnvironment(t *testing.T) {
	t.Parallel()
	activate := rig.Need(t, "systemd-socket-activate")
	w, model := reviewedBy(t, saysSafe, true)
	socket := socketOf(t, w)
	notify, err := net.ListenPacket("unixgram", w.Outside+"/notify")
	rig.Check(t, err)
	defer notify.Close()
	hears := func(want string) {
		t.Helper()
		message := make([]byte, 256)
		rig.Check(t, notify.SetDeadline(time.Now().Add(rig.Patience)))
		length, _, err := notify.ReadFrom(message)
		if got := string(message[:length]); err != nil || got != want {
			t.Fatalf("want %s, got %q, %v", want, got, err)
		}
	}
	manager := w.Command(activate, "-l", socket, "-E", "PARCAI_HOME="+w.State, "-E", "NOTIFY_SOCKET="+w.Outside+"/notify", rig.Program("parcaid"), "--service")
	manager.Env = []string{}
	wait := started(t, manager)
	rig.Eventually(t, "the socket", func() bool { return strings.Contains(w.Read("/proc/net/unix"), socket) })
	file, err := os.Stat(socket)
	rig.Check(t, err)

	for _, flag := range []string{"--no-prompt", "--escalate"} {
		seen := w.Run("exec", flag, "-c", "rm -f file; env; ls -l /proc/self/fd/")
		if !strings.Contains(seen, "PATH=") || strings.Contains(seen, "LISTEN_") || strings.Contains(seen, "NOTIFY_") || strings.Contains(seen, "socket:") {
			t.Errorf("%s: the command has:\n%s", flag, seen)
		}
		if asked := model.Take(); len(asked) != 1 || asked[0].Header.Get("Authorization") != "Bearer made-up-review-key" {
			t.Errorf("%s: the model got %+v", flag, asked)
		}
	}
	hears("READY=1")
	if pid := w.Daemon().PID; pid != manager.Process.Pid {
		t.Errorf("the daemon is %d, and the activated process %d", pid, manager.Process.Pid)
	}
	w.Run("daemon", "stop")
	hears("STOPPING=1")
	if result := wait(); result.status != 0 {
		t.Error(result)
	}
	if now, err := os.Stat(socket); err != nil || !os.SameFile(now, file) {
		t.Errorf("the manager's socket is gone or replaced: %v", err)
	}
}

// holdSocket listens as systemd does, which systemd-socket-activate stops doing at the first call.
func holdSocket(t *testing.T, w *rig.World, path string) (called func() bool, activate func() func() outcome) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	rig.Check(t, err)
	file, err := listener.File()
	rig.Check(t, err)
	t.Cleanup(func() { file.Close(); listener.Close() })
	fd := int32(file.Fd())
	called = func() bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: fd, Events: unix.POLLIN}}, 0)
		return ready > 0
	}
	return called, func() func() outcome {
		daemon := w.Command("/bin/sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" --service`, rig.Program("parcaid"))
		daemon.ExtraFiles = []*os.File{file}
		return started(t, daemon)
	}
}

func TestOnlyRealWorkActivatesTheDaemon(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	called, activate := holdSocket(t, w, socketOf(t, w))
	for range 2 {
		command := started(t, w.Ctl("exec", "--", "echo", "hello"))
		rig.Eventually(t, "a call", called)
		daemon := activate()
		command().prints("hello\n")

		said, err := os.Create(w.Outside + "/watch")
		rig.Check(t, err)
		watch := w.Ctl("watch")
		watch.Stderr = said
		rig.Check(t, watch.Start())
		said.Close()
		rig.Eventually(t, "the watcher", func() bool { return strings.Contains(w.Read(said.Name()), "watching") })
		w.Run("daemon", "stop")
		daemon().prints("")
		wantExit(t, w, 1, "not running", "daemon", "status")
		wantExit(t, w, 0, "not running", "daemon", "stop")
		time.Sleep(600 * time.Millisecond) // two of the watcher's tries
		if called() {
			t.Fatal("status, stop or watch would have activated the daemon")
		}
		rig.Check(t, watch.Process.Kill())
		_ = watch.Wait()
	}
	if byHand := started(t, w.Command(rig.Program("parcaid")))(); byHand.status != 1 || !strings.Contains(byHand.stderr, "service manager listens") {
		t.Errorf("a daemon beside the service: %s", byHand)
	}
}

func TestAServiceThatCannotServe(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("daemon", "start")
	if loser := started(t, w.Command(rig.Program("parcaid"), "--service"))(); loser.status != 0 || !strings.Contains(loser.stderr, "already running") {
		t.Errorf("a manager would restart this: %s", loser)
	}
	_, activate := holdSocket(t, w, w.Outside+"/other.sock")
	if wrong := activate()(); wrong.status != 1 || !strings.Contains(wrong.stderr, "ListenStream") {
		t.Errorf("with another socket: %s", wrong)
	}
}

// recordingSystemctl really activates the socket.
const recordingSystemctl = `#!/bin/sh
echo "$*" >>"$OUTSIDE/calls"
socket=$PARCAI_HOME/run/parcaid.sock
case "$*" in
*FragmentPath*) echo "$XDG_CONFIG_HOME/systemd/user/$5" ;;
*is-active*.service) exit 3 ;;
*is-active* | *is-enabled*) test -e "$OUTSIDE/pid" ;;
*restart*)
	rm -f "$socket"
	systemd-socket-activate -l "$socket" -E PARCAI_HOME parcaid --service >/dev/null 2>&1 &
	echo $! >"$OUTSIDE/pid" ;;
*" stop "*) rm -f "$OUTSIDE/pid" ;;
esac
`

func withSystemctl(t *testing.T, script string) (w *rig.World, units func() []string) {
	w = rig.New(t)
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.Home+"/my config", "REVIEW_KEY=made-up-review-key")
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	rig.Check(t, os.WriteFile(w.Home+"/bin/systemctl", []byte(script), 0o755))
	return w, func() []string {
		found, _ := filepath.Glob(w.Home + "/my config/systemd/user/*")
		return found
	}
}

func TestInstallTakesOverAndUninstallHandsBack(t *testing.T) {
	t.Parallel()
	rig.Need(t, "systemd-socket-activate")
	w, units := withSystemctl(t, recordingSystemctl)
	servedByTheManager := func() bool { return fmt.Sprintln(w.Daemon().PID) == w.Read(w.Outside+"/pid") }
	printed := w.Run("service", "install", "--dry-run")
	wantExit(t, w, 0, "<string>"+w.State+"</string>", "service", "install", "--dry-run", "--manager", "launchd")
	wantExit(t, w, 2, "no launchd", "service", "install", "--manager", "launchd")
	if len(units()) > 0 || w.Read(w.Outside+"/calls") != "" {
		t.Fatal("a dry run did something")
	}

	w.Run("exec", "-c", "echo kept >staged")
	sleeper := started(t, w.Ctl("exec", "--", "sleep", "600"))
	rig.Eventually(t, "the command", func() bool { return w.Daemon().Commands == 1 })
	wantExit(t, w, 1, "--force", "service", "install")
	if len(units()) > 0 || w.Daemon().Commands != 1 {
		t.Fatal("a refused install did something")
	}
	w.Run("service", "install", "--force")
	sleeper()
	if len(units()) != 2 || !servedByTheManager() || slices.ContainsFunc(units(), func(unit string) bool {
		return !strings.Contains(printed, w.Read(unit)) || strings.Contains(w.Read(unit), "made-up")
	}) {
		t.Fatalf("installed %q after:\n%s", units(), w.Read(w.Outside+"/calls"))
	}
	wantExit(t, w, 0, "already", "service", "install")

	// The socket goes with this daemon, so the client must turn to the manager.
	w.Run("daemon", "stop")
	if w.Run("exec", "--", "cat", "staged") != "kept\n" || !servedByTheManager() {
		t.Error("the client started a daemon beside the service, or a change is lost")
	}

	w.Run("service", "uninstall")
	wantExit(t, w, 0, "no service", "service", "uninstall")
	if len(units()) > 0 || w.Run("exec", "--", "cat", "staged") != "kept\n" || servedByTheManager() {
		t.Errorf("left %q after:\n%s", units(), w.Read(w.Outside+"/calls"))
	}
}

func TestInstallWithoutAUserManager(t *testing.T) {
	t.Parallel()
	w, units := withSystemctl(t, "#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1\n")
	w.Run("daemon", "start")
	before := w.Daemon().PID
	wantExit(t, w, 1, "parcai needs no service", "service", "install")
	if len(units()) > 0 || w.Daemon().PID != before {
		t.Error("something changed")
	}
}
