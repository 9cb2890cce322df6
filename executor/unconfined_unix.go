//go:build unix

package executor

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// resumeSignal continues a helper that something has stopped.
const resumeSignal = syscall.SIGCONT

// abandonTimeout is how long an unconfined supervisor may take to end its processes
// once its connection is closed.
const abandonTimeout = 5 * time.Second

// LaunchUnconfined starts a supervisor that confines nothing: its commands have all
// of the user's rights, and setuid programs work.
//
// Their processes end with Close or the caller's death, except those that the user
// may not signal, and all of them if the supervisor itself gets SIGKILL.
func LaunchUnconfined() (*Sandbox, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	return launchOnHost(program, []string{protocol.RoleUnconfined})
}

// launchOnHost starts a program that is, or becomes, a supervisor among the host's processes.
func launchOnHost(program string, argv []string) (*Sandbox, error) {
	var process *os.Process
	link, err := startLinked(func(control, stderr *os.File) (err error) {
		files := []*os.File{stderr, stderr, stderr, control}
		process, err = os.StartProcess(program, argv, &os.ProcAttr{Dir: "/", Env: []string{}, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start a supervisor on the host: %w", err)
	}
	exited := make(chan struct{})
	resume := func() { _ = process.Signal(resumeSignal) }
	// Killing it at once would set its processes free.
	destroy := func() {
		resume()
		select {
		case <-exited:
		case <-time.After(abandonTimeout):
			_ = process.Kill()
		}
	}
	gone := func() {
		_, _ = process.Wait()
		close(exited)
	}
	return attach(link, handle{destroy: destroy, resume: resume, gone: gone})
}
