package executor

import "golang.org/x/sys/unix"

const (
	ioctlBytesWaiting = unix.TIOCINQ
	ioctlGetTermios   = unix.TCGETS
)

func pipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}
