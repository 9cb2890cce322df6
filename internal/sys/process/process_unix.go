//go:build unix

// Package process is what parcaictl needs of the system about itself and the daemon.
package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Umask returns this process's. No other goroutine may be making a file.
func Umask() uint32 {
	umask := syscall.Umask(0o077)
	syscall.Umask(umask)
	return uint32(umask)
}

// Exists reports whether one of this user's processes has the id.
func Exists(pid int) bool { return pid > 0 && syscall.Kill(pid, 0) == nil }

// Detach makes a command outlive its caller's terminal, and hold nothing of the caller's open.
func Detach(command *exec.Cmd) {
	highest := syscall.Stderr
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			highest = max(highest, fd)
		}
	}
	// A nil entry closes that descriptor. One inherited from our own parent, a
	// pipe or a lock, would otherwise stay open for the command's whole life.
	command.ExtraFiles = make([]*os.File, highest-syscall.Stderr)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}
