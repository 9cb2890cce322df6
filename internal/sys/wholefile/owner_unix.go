//go:build unix

package wholefile

import (
	"io/fs"
	"syscall"
)

// Owner returns who owns a file that os.Stat described.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}
