package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// searchOnly is not O_SEARCH, which older systems lack, so a folder on the way must be readable.
const searchOnly = unix.O_RDONLY

// isUsersAttribute leaves out those that say how the content is stored.
func isUsersAttribute(name string) bool {
	return name != "" && name != "com.apple.decmpfs" && name != "com.apple.ResourceFork"
}

// chmodAt changes a link itself if one is swapped in, which is harmless.
func chmodAt(fd int, base string, mode uint32) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if stampOf(&stat).Type == Link {
		return unix.ELOOP
	}
	return unix.Fchmodat(fd, base, mode, unix.AT_SYMLINK_NOFOLLOW)
}

func renameNoReplace(fd int, base string, toFD int, toBase string) error {
	err := unix.RenameatxNp(fd, base, toFD, toBase, unix.RENAME_EXCL)
	if errors.Is(err, unix.ENOTSUP) {
		return renameIfAbsent(fd, base, toFD, toBase) // Network volumes lack the flag.
	}
	return err
}

// reflink cannot fill a file that exists here; cloneFile makes one.
func reflink(_, _ *os.File) error { return errors.ErrUnsupported }

// cloneFile makes a new file that shares the source's blocks.
func cloneFile(source *os.File, to *Dir, name string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(source.Fd()), &stat); err != nil {
		return err
	}
	// The flags would come along, and nobody could move or remove the clone.
	if stat.Flags&(unix.UF_IMMUTABLE|unix.UF_APPEND|unix.SF_IMMUTABLE|unix.SF_APPEND) != 0 {
		return errors.ErrUnsupported
	}
	return to.do("clone", name, func(fd int, base string) error {
		return unix.Fclonefileat(int(source.Fd()), fd, base, unix.CLONE_NOFOLLOW|unix.CLONE_NOOWNERCOPY)
	})
}

// SyncAll flushes every filesystem, since macOS has no syncfs. The folder's own
// Sync is F_FULLFSYNC, which then empties the drive's cache.
func (d *Dir) SyncAll() error {
	return errors.Join(os.NewSyscallError("sync", unix.Sync()), d.file.Sync())
}

// Volume is equal for two folders exactly when a rename between them can work.
type Volume struct{ id unix.Fsid }

// Volume identifies the mount that holds a folder.
func (d *Dir) Volume(name string) (Volume, error) {
	// Not by device, which the system and data volumes share.
	var stat unix.Statfs_t
	err := d.do("stat", name, func(fd int, base string) error {
		opened, err := unix.Openat(fd, base, searchOnly|folderFlags, 0)
		if errors.Is(err, unix.EACCES) {
			return unix.Fstatfs(fd, &stat)
		}
		if err != nil {
			return err
		}
		defer unix.Close(opened)
		return unix.Fstatfs(opened, &stat)
	})
	return Volume{stat.Fsid}, err
}

// IsMountPoint reports whether something is mounted on the folder.
func (d *Dir) IsMountPoint() bool {
	var own, above unix.Stat_t
	return unix.Fstat(d.fd, &own) == nil && unix.Fstatat(d.fd, "..", &above, 0) == nil && own.Dev != above.Dev
}

// Remote reports whether other machines can change the folder unseen by this kernel.
func (d *Dir) Remote() bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(d.fd, &stat) == nil && stat.Flags&unix.MNT_LOCAL == 0
}

// IsOpaque is false: no folder is an overlay's layer here.
func (*Dir) IsOpaque(string) (bool, error) { return false, nil }

// WasCopiedUp is false: no folder is an overlay's layer here.
func (*Dir) WasCopiedUp(string) bool { return false }

// SetOpaque fails, as macOS has no overlays.
func (*Dir) SetOpaque(name string) error { return noOverlays(name) }

// MakeWhiteout fails, as macOS has no overlays.
func (*Dir) MakeWhiteout(name string) error { return noOverlays(name) }

func noOverlays(name string) error {
	return &fs.PathError{Op: "make an overlay's layer of", Path: name, Err: errors.ErrUnsupported}
}

// Outwait returns once the clock that stamps files on APFS has passed a recent
// moment. Later writes then get later stamps.
func Outwait(nanos int64) {
	const tick, recent = time.Microsecond, 20 * time.Millisecond
	if left := time.Until(time.Unix(0, nanos)) + tick; left < recent {
		time.Sleep(left)
	}
}

// StampClock returns a time that no later write's stamp comes before.
func StampClock() int64 { return time.Now().Add(-time.Microsecond).UnixNano() }
