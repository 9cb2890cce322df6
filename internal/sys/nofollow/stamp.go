// Package nofollow works on a tree that someone else may be changing.
//
// It follows no link at any step of any path. os.Root would follow one that stays
// inside the tree, such as a folder swapped for a link to .git/hooks, and cannot
// rename between two trees.
package nofollow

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

// Permissions is the part of the mode that a copy for the host carries over.
func (s Stamp) Permissions() uint32 {
	if s.IsFolder() {
		return s.Mode & 0o1777
	}
	return s.Mode & 0o777
}

// IsPlaceholder reports the empty file that a sandbox mounts another on.
func (s Stamp) IsPlaceholder() bool { return s.Type == File && s.Mode == 0 && s.Size == 0 }
