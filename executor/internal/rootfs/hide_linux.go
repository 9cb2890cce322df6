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
			return v.eachEntry(target, visit)
		}
		return nil
	}
	for _, folder := range folders {
		if !isCleanAbsolute(folder) {
			return fmt.Errorf("%q is not a clean, absolute path", folder)
		}
		if err := v.eachEntry(folder, visit); err != nil {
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
func (b *builder) eachEntry(folder string, visit func(target string, stat *unix.Stat_t) error) error {
	fd, err := unix.Openat2(b.root, "."+folder, &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if IsAbsent(err) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), folder)
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			continue
		}
		var stat unix.Stat_t
		err := unix.Fstatat(fd, entry.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT)
		if err == nil {
			err = visit(path.Join(folder, entry.Name()), &stat)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}
