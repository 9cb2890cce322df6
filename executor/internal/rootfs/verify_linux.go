package rootfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Expected is a mount that a Recipe asks for.
type Expected struct {
	Target        string
	Device, Inode uint64
	Writable      bool
}

// Verify checks, from inside, that no path changed between a Recipe and bwrap's use of it.
func Verify(mounts []Expected) error {
	for _, want := range mounts {
		if !want.holds() {
			return stale(want.Target)
		}
	}
	return nil
}

func (e Expected) holds() bool {
	fd, err := OpenWithoutLinks(unix.AT_FDCWD, e.Target, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var stat unix.Statx_t
	var filesystem unix.Statfs_t
	if errors.Join(unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO, &stat), unix.Fstatfs(fd, &filesystem)) != nil {
		return false
	}
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor) == e.Device && stat.Ino == e.Inode &&
		stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && (e.Writable || filesystem.Flags&unix.ST_RDONLY != 0)
}

func stale(name string) error {
	return problem.New("%s %w", termsafe.Name(name), protocol.ErrStale).Hint("run the command again")
}
