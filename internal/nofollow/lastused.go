package nofollow

import (
	"time"

	"golang.org/x/sys/unix"
)

// LastUsed is when a path was last changed, moved or read. Reading a folder does
// not count, since whoever asks has to read it too.
func (d *Dir) LastUsed(name string) (time.Time, error) {
	var stat unix.Stat_t
	err := d.do("stat", name, func(fd int, base string) error { return unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	last := stat.Ctim.Nano()
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		last = max(last, stat.Atim.Nano())
	}
	return time.Unix(0, last), err
}
