//go:build unix

package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Stat stamps a path. What is not there, or lies behind a link, is Absent.
func (d *Dir) Stat(name string) (Stamp, error) {
	stat, err := d.lstat(name)
	if IsGone(err) {
		return Stamp{}, nil
	}
	if err != nil {
		return Stamp{}, err
	}
	return stampOf(&stat), nil
}

func (d *Dir) lstat(name string) (stat unix.Stat_t, err error) {
	err = d.do("stat", name, func(fd int, base string) error { return unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat, err
}

func (d *Dir) open(name string, flags int, mode uint32) (*os.File, error) {
	var opened int
	err := d.do("open", name, func(fd int, base string) (err error) {
		// O_NONBLOCK, because a pipe swapped in would otherwise hang the open.
		opened, err = unix.Openat(fd, base, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NONBLOCK, mode)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Blocking again, or the runtime would try to poll every file.
	_, _ = unix.FcntlInt(uintptr(opened), unix.F_SETFL, 0)
	return os.NewFile(uintptr(opened), path.Join(d.Path(), name)), nil
}

// OpenFile opens a regular file for reading, and stamps it.
func (d *Dir) OpenFile(name string) (*os.File, Stamp, error) {
	file, err := d.open(name, unix.O_RDONLY, 0)
	if d.forced && errors.Is(err, fs.ErrPermission) {
		if stamp, _ := d.Stat(name); stamp.Type == File && d.Chmod(name, stamp.Mode|0o400) == nil {
			file, err = d.open(name, unix.O_RDONLY, 0)
			_ = d.Chmod(name, stamp.Mode)
		}
	}
	if err != nil {
		return nil, Stamp{}, err
	}
	stamp, err := stampFile(file)
	if err == nil && stamp.Type != File {
		err = &fs.PathError{Op: "open", Path: file.Name(), Err: ErrChanged}
	}
	if err != nil {
		file.Close()
		return nil, Stamp{}, err
	}
	return file, stamp, nil
}

// OpenToWrite opens a file that exists for reading and writing.
func (d *Dir) OpenToWrite(name string) (*os.File, error) { return d.open(name, unix.O_RDWR, 0) }

// Create makes an empty file with exactly this mode.
func (d *Dir) Create(name string, mode uint32) error {
	file, err := d.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fchmod(int(file.Fd()), mode), file.Close())
}

func stampFile(file *os.File) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return stampOf(&stat), err
}

// Readlink returns a link's text.
func (d *Dir) Readlink(name string) (text string, err error) {
	err = d.do("readlink", name, func(fd int, base string) error {
		buffer := make([]byte, unix.PathMax)
		length, err := unix.Readlinkat(fd, base, buffer)
		text = string(buffer[:max(length, 0)])
		return err
	})
	return text, err
}

// MakeLink makes a symbolic link.
func (d *Dir) MakeLink(name, text string) error {
	return d.do("link", name, func(fd int, base string) error { return unix.Symlinkat(text, fd, base) })
}

// Mkdir makes a folder with exactly this mode, whatever the umask.
func (d *Dir) Mkdir(name string, mode uint32) error {
	return d.do("mkdir", name, func(fd int, base string) error {
		if err := unix.Mkdirat(fd, base, ownerAll); err != nil {
			return err
		}
		var stat unix.Stat_t
		if err := unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		// A shared folder passes its setgid bit on.
		return chmodAt(fd, base, mode|stampOf(&stat).Mode&unix.S_ISGID)
	})
}

// Chmod sets the mode of anything but a link.
func (d *Dir) Chmod(name string, mode uint32) error {
	if name == "." {
		return d.attempt("chmod", name, false, func(bool) error { return unix.Fchmod(d.fd, mode) })
	}
	folder, base := path.Split(name)
	if base == ".." {
		return &fs.PathError{Op: "chmod", Path: name, Err: unix.EINVAL}
	}
	// By way of the parent, since lifting the folder's own mode would undo the change.
	return d.do("chmod", folder+".", func(fd int, _ string) error { return chmodAt(fd, base, mode) })
}

// Chown sets the owner and group; -1 keeps one.
func (d *Dir) Chown(name string, uid, gid int) error {
	return d.do("chown", name, func(fd int, base string) error {
		return unix.Fchownat(fd, base, uid, gid, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// SetModTime sets the modification time, in nanoseconds.
func (d *Dir) SetModTime(name string, nanos int64) error {
	moment := unix.NsecToTimespec(nanos)
	return d.do("set the time of", name, func(fd int, base string) error {
		return unix.UtimesNanoAt(fd, base, []unix.Timespec{moment, moment}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// Unlink removes anything but a folder.
func (d *Dir) Unlink(name string) error {
	return d.do("remove", name, func(fd int, base string) error { return unix.Unlinkat(fd, base, 0) })
}

// Rmdir removes an empty folder.
func (d *Dir) Rmdir(name string) error {
	return d.do("remove", name, func(fd int, base string) error { return unix.Unlinkat(fd, base, unix.AT_REMOVEDIR) })
}

// RemoveAll removes a tree, if it is there.
func (d *Dir) RemoveAll(name string) error {
	if err := d.Unlink(name); err == nil || IsGone(err) {
		return nil
	}
	sub, err := d.Sub(name)
	if err != nil {
		return err
	}
	defer sub.Close()
	names, err := sub.Names()
	for _, child := range names {
		err = errors.Join(err, sub.RemoveAll(child))
	}
	if err != nil {
		return err
	}
	return d.Rmdir(name)
}

// RemoveTree removes one of parcai's own folders, whatever a command left in it.
func RemoveTree(name string) error {
	parent, err := Open(path.Dir(name))
	if IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Force().RemoveAll(path.Base(name))
}

// Move renames a path, and fails with fs.ErrExist rather than replace another.
func (d *Dir) Move(name string, to *Dir, newName string) error {
	return d.between("move", name, to, newName, renameNoReplace)
}

// renameIfAbsent serves filesystems that cannot refuse and rename in one step.
func renameIfAbsent(fd int, base string, toFD int, toBase string) error {
	var stat unix.Stat_t
	if unix.Fstatat(toFD, toBase, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return unix.EEXIST
	}
	return unix.Renameat(fd, base, toFD, toBase)
}

// Replace renames a path over another.
func (d *Dir) Replace(name string, to *Dir, newName string) error {
	return d.between("move", name, to, newName, unix.Renameat)
}

// HardLink gives a file or link a second name.
func (d *Dir) HardLink(name string, to *Dir, newName string) error {
	return d.between("link", name, to, newName, func(fd int, base string, toFD int, toBase string) error {
		return unix.Linkat(fd, base, toFD, toBase, 0)
	})
}

func (d *Dir) between(verb, name string, to *Dir, newName string, op func(int, string, int, string) error) error {
	return d.attempt(verb, name, d.forced || to.forced, func(lift bool) error {
		return d.walk(name, lift, func(fd int, base string) error {
			return to.walk(newName, lift, func(toFD int, toBase string) error { return op(fd, base, toFD, toBase) })
		})
	})
}

// Sync flushes a file or folder to the disk.
func (d *Dir) Sync(name string) error {
	file, err := d.open(name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Walk visits name and all below it in path order, a folder before what it holds.
// visit may return fs.SkipDir. What vanishes meanwhile is passed over.
func (d *Dir) Walk(name string, visit func(name string, stamp Stamp) error) error {
	return d.walkTree(name, name, visit)
}

func (d *Dir) walkTree(name, shown string, visit func(string, Stamp) error) error {
	stamp, err := d.Stat(name)
	if err != nil || !stamp.Exists() {
		return err
	}
	if err := visit(shown, stamp); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil || !stamp.IsFolder() {
		return err
	}
	sub, err := d.Sub(name)
	if IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer sub.Close()
	names, err := sub.Names()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, child := range names {
		if err := sub.walkTree(child, path.Join(shown, child), visit); err != nil {
			return err
		}
	}
	return nil
}

func stampOf(stat *unix.Stat_t) Stamp {
	stamp := Stamp{
		Type: Special, Mode: permissionsOf(stat.Mode), UID: stat.Uid, GID: stat.Gid,
		Size: stat.Size, ModTime: stat.Mtim.Nano(), ChangeTime: stat.Ctim.Nano(), Inode: stat.Ino,
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		stamp.Type = File
	case unix.S_IFDIR:
		stamp.Type = Folder
	case unix.S_IFLNK:
		stamp.Type = Link
	case unix.S_IFCHR:
		if stat.Rdev == 0 {
			stamp.Type = Whiteout
		}
	}
	return stamp
}

// permissionsOf takes either system's mode, which is narrower on macOS.
func permissionsOf[M uint16 | uint32](mode M) uint32 { return uint32(mode) & 0o7777 }
