//go:build unix

package nofollow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	folderFlags = unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	ownerAll    = 0o700
)

// Dir is an open folder. Paths are relative to it and slash-separated; "." is the folder itself.
type Dir struct {
	file   *os.File
	fd     int
	forced bool
}

// Open opens a folder, whose own path may lead through links.
func Open(name string) (*Dir, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return FromFile(os.NewFile(uintptr(fd), name)), nil
}

// FromFile takes over an open folder.
func FromFile(file *os.File) *Dir { return &Dir{file: file, fd: int(file.Fd())} }

// Force makes d get past modes that shut the owner out, by lifting them for the
// moment of each operation. It returns d.
func (d *Dir) Force() *Dir {
	d.forced = true
	return d
}

// Close closes the folder. A nil Dir is closed already.
func (d *Dir) Close() {
	if d != nil {
		_ = d.file.Close()
	}
}

// Path is the name that the folder was opened by.
func (d *Dir) Path() string { return d.file.Name() }

// Sub opens a folder below d.
func (d *Dir) Sub(name string) (*Dir, error) {
	file, err := d.open(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	sub := FromFile(file)
	sub.forced = d.forced
	return sub, nil
}

// Names lists the folder, in no order.
func (d *Dir) Names() ([]string, error) {
	if _, err := d.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	names, err := d.file.Readdirnames(-1)
	if errors.Is(err, unix.ENOENT) {
		return nil, nil // Removed while open.
	}
	return names, err
}

// IsGone reports whether err says that a path, or a folder on the way to it, is not there.
func IsGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// lifting serialises the lifting of modes, so that nobody puts one back under another's feet.
var lifting sync.Mutex

// do runs op on the last element of name, within its open folder.
func (d *Dir) do(verb, name string, op func(fd int, base string) error) error {
	return d.attempt(verb, name, d.forced, func(lift bool) error { return d.walk(name, lift, op) })
}

func (d *Dir) attempt(verb, name string, forced bool, try func(lift bool) error) error {
	err := try(false)
	if forced && errors.Is(err, unix.EACCES) {
		lifting.Lock()
		err = try(true)
		lifting.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: verb, Path: path.Join(d.Path(), name), Err: err}
	}
	return nil
}

func (d *Dir) walk(name string, lift bool, op func(fd int, base string) error) error {
	lift = lift && d.forced
	if lift {
		defer liftOpen(d.fd)()
	}
	return descend(d.fd, name, lift, op)
}

func descend(fd int, name string, lift bool, op func(fd int, base string) error) error {
	first, rest, more := strings.Cut(name, "/")
	if first == "" || first == ".." {
		return unix.EINVAL
	}
	if lift {
		defer liftEntry(fd, first)()
	}
	if !more {
		return op(fd, first)
	}
	next, err := unix.Openat(fd, first, searchOnly|folderFlags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(next)
	return descend(next, rest, lift, op)
}

// liftOpen opens a folder to its owner, and returns what closes it again.
func liftOpen(fd int) (restore func()) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&ownerAll == ownerAll {
		return func() {}
	}
	mode := stampOf(&stat).Mode
	_ = unix.Fchmod(fd, mode|ownerAll)
	return func() { _ = unix.Fchmod(fd, mode) }
}

// liftEntry is liftOpen for a folder that may be too closed to open.
func liftEntry(fd int, base string) (restore func()) {
	var stat unix.Stat_t
	if unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return func() {}
	}
	stamp := stampOf(&stat)
	if !stamp.IsFolder() || stamp.Mode&ownerAll == ownerAll || chmodAt(fd, base, stamp.Mode|ownerAll) != nil {
		return func() {}
	}
	// Restoring by descriptor still works after the folder is renamed.
	opened, err := unix.Openat(fd, base, unix.O_RDONLY|folderFlags, 0)
	if err != nil {
		return func() {}
	}
	return func() {
		_ = unix.Fchmod(opened, stamp.Mode)
		_ = unix.Close(opened)
	}
}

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
	return ModeOf(&stat), err
}

// ModeOf is Mode for what a system call has described.
func ModeOf(stat *unix.Stat_t) fs.FileMode {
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
	return mode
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
