//go:build linux

// Package root holds the black-box tests that stay root. Each probe is harmless
// even if it succeeds.
package root

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		os.Exit(m.Run())
	}
	os.Exit(rig.Main(m, (*testing.M).Run))
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("not started as root")
	}
	rig.DependOnSources(t)
}

func TestScripts(t *testing.T) {
	needRoot(t)
	rig.Scripts(t, "", func(string) bool { return true })
}

// Root passes the socket's file modes, so only the check of the peer can refuse it.
func TestDaemonServesOnlyItsOwner(t *testing.T) {
	needRoot(t)
	w := rig.New(t)
	w.Run("daemon", "start")
	rig.Check(t, checkHealth(t, w.Daemon().Socket))

	state, err := os.MkdirTemp("", "parcai-other-")
	rig.Check(t, err)
	defer testkit.RemoveAll(state)
	rig.Check(t, os.Chown(state, testkit.UID, testkit.UID))
	asOwner := func(args ...string) {
		command := w.Ctl(args...)
		command.Dir, command.Env = state, append(command.Env, "HOME="+state, "PARCAI_HOME="+state)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: testkit.UID, Gid: testkit.UID}}
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	asOwner("daemon", "start")
	defer asOwner("daemon", "stop")

	socket := filepath.Join(state, "run", "parcaid.sock")
	connection, err := net.Dial("unix", socket)
	rig.Check(t, err)
	connection.Close()
	if checkHealth(t, socket) == nil {
		t.Error("the daemon answered another user")
	}

	// Nor does a client hand its environment to another user's daemon.
	command := w.Ctl("exec", "--", "true")
	command.Env = append(command.Env, "PARCAI_HOME="+state)
	if out, err := command.CombinedOutput(); rig.Status(err) != 125 || !strings.Contains(string(out), "you are uid 0") {
		t.Errorf("got %v: %s", err, out)
	}
}

func checkHealth(t *testing.T, socket string) error {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	_, err := healthpb.NewHealthClient(rig.Dial(t, socket)).Check(ctx, &healthpb.HealthCheckRequest{})
	return err
}
