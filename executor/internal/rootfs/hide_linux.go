package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// hide covers target. If it does not exist, that is recorded, to be watched.
func (b *builder) hide(target string) error {
	point, err := b.open(target)
	// What the builder may not reach, with its capabilities, no command can.
	if IsAbsent(err) || errors.Is(err, unix.EACCES) {
		b.add(region{target: target, absent: true})
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(point)
	var stat unix.Stat_t
	if err := unix.Fstat(point, &stat); err != nil {
		return err
	}
	mask := "file"
	if isFolder(&stat) {
		mask = "folder"
	}
	b.add(region{target: target})
	return bind(b.masks, mask, point, readOnly)
}

// hidePrivate hides, below the folders, whatever the world may not read.
func (l *layout) hidePrivate(v mounter, folders []string) error {
	var visit func(target string, stat *unix.Stat_t) error
	visit = func(target string, stat *unix.Stat_t) error {
		switch r := l.topmost[target]; {
		case r != nil && r.writable:
			// The project, or a grant, that happens to lie here.
			return nil
		case !worldReadable(stat):
			return v.hide(target)
		case isFolder(stat):
			return eachEntry(v, target, visit)
		}
		return nil
	}
	for _, folder := range folders {
		if !isCleanAbsolute(folder) {
			return fmt.Errorf("%q is not a clean, absolute path", folder)
		}
		if err := eachEntry(v, folder, visit); err != nil {
			return fmt.Errorf("cannot hide the private files of %s: %w", termsafe.Name(folder), err)
		}
	}
	return nil
}

func worldReadable(stat *unix.Stat_t) bool {
	if isFolder(stat) {
		return stat.Mode&(unix.S_IROTH|unix.S_IXOTH) == unix.S_IROTH|unix.S_IXOTH
	}
	return stat.Mode&unix.S_IROTH != 0
}

// eachEntry visits what a folder of the view holds, links aside.
func eachEntry(v mounter, folder string, visit func(target string, stat *unix.Stat_t) error) error {
	targets, err := v.list(folder)
	if err != nil && !IsAbsent(err) {
		return err
	}
	for _, target := range targets {
		stat, err := v.lstat(target)
		if err == nil && !isLink(&stat) {
			err = visit(target, &stat)
		}
		// A process in /proc may end meanwhile.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// listFolder returns the paths in a folder, links aside.
func listFolder(open func(string) (int, error), folder string) (targets []string, _ error) {
	fd, err := open(folder)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	readable, err := unix.Openat(fd, ".", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(readable), folder)
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			targets = append(targets, path.Join(folder, entry.Name()))
		}
	}
	return targets, err
}

func (b *builder) list(folder string) ([]string, error) { return listFolder(b.open, folder) }

func (b *builder) lstat(target string) (stat unix.Stat_t, err error) {
	err = unix.Fstatat(b.root, "."+target, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT)
	return stat, err
}
