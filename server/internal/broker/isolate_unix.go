//go:build unix

package broker

import (
	"os/exec"
	"syscall"
)

// isolate gives a program a session of its own, which has no terminal and can be ended as a whole.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Not SIGKILL, so that git removes its locks. exec follows with that after WaitDelay.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
