// Package nofollow works on a tree that someone else may be changing.
//
// It follows no link at any step of any path. os.Root would follow one that stays
// inside the tree, such as a folder swapped for a link to .git/hooks, and cannot
// rename between two trees.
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
	if lift = lift && d.forced; lift {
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
