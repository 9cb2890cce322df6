//go:build unix

package wholefile

import (
	"io/fs"
	"syscall"
)

// withoutWaiting opens a FIFO or a terminal at once, and with no side effect.
const withoutWaiting = syscall.O_NONBLOCK | syscall.O_NOCTTY

// Owner returns who owns a file that os.Stat described.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}
