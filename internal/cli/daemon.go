package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/process"
	"github.com/parcai/parcai/internal/sys/statedir"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// stopTimeout leaves time for unmounting, which syncs the disk.
const stopTimeout = time.Minute

func (a *app) daemonCommand() *cobra.Command {
	return a.group("daemon", "Start, stop or describe parcaid",
		a.command("start [flags]", "Start parcaid, unless it runs", 0, a.startDaemon),
		a.command("stop [flags]", "End every sandbox and stop parcaid; staged changes are kept", 0, a.stopDaemon),
		a.command("status [flags]", "Describe parcaid; exit 1 when it does not run", 0, a.describeDaemon))
}

func (a *app) startDaemon(*cobra.Command, []string) error {
	api, err := a.connect()
	if err != nil {
		return err
	}
	daemon, err := api.GetDaemon(a.ctx, &parcaiv1.GetDaemonRequest{})
	if err != nil {
		return err
	}
	return a.summary(fmt.Sprintf("parcaid is running, as pid %d", daemon.GetPid()), render.DaemonJSON(daemon))
}

// runningDaemon starts none: without one it returns client.ErrNoDaemon.
func (a *app) runningDaemon(onMismatch func(daemon, ours string)) (*parcaiv1.GetDaemonResponse, error) {
	running, err := client.Connect(a.ctx, client.Options{NoStart: true, OnVersionMismatch: onMismatch})
	if err != nil {
		return nil, err
	}
	defer running.Close()
	return running.API().GetDaemon(a.ctx, &parcaiv1.GetDaemonRequest{})
}

func (a *app) describeDaemon(*cobra.Command, []string) error {
	daemon, err := a.runningDaemon(a.warnOfVersion)
	if errors.Is(err, client.ErrNoDaemon) {
		return cmp.Or[error](a.summary(err.Error(), render.DaemonJSON(nil)), notAllDone)
	}
	if err != nil {
		return err
	}
	return a.result(render.Daemon(daemon), render.DaemonJSON(daemon))
}

func (a *app) stopDaemon(*cobra.Command, []string) error {
	err := a.endDaemon()
	if errors.Is(err, client.ErrNoDaemon) {
		if dir, err := statedir.FromEnv(); err == nil {
			_ = os.Remove(dir.Serving()) // A crash leaves it.
		}
		return a.summary(err.Error(), render.DaemonJSON(nil))
	}
	if err != nil {
		return err
	}
	return a.summary("stopped parcaid", render.DaemonJSON(nil))
}

// endDaemon returns once the daemon is gone, or client.ErrNoDaemon if none ran.
func (a *app) endDaemon() error {
	running, err := client.Connect(a.ctx, client.Options{NoStart: true})
	if err != nil {
		return err
	}
	stopping, err := running.API().StopDaemon(a.ctx, &parcaiv1.StopDaemonRequest{})
	running.Close()
	if err != nil {
		return err
	}
	return waitUntilGone(int(stopping.GetPid()))
}

func waitUntilGone(pid int) error {
	// A container's first process may never reap, so a zombie that stays is gone too.
	const interval, zombiePolls = 5 * time.Millisecond, 20
	deadline := time.Now().Add(stopTimeout)
	for asZombie := 0; process.Exists(pid) && asZombie < zombiePolls; time.Sleep(interval) {
		if time.Now().After(deadline) {
			return problem.New("parcaid has not stopped after %s", stopTimeout).Hint("end it with `kill -9 %d`; staged changes are kept", pid)
		}
		if isZombie(pid) {
			asZombie++
		}
	}
	return nil
}

// isZombie is false where there is no /proc.
func isZombie(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}
