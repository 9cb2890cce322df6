package executor

import "golang.org/x/sys/unix"

const (
	ioctlBytesWaiting = 0x4004667f // FIONREAD
	ioctlGetTermios   = unix.TIOCGETA
)
