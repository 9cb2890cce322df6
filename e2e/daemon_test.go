//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestTwentyClientsShareOneDaemon(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	rig.Check(t, os.Remove(w.State))
	const clients = 20
	var group errgroup.Group
	for i := range clients {
		command := w.Ctl("exec", "-c", fmt.Sprintf("echo %d | tee file%[1]d", i))
		group.Go(func() error {
			if out, err := command.CombinedOutput(); err != nil || string(out) != fmt.Sprintln(i) {
				return fmt.Errorf("client %d: status %d: %s", i, rig.Status(err), out)
			}
			return nil
		})
	}
	rig.Check(t, group.Wait())
	daemon := w.Daemon()
	if daemon.Sandboxes != 1 {
		t.Errorf("got %d sandboxes", daemon.Sandboxes)
	}
	if got := having("PARCAI_HOME="+w.State, daemons()); !slices.Equal(got, []int{daemon.PID}) {
		t.Errorf("want only daemon %d, got %v", daemon.PID, got)
	}
	if status := w.Run("status"); strings.Count(status, "added") != clients {
		t.Errorf("got:\n%s", status)
	}
}

func TestNoProcessOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Run("exec", "--no-network", "-c", "echo work >staged; trap '' HUP TERM; setsid sleep 600 &")
			r := startReady(t, w.Ctl("exec", "-c", "echo ready; exec sleep 600"))
			daemon := w.Daemon()
			processes := family(daemon.PID)
			if len(processes) < 5 {
				t.Fatalf("want a daemon, two sandboxes and two commands, got %v", processes)
			}

			rig.Check(t, syscall.Kill(daemon.PID, signal))
			if err := r.Wait(); rig.Status(err) < 125 || !strings.Contains(r.stderr.String(), "parcaid") {
				t.Errorf("the client ended with %v: %s", err, &r.stderr)
			}
			rig.Eventually(t, "every process to end", func() bool { return !slices.ContainsFunc(processes, alive) })
			if _, err := os.Lstat(daemon.Socket); (err == nil) != (signal == syscall.SIGKILL) {
				t.Errorf("the socket: %v", err)
			}

			// The next command gets past a stale socket, and the work is still there.
			if got := w.Run("exec", "--", "cat", "staged"); got != "work\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestDaemonStopsDespiteAStalledReader(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	r := startReady(t, w.Ctl("exec", "-c", "echo ready; exec yes"))
	daemon := w.Daemon()
	w.Run("daemon", "stop")
	if alive(daemon.PID) {
		t.Error("the daemon lives")
	}
	_, _ = io.Copy(io.Discard, r.stdout)
	if err := r.Wait(); rig.Status(err) < 125 {
		t.Errorf("the client ended with %v: %s", err, &r.stderr)
	}
}

func TestHealthAndReflection(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("daemon", "start")
	connection := rig.Dial(t, w.Daemon().Socket)
	health, err := healthpb.NewHealthClient(connection).Check(t.Context(), &healthpb.HealthCheckRequest{})
	if health.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	// The stream stays open while the daemon is stopped, which it must not prevent.
	stream, err := reflectionpb.NewServerReflectionClient(connection).ServerReflectionInfo(t.Context())
	rig.Check(t, err)
	rig.Check(t, stream.Send(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "parcai.v1.Parcai.Exec"},
	}))
	if reply, err := stream.Recv(); len(reply.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection: %v, %v", reply, err)
	}
	w.Run("daemon", "stop")
}

func TestHostThatCannotConfineRunsNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	// The limit is that of the test's own user namespace, not the host's.
	command := w.Command("sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces || exit
		parcaictl exec -- touch ran; status=$?; parcaictl daemon stop; exit $status`)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := command.CombinedOutput()
	if rig.Status(err) != 125 || !strings.Contains(string(out), "user namespaces are switched off") ||
		!strings.Contains(string(out), "hint: run `sudo sysctl user.max_user_namespaces") {
		t.Errorf("got %v: %s", err, out)
	}
	if _, err := os.Stat(w.Project + "/ran"); err == nil {
		t.Error("the command ran unconfined")
	}
}
