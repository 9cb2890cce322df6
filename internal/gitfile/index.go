package gitfile

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// IndexEntry is a staged file, with its size and time when git last looked.
type IndexEntry struct {
	Size    uint32 // modulo 4 GiB
	ModTime int64  // in nanoseconds
	Mode    uint32
	ID      []byte
}

// IndexEntries returns the wanted entries whose content git holds, so neither
// intent-to-add nor unmerged ones. Of a split index it sees only the entries added
// since the split. The path given to wanted is valid only during the call.
func IndexEntries(index []byte, wanted func(path []byte) bool) (map[string]IndexEntry, error) {
	return readIndex(index, func(r *indexReader) (map[string]IndexEntry, error) {
		entries := map[string]IndexEntry{}
		for r.next() {
			if r.flags&(flagStage|flagIntentToAdd) == 0 && len(r.path) > 0 && wanted(r.path) {
				entries[string(r.path)] = IndexEntry{Size: r.size(), ModTime: r.modTime(), Mode: r.mode(), ID: bytes.Clone(r.id)}
			}
		}
		if err := r.extensions(func([]byte) {}); err != nil {
			return nil, err
		}
		return entries, nil
	})
}

// Holds reports whether content, of the given size, is the entry's blob.
func (e IndexEntry) Holds(content io.Reader, size int64) (bool, error) {
	var sum hash.Hash
	switch len(e.ID) {
	case sha1.Size:
		sum = sha1.New()
	case sha256.Size:
		sum = sha256.New()
	default:
		return false, errors.New("the index entry has no object id")
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	// One byte more shows a file that has grown.
	if _, err := io.Copy(sum, io.LimitReader(content, size+1)); err != nil {
		return false, err
	}
	return bytes.Equal(sum.Sum(nil), e.ID), nil
}

// ReadIndex reads an index. The shared part of a split one is named by its content, and may lie in any of sides.
func ReadIndex(version nofollow.Version, sides ...*nofollow.Dir) (*Index, error) {
	const maxIndexSize = 1 << 30
	data, err := version.Bytes(maxIndexSize)
	if err != nil {
		return nil, err
	}
	return ParseIndex(data, func(sibling string) (shared []byte) {
		for _, side := range sides {
			if shared == nil {
				shared = side.ReadUpTo(path.Join(path.Dir(version.Name), sibling), maxIndexSize)
			}
		}
		return shared
	})
}

// IndexDigest identifies what an index stages, or is "".
func IndexDigest(version nofollow.Version, sides ...*nofollow.Dir) string {
	index, err := ReadIndex(version, append(sides, version.Dir)...)
	if err != nil {
		return ""
	}
	return index.Digest()
}
