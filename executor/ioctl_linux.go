package executor

import "golang.org/x/sys/unix"

const (
	ioctlBytesWaiting = unix.TIOCINQ
	ioctlGetTermios   = unix.TCGETS
)
