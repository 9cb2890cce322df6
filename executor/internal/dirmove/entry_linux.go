package dirmove

import (
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/rootfs"
)

// entry is a name in an open folder.
type entry struct {
	dir  int
	name string
}

// locate opens the folder of a path. The caller closes it. After an error it is -1.
func locate(name string) (entry, error) {
	folder, base := path.Split(name)
	dir, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return entry{dir: dir, name: base}, err
}

// locateBelow is locate for a path that may lead neither out of root nor through a link.
func locateBelow(root int, name string) (entry, error) {
	if !filepath.IsLocal(name) {
		return entry{}, unix.ENOENT
	}
	name = path.Clean(name)
	dir, err := unix.Openat2(root, path.Dir(name), &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
	return entry{dir: dir, name: path.Base(name)}, err
}

// path is where the entry lies in the sandbox.
func (e entry) path() string {
	folder, _ := os.Readlink(rootfs.DescriptorPath(e.dir))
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
	return unix.Chmod(rootfs.DescriptorPath(fd), mode&^unix.S_IFMT)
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

func (e entry) setTimes(stat *unix.Stat_t) {
	_ = unix.UtimesNanoAt(e.dir, e.name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

// moveTo replaces nothing.
func (e entry) moveTo(to entry) error {
	return unix.Renameat2(e.dir, e.name, to.dir, to.name, unix.RENAME_NOREPLACE)
}

func (e entry) mkdir() error {
	if err := unix.Mkdirat(e.dir, e.name, 0o700); err != nil {
		return err
	}
	// The umask is a command's while that is being started.
	return e.chmod(0o700)
}

func (e entry) rmdir() error { return unix.Unlinkat(e.dir, e.name, unix.AT_REMOVEDIR) }

func isFolderStat(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }
