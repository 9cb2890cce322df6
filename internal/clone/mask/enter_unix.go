//go:build unix

package mask

import (
	"os"

	"golang.org/x/sys/unix"
)

// canBeEntered reports whether a command could reach the files of a folder by name,
// if need be after changing its mode.
func canBeEntered(folder string) bool {
	var stat unix.Stat_t
	return unix.Access(folder, unix.X_OK) == nil || unix.Lstat(folder, &stat) == nil && int(stat.Uid) == os.Geteuid()
}
