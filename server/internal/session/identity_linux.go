package session

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf names a folder in a way that outlasts a rename, or is "". An inode's
// number alone would not do, since the next new folder gets that of a deleted one.
func identityOf(folder string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, folder, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
