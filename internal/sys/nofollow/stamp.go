package nofollow

import "golang.org/x/sys/unix"

// Type is what lies at a path. The values are stored, so they never change.
type Type uint8

// The types of Stamp.
const (
	Absent Type = iota
	File
	Folder
	Link
	// Special is a socket, pipe or device.
	Special
	// Whiteout is how an overlay's layer records a deletion.
	Whiteout
)

// Stamp identifies one version of whatever lies at a path. Times are in nanoseconds.
type Stamp struct {
	Type                      Type
	Mode, UID, GID            uint32
	Size, ModTime, ChangeTime int64
	Inode                     uint64
}

// Exists reports whether anything lies there.
func (s Stamp) Exists() bool { return s.Type != Absent }

// IsFolder reports whether a folder lies there.
func (s Stamp) IsFolder() bool { return s.Type == Folder }

// HasContent reports whether a file or a link lies there.
func (s Stamp) HasContent() bool { return s.Type == File || s.Type == Link }

// Same reports whether nothing happened between two stamps. What a folder holds
// is not part of its version.
func (s Stamp) Same(other Stamp) bool {
	return s.Like(other) && (!s.HasContent() || s.Inode == other.Inode && s.ChangeTime == other.ChangeTime)
}

// Like is Same for a version that may since have been moved, linked or copied.
func (s Stamp) Like(other Stamp) bool {
	return s.Type == other.Type && s.Mode == other.Mode &&
		(!s.HasContent() || s.Size == other.Size && s.ModTime == other.ModTime)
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

// Permissions is the part of the mode that a copy for the host carries over.
func (s Stamp) Permissions() uint32 {
	if s.IsFolder() {
		return s.Mode & 0o1777
	}
	return s.Mode & 0o777
}
