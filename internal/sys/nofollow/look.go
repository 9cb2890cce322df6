package nofollow

import (
	"io/fs"
	"path"

	"golang.org/x/sys/unix"
)

// OpenReal opens a folder by an absolute path in which no link is followed.
func OpenReal(name string) (*Dir, error) {
	top, err := Open("/")
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.Sub(path.Clean("./" + name))
}

// Unforced opens d again, for a caller that must change no mode.
func (d *Dir) Unforced() (*Dir, error) {
	return (&Dir{file: d.file, fd: d.fd}).Sub(".")
}

// Mode returns a path's type and permissions. Unlike a Stamp, it tells devices, pipes and sockets apart.
func (d *Dir) Mode(name string) (fs.FileMode, error) {
	stat, err := d.lstat(name)
	mode := fs.FileMode(stat.Mode) & fs.ModePerm
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFIFO:
		mode |= fs.ModeNamedPipe
	case unix.S_IFSOCK:
		mode |= fs.ModeSocket
	case unix.S_IFBLK:
		mode |= fs.ModeDevice
	case unix.S_IFCHR:
		mode |= fs.ModeDevice | fs.ModeCharDevice
	}
	return mode, err
}

// Entries returns up to limit entries of a folder, in no order.
func (d *Dir) Entries(name string, limit int) []fs.DirEntry {
	sub, err := d.Sub(name)
	if err != nil {
		return nil
	}
	defer sub.Close()
	entries, _ := sub.file.ReadDir(max(limit, 1))
	return entries[:min(len(entries), max(limit, 0))]
}

// CheckReadable returns why this user cannot read a file, if so.
func (d *Dir) CheckReadable(name string) error {
	return d.do("read", name, func(fd int, base string) error { return unix.Faccessat(fd, base, unix.R_OK, 0) })
}

// Usage returns the disk space of a file, and how many names share it.
func (d *Dir) Usage(name string) (bytes, names int64, err error) {
	stat, err := d.lstat(name)
	return stat.Blocks * 512, max(int64(stat.Nlink), 1), err
}

// Writable reports whether this user may write to a path.
func (d *Dir) Writable(name string) bool {
	return d.do("access", name, func(fd int, base string) error { return unix.Faccessat(fd, base, unix.W_OK, 0) }) == nil
}
