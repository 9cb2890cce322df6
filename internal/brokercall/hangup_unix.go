//go:build unix

package brokercall

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangup reports that a pipe has lost its reader. For another kind of file it may never return.
func awaitHangup(file *os.File) bool {
	for {
		polled := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLHUP}}
		_, err := unix.Poll(polled, -1)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
