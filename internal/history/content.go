package history

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"

	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// Need says how much a version's content matters.
type Need uint8

const (
	// OnlyCopy is stored unless it is too large for the history.
	OnlyCopy Need = iota
	// Identity stands on the host, or can be rebuilt. It is stored within a step's allowance, and hashed in any case.
	Identity
	// Spare is Identity without the hash.
	Spare
	// Rebuildable is Spare, and comes last.
	Rebuildable
)

// Copy asks for a file's content to be kept as that of a version.
type Copy struct {
	From nofollow.Version
	Into *Version
	Need Need
	// Optional lets the file be one that cannot be read.
	Optional bool

	// Keep sets these. Unsteady says that the file changed or went away before it could be read.
	TooLarge, Unsteady bool
	store              bool
	// content, if set, stands for From.
	content []byte
	// space is what a copy takes, which for a sparse file is less than its size.
	space int64
}

// CopyOf asks for bytes to be kept as a version's content.
func CopyOf(content []byte, into *Version) *Copy {
	file := nofollow.Version{Stamp: stamp{Type: nofollow.File, Size: int64(len(content))}}
	return &Copy{From: file, Into: into, content: append([]byte{}, content...)}
}

// chooseToStore spends room on the only copies, and an allowance on the others, the smallest first.
func chooseToStore(copies []*Copy, room int64) {
	const perFile = 16 << 10 // What opening one costs, in bytes.
	allowance := int64(64 << 20)
	slices.SortStableFunc(copies, func(a, b *Copy) int {
		return cmp.Or(cmp.Compare(a.Need, b.Need), cmp.Compare(a.From.Stamp.Size/blob.Small, b.From.Stamp.Size/blob.Small))
	})
	for _, c := range copies {
		size := c.From.Stamp.Size
		c.store = size <= blob.Small || c.space <= room
		c.TooLarge = !c.store && c.Need == OnlyCopy
		if c.Need != OnlyCopy {
			allowance -= min(size, merge.MaxSize) + perFile
			c.store = c.store && size <= merge.MaxSize && allowance >= 0
		}
		if c.store {
			room -= c.space
		}
	}
}

// Keep stores content, all of it or none. With durable it waits for the disk.
func (h *History) Keep(copies []*Copy, durable bool) error {
	copies = slices.DeleteFunc(slices.Clone(copies), func(c *Copy) bool { return !c.From.Stamp.HasContent() })
	if len(copies) == 0 {
		return nil
	}
	for _, c := range copies {
		c.space = spaceOf(c.From)
	}
	chooseToStore(copies, h.Room())
	copies = slices.DeleteFunc(copies, func(c *Copy) bool { return !c.store && c.Need != Identity })
	batch := h.store.Begin(len(copies))
	err := parallel.Each(len(copies), func(done int) error { return h.Progress("saving", done, len(copies)) }, func(i int) error { return copies[i].run(batch) })
	return h.commit(batch, durable, err)
}

func spaceOf(file nofollow.Version) int64 {
	if file.Stamp.Size > blob.Small && file.Dir != nil {
		if bytes, _, err := file.Dir.Usage(file.Name); err == nil {
			return min(bytes, file.Stamp.Size)
		}
	}
	return file.Stamp.Size
}

func (h *History) commit(batch *blob.Batch, durable bool, err error) error {
	var added int64
	if err == nil {
		added, err = batch.Commit(durable)
	}
	if err != nil {
		batch.Abort()
		return err
	}
	h.unbilled += added
	return nil
}

func (c *Copy) run(batch *blob.Batch) (err error) {
	switch {
	case c.content != nil:
		c.Into.Blob, err = batch.PutBytes(c.content)
	case c.store:
		c.Into.Blob, c.Into.Attributes, err = batch.Put(c.From)
	default:
		c.Into.Blob.Sum, err = blob.SumOf(c.From)
	}
	if err != nil {
		c.Into.Blob = blob.Ref{}
	}
	c.Unsteady = errors.Is(err, nofollow.ErrChanged)
	if c.Unsteady || (c.Optional || c.Need != OnlyCopy) && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// Observe identifies a file as it is now. It is spared reading one that has the stamp of a known version.
func (h *History) Observe(file nofollow.Version, known ...Version) (Version, error) {
	now := Version{Stamp: file.Stamp}
	worthReading := file.Stamp.Size <= merge.MaxSize
	for _, version := range known {
		if file.Stamp.HasContent() && version.Stamp.Like(file.Stamp) && version.Stamp.Inode == file.Stamp.Inode {
			version.Stamp, version.Kept, version.Base = file.Stamp, "", nil
			return version, nil
		}
		worthReading = worthReading || version.Stamp.Size == file.Stamp.Size
	}
	if !worthReading {
		return now, nil
	}
	err := h.Keep([]*Copy{{From: file, Into: &now, Need: Identity}}, false)
	return now, err
}

// ErrNotKept says that the history never had a version's content, or has pruned it.
var ErrNotKept = errors.New("its content is not kept")

// holds reports whether the store still has a version's content. A loss of power may have cut its file short.
func (h *History) holds(version Version) bool {
	if version.Blob.File == "" {
		return false
	}
	file := h.store.Dir().Version(version.Blob.File).Stamp
	return file.Exists() && file.Size >= version.Blob.Offset+version.Stamp.Size
}

// Fetch returns a file with a version's content, mode and time, after checking it against its
// hash. The file must not be changed, and lasts until Release.
func (h *History) Fetch(version Version) (nofollow.Version, error) {
	file, err := nofollow.Version{}, ErrNotKept
	if version.Kept != "" {
		file, err = checked(h.steps.Version(version.Kept), version)
	}
	switch {
	case err == nil || version.Blob.File == "":
	case version.Stamp.Size <= blob.Small:
		file, err = h.extract(version)
	default:
		file, err = checked(h.store.Dir().Version(version.Blob.File), version)
	}
	if file.Stamp.Type == nofollow.File {
		file.Stamp.Mode, file.Stamp.ModTime, file.Growing = version.Stamp.Mode, version.Stamp.ModTime, true
	}
	return file, err
}

// checked lets a file without a hash have grown, since a process may have gone on writing to it.
func checked(file nofollow.Version, version Version) (nofollow.Version, error) {
	if file.Stamp.Type != version.Stamp.Type || file.Stamp.Size < version.Stamp.Size {
		return file, blob.ErrDamaged
	}
	if version.Blob.Sum == "" {
		return file, nil
	}
	sum, err := blob.SumOf(file)
	if err == nil && sum != version.Blob.Sum {
		err = blob.ErrDamaged
	}
	return file, err
}

func (h *History) extract(version Version) (nofollow.Version, error) {
	content, err := h.store.Read(version.Blob, version.Stamp.Size)
	if err != nil {
		return nofollow.Version{}, err
	}
	if version.Stamp.Type == nofollow.Link {
		name := rand.Text()
		err := errors.Join(h.scratch.MakeLink(name, string(content)), h.scratch.SetModTime(name, version.Stamp.ModTime))
		return h.scratch.Version(name), err
	}
	file, err := h.scratch.Store(content, version.Stamp)
	if err == nil && len(version.Attributes) > 0 {
		_ = h.scratch.SetAttributes(file.Name, version.Attributes, version.Stamp.Mode) // Whoever puts it among the user's files sees to its ACL.
	}
	return file, err
}

// Release removes the files that Fetch has made.
func (h *History) Release() {
	names, _ := h.scratch.Names()
	for _, name := range names {
		_ = h.scratch.Unlink(name)
	}
}

// Bytes returns a version's content, unless that is longer than limit.
func (h *History) Bytes(version Version, limit int64) ([]byte, error) {
	if version.Blob.File != "" && version.Stamp.Size <= limit {
		if content, err := h.store.Read(version.Blob, version.Stamp.Size); err == nil || version.Kept == "" {
			return content, err
		}
	}
	file, err := h.Fetch(version)
	if err != nil {
		return nil, err
	}
	return file.Bytes(limit)
}
