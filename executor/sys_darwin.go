package executor

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	ioctlBytesWaiting = 0x4004667f // FIONREAD
	ioctlGetTermios   = unix.TIOCGETA
)

func pipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = unix.Pipe(ends[:]); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}
