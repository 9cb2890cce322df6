package dirmove

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// entry is a name in an open folder.
type entry struct {
	dir  int
	name string
}

// locate opens the folder of a path. The caller closes it.
func locate(name string) (entry, error) {
	folder, base := path.Split(name)
	dir, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return entry{dir: dir, name: base}, err
}

// path is where the entry lies in the sandbox.
func (e entry) path() string {
	folder, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(e.dir))
	return folder + "/" + e.name
}

func (e entry) stat() (stat unix.Stat_t, err error) {
	err = unix.Fstatat(e.dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat, err
}

func (e entry) open() (int, error) {
	return unix.Openat(e.dir, e.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// chmod follows no link, as the call of that name would.
func (e entry) chmod(mode uint32) error {
	fd, err := unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&^unix.S_IFMT)
}

// list returns up to limit names, or with -1 all.
func (e entry) list(limit int) ([]string, error) {
	fd, err := e.open()
	if err != nil {
		return nil, err
	}
	folder := os.NewFile(uintptr(fd), e.name)
	defer folder.Close()
	return folder.Readdirnames(limit)
}

func (e entry) hasEntries() bool {
	names, _ := e.list(1)
	return len(names) > 0
}

// copyUp moves the entry itself to the upper layer, by setting a time to what it is.
func (e entry) copyUp(stat *unix.Stat_t) error {
	return unix.UtimesNanoAt(e.dir, e.name, []unix.Timespec{stat.Atim, {Nsec: unix.UTIME_OMIT}}, unix.AT_SYMLINK_NOFOLLOW)
}

// moveTo replaces nothing. A folder must be writable to get a new parent.
func (e entry) moveTo(to entry) error {
	stat, err := e.stat()
	if err != nil {
		return err
	}
	now := e
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&unix.S_IWUSR == 0 {
		if err := e.chmod(stat.Mode | unix.S_IWUSR); err != nil {
			return err
		}
		defer func() { _ = now.chmod(stat.Mode) }()
	}
	if err = unix.Renameat2(e.dir, e.name, to.dir, to.name, unix.RENAME_NOREPLACE); err == nil {
		now = to
	}
	return err
}

// copyAttributes copies a folder's own extended attributes and access lists.
func copyAttributes(from, to int) error {
	size, err := unix.Flistxattr(from, nil)
	if err != nil || size == 0 {
		return err
	}
	// The kernel allows no more for a list or for a value.
	buffer := make([]byte, 64<<10)
	if size, err = unix.Flistxattr(from, buffer); err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if !strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "system.posix_acl_") {
			continue
		}
		if size, err = unix.Fgetxattr(from, name, buffer); err != nil {
			return err
		}
		if err := unix.Fsetxattr(to, name, buffer[:size], 0); err != nil {
			return err
		}
	}
	return nil
}
