package nofollow

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	searchOnly      = unix.O_PATH
	opaqueAttribute = "user.overlay.opaque"
	originAttribute = "user.overlay.origin"
)

// isUsersAttribute leaves out an overlay's own, and a program's capabilities, which a write drops too.
func isUsersAttribute(name string) bool {
	return name == AccessACL || name == DefaultACL || strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "user.overlay.")
}

// chmodAt goes by descriptor, since fchmodat follows links before Linux 6.6.
func chmodAt(fd int, base string, mode uint32) error {
	opened, err := unix.Openat(fd, base, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(opened)
	var stat unix.Stat_t
	if err := unix.Fstat(opened, &stat); err != nil {
		return err
	}
	if stampOf(&stat).Type == Link {
		return unix.ELOOP
	}
	return unix.Chmod(inProc(opened), mode)
}

func inProc(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func renameNoReplace(fd int, base string, toFD int, toBase string) error {
	err := unix.Renameat2(fd, base, toFD, toBase, unix.RENAME_NOREPLACE)
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	return renameIfAbsent(fd, base, toFD, toBase) // NFS lacks the flag.
}

// cloneFile cannot make a file here; reflink fills one.
func cloneFile(*os.File, *Dir, string) error { return errors.ErrUnsupported }

func reflink(target, source *os.File) error {
	return unix.IoctlFileClone(int(target.Fd()), int(source.Fd()))
}

// SyncAll flushes the whole filesystem, which beats many calls of Sync.
func (d *Dir) SyncAll() error { return os.NewSyscallError("syncfs", unix.Syncfs(d.fd)) }

// Volume is equal for two folders exactly when a rename between them can work.
type Volume struct{ device, mount uint64 }

// Volume identifies the mount that holds a folder.
func (d *Dir) Volume(name string) (Volume, error) {
	var stat unix.Statx_t
	err := d.do("stat", name, func(fd int, base string) error {
		return unix.Statx(fd, base, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &stat)
	})
	return Volume{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Mnt_id}, err
}

// IsMountPoint reports whether something is mounted on the folder.
func (d *Dir) IsMountPoint() bool {
	var stat unix.Statx_t
	return unix.Statx(d.fd, "", unix.AT_EMPTY_PATH, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// Remote reports whether other machines can change the folder unseen by this kernel.
func (d *Dir) Remote() bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(d.fd, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC:
		return true
	}
	return false
}

func (d *Dir) attribute(name, attribute string) (value string, err error) {
	err = d.do("read an attribute of", name, func(fd int, base string) error {
		buffer := make([]byte, 256)
		length, err := unix.Lgetxattr(inProc(fd)+"/"+base, attribute, buffer)
		value = string(buffer[:max(length, 0)])
		return err
	})
	return value, err
}

// IsOpaque reports whether a folder in an overlay's layer hides the layers below.
func (d *Dir) IsOpaque(name string) (bool, error) {
	value, err := d.attribute(name, opaqueAttribute)
	if errors.Is(err, unix.ENODATA) || IsGone(err) {
		err = nil
	}
	return value == "y", err
}

// SetOpaque makes IsOpaque true.
func (d *Dir) SetOpaque(name string) error {
	return d.do("set an attribute of", name, func(fd int, base string) error {
		return unix.Lsetxattr(inProc(fd)+"/"+base, opaqueAttribute, []byte("y"), 0)
	})
}

// WasCopiedUp reports whether a file in an overlay's upper layer began in a lower one.
func (d *Dir) WasCopiedUp(name string) bool {
	_, err := d.attribute(name, originAttribute)
	return err == nil
}

// MakeWhiteout records a deletion in an overlay's layer.
func (d *Dir) MakeWhiteout(name string) error {
	return d.do("hide", name, func(fd int, base string) error { return unix.Mknodat(fd, base, unix.S_IFCHR, 0) })
}
