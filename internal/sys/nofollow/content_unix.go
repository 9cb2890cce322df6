//go:build unix

package nofollow

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrChanged says that a file is no longer the version that was asked for.
var ErrChanged = errors.New("changed meanwhile")

// Version is a file or link as it was stamped.
type Version struct {
	Dir   *Dir
	Name  string
	Stamp Stamp
	// Growing lets the file have been written since: its first Stamp.Size bytes count.
	Growing bool
}

func (v Version) changed() error { return fmt.Errorf("%s: %w", v.Name, ErrChanged) }

func (v Version) isStill(now Stamp) bool {
	switch {
	case v.Growing:
		return now.Inode == v.Stamp.Inode && now.Size >= v.Stamp.Size
	case v.Stamp.Mode&0o400 == 0:
		return now.Like(v.Stamp) // Lifting the mode to read it moved its change time.
	default:
		return now.Same(v.Stamp)
	}
}

// read hands the open file to use, and fails if it is not this version before and after.
func (v Version) read(use func(*os.File) error) error {
	file, before, err := v.Dir.OpenFile(v.Name)
	if IsGone(err) {
		return v.changed()
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if !v.isStill(before) {
		return v.changed()
	}
	err = use(file)
	if after, statErr := stampFile(file); statErr != nil || !v.isStill(after) {
		return v.changed()
	}
	return err
}

func (v Version) linkText() (string, error) {
	text, err := v.Dir.Readlink(v.Name)
	if now, statErr := v.Dir.Stat(v.Name); statErr == nil && !now.Same(v.Stamp) {
		return "", v.changed()
	}
	return text, err
}

// Open reads the file as it is now, up to its stamped size, or the link's text.
func (v Version) Open() (io.ReadCloser, error) {
	if v.Stamp.Type == Link {
		text, err := v.Dir.Readlink(v.Name)
		return io.NopCloser(strings.NewReader(text)), err
	}
	file, _, err := v.Dir.OpenFile(v.Name)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, v.Stamp.Size), file}, nil
}

// Bytes returns the content, or the link's text, unless it is longer than limit.
func (v Version) Bytes(limit int64) ([]byte, error) {
	if v.Stamp.Type == Link {
		text, err := v.linkText()
		return []byte(text), err
	}
	if v.Stamp.Size > limit {
		return nil, fmt.Errorf("%s is larger than %d bytes", v.Name, limit)
	}
	content := make([]byte, v.Stamp.Size)
	return content, v.read(func(file *os.File) error {
		_, err := io.ReadFull(file, content)
		return err
	})
}

// Map lends use a file's bytes without copying them, which for a large file is
// several times quicker than Bytes. use must keep none of them.
func (d *Dir) Map(name string, use func([]byte)) (err error) {
	file, stamp, err := d.OpenFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := unix.Mmap(int(file.Fd()), 0, int(stamp.Size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return &fs.PathError{Op: "map", Path: file.Name(), Err: err}
	}
	// Reading faults if the file is cut short meanwhile.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		err = unix.Munmap(content)
		if cause := recover(); cause != nil {
			if _, isFault := cause.(interface{ Addr() uintptr }); !isFault {
				panic(cause)
			}
			err = Version{Name: name}.changed()
		}
	}()
	use(content)
	return nil
}

// Equal reports whether two versions have the same type and bytes.
func (v Version) Equal(other Version) (equal bool, err error) {
	if v.Stamp.Type != other.Stamp.Type || v.Stamp.Size != other.Stamp.Size {
		return false, nil
	}
	if v.Stamp.Type == Link {
		text, err := v.linkText()
		otherText, otherErr := other.linkText()
		return text == otherText, errors.Join(err, otherErr)
	}
	err = v.read(func(a *os.File) error {
		return other.read(func(b *os.File) (err error) {
			equal, err = sameBytes(a, b, v.Stamp.Size)
			return err
		})
	})
	return equal && err == nil, err
}

func sameBytes(a, b io.Reader, size int64) (bool, error) {
	const chunk = 256 << 10
	left, right := make([]byte, min(size, chunk)), make([]byte, min(size, chunk))
	for ; size > 0; size -= chunk {
		left, right = left[:min(size, chunk)], right[:min(size, chunk)]
		_, errA := io.ReadFull(a, left)
		_, errB := io.ReadFull(b, right)
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(left, right) {
			return false, err
		}
	}
	return true, nil
}

// CopyTo makes a new file or link with the version's bytes, holes, attributes and
// modification time. When it fails, name is as it was.
func (v Version) CopyTo(to *Dir, name string, mode uint32) error {
	made, err := v.create(to, name, mode)
	if err == nil {
		err = to.SetModTime(name, v.Stamp.ModTime)
	}
	if err != nil && made {
		_ = to.Unlink(name)
	}
	return err
}

func (v Version) create(to *Dir, name string, mode uint32) (made bool, err error) {
	if v.Stamp.Type == Link {
		text, err := v.linkText()
		if err == nil {
			err = to.MakeLink(name, text)
		}
		return err == nil, err
	}
	err = v.read(func(source *os.File) error {
		// A clone would take along what a growing file has gained since.
		made = !v.Growing && cloneFile(source, to, name) == nil
		if made {
			return to.Chmod(name, mode)
		}
		target, err := to.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
		made = err == nil
		if !made {
			return err
		}
		err = copyBytes(target, source, v.Stamp.Size)
		_ = setAttributes(target, attributesOf(source)) // Whoever puts a copy among the user's files sees to its ACL.
		return errors.Join(err, unix.Fchmod(int(target.Fd()), mode), target.Close())
	})
	return made, err
}

// LinkTo is CopyTo by a hard link where one is possible.
func (v Version) LinkTo(to *Dir, name string) error {
	if v.Dir.HardLink(v.Name, to, name) == nil {
		return nil
	}
	return v.CopyTo(to, name, v.Stamp.Mode)
}

func copyBytes(target, source *os.File, size int64) error {
	const smallFile = 64 << 10
	if size <= smallFile {
		_, err := io.CopyN(target, source, size)
		return err
	}
	if reflink(target, source) != nil {
		if err := copyAroundHoles(target, source, size); err != nil {
			return err
		}
	}
	return target.Truncate(size)
}

func copyAroundHoles(target, source *os.File, size int64) error {
	return aroundHoles(source, size, func(start, end int64) error {
		_, errSource := source.Seek(start, io.SeekStart)
		_, errTarget := target.Seek(start, io.SeekStart)
		if err := errors.Join(errSource, errTarget); err != nil {
			return err
		}
		_, err := io.CopyN(target, source, end-start)
		return err
	})
}

func aroundHoles(file *os.File, size int64, visit func(start, end int64) error) error {
	for offset := int64(0); offset < size; {
		start, err := file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || start >= size {
			return nil
		}
		end := size
		if err != nil {
			start = offset // Not every filesystem tells of holes.
		} else if end, err = file.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		offset = min(end, size)
		if err := visit(start, offset); err != nil {
			return err
		}
	}
	return nil
}

// EachBlock lends use a file's blocks of one length, in order, but for those that lie wholly in a hole.
func (v Version) EachBlock(length int64, use func(offset int64, block []byte)) error {
	buffer, next := make([]byte, length), int64(0)
	return v.read(func(file *os.File) error {
		return aroundHoles(file, v.Stamp.Size, func(start, end int64) error {
			for next = max(next, start-start%length); next < end; next += length {
				block := buffer[:min(length, v.Stamp.Size-next)]
				if _, err := file.ReadAt(block, next); err != nil {
					return err
				}
				use(next, block)
			}
			return nil
		})
	})
}

// Version returns what lies at a path now. What cannot be looked at is absent.
func (d *Dir) Version(name string) Version {
	stamp, _ := d.Stat(name)
	return Version{Dir: d, Name: name, Stamp: stamp}
}

// ReadSmall returns the content of a file of up to 16 MiB, or nil.
func (d *Dir) ReadSmall(name string) []byte { return d.ReadUpTo(name, 16<<20) }

// ReadUpTo returns a file's content, or nil.
func (d *Dir) ReadUpTo(name string, limit int64) []byte {
	version := d.Version(name)
	if version.Stamp.Type != File {
		return nil
	}
	version.Growing = true
	data, err := version.Bytes(limit)
	if err != nil {
		return nil
	}
	return data
}

// Store writes content to a new file with the size, mode and time of like. No command may reach d.
func (d *Dir) Store(content []byte, like Stamp) (Version, error) {
	version := Version{Dir: d, Name: "stored-" + rand.Text(), Stamp: like}
	file := filepath.Join(d.Path(), version.Name)
	err := os.WriteFile(file, content, 0o600)
	if err == nil {
		err = errors.Join(os.Truncate(file, like.Size), d.Chmod(version.Name, like.Mode), d.SetModTime(version.Name, like.ModTime))
	}
	if err == nil {
		version.Stamp, err = d.Stat(version.Name)
	}
	if err != nil {
		_ = d.Unlink(version.Name)
	}
	return version, err
}

// CopyInto writes the content, or the link's text, and returns a file's attributes.
func (v Version) CopyInto(w io.Writer) (attributes Attributes, err error) {
	if v.Stamp.Type == Link {
		text, err := v.linkText()
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return nil, err
	}
	err = v.read(func(file *os.File) error {
		attributes = attributesOf(file)
		_, err := io.CopyN(w, file, v.Stamp.Size)
		return err
	})
	return attributes, err
}

// Space returns the size of the folder's filesystem, and how much of it this user can still fill.
func (d *Dir) Space() (total, free int64, err error) {
	var stat unix.Statfs_t
	err = unix.Fstatfs(d.fd, &stat)
	block := uint64(stat.Bsize)
	return int64(stat.Blocks * block), int64(stat.Bavail * block), err
}
