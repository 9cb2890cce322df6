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
	return unix.Access(folder, unix.X_OK) == nil || unix.Lstat(folder, &stat) == nil && isOwn(stat.Uid)
}

// openFolder spares the calls with which os.Open prepares a file for polling.
func openFolder(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// isOwn reports a file whose mode a command could change.
func isOwn(uid uint32) bool { return int(uid) == os.Geteuid() }

// stampFolder takes one call, however deep the folder lies.
func stampFolder(name string) (stamp folderStamp, isFolder bool) {
	var stat unix.Stat_t
	err := unix.Lstat(name, &stat)
	return folderStamp{stat.Ino, stat.Ctim.Nano()}, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}
