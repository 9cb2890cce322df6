package gitdir

import (
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// SameFile reports whether two entries stage the same file; b may be nil.
func SameFile(a, b *gitfile.Entry) bool {
	return b != nil && a.IsFile() && b.IsFile() && a.ID == b.ID && a.Mode == b.Mode
}

// StatOf returns the stat data that git would record for a file.
func StatOf(file nofollow.Stamp, device uint32) gitfile.Stat {
	return gitfile.Stat{
		ChangeTime: gitfile.TimeOf(file.ChangeTime), ModTime: gitfile.TimeOf(file.ModTime),
		Device: device, Inode: uint32(file.Inode), UID: file.UID, GID: file.GID, Size: uint32(file.Size),
	}
}

// Describes reports whether git would take a file for unchanged.
func Describes(stat gitfile.Stat, file nofollow.Stamp) bool { return stat == StatOf(file, stat.Device) }

// Tracked returns the wanted entries of the index in one of the host's git folders.
func Tracked(gitDir string, wanted func(path []byte) bool) (entries map[string]gitfile.IndexEntry) {
	dir, err := nofollow.Open(gitDir)
	if err != nil {
		return nil
	}
	defer dir.Close()
	// An index that cannot be read restores nothing.
	_ = dir.Map("index", func(index []byte) { entries, _ = gitfile.IndexEntries(index, wanted) })
	return entries
}

// HostIndex takes an index that is absent or damaged for an empty one.
func HostIndex(version nofollow.Version, own *nofollow.Dir) *gitfile.Index {
	index, err := gitfile.ReadIndex(version, own, version.Dir)
	if err != nil {
		return &gitfile.Index{}
	}
	return index
}
