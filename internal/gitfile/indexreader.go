package gitfile

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	indexHeaderSize     = 12
	entryStatSize       = 40
	extensionHeaderSize = 8
	// Version 4 spells a path as an edit of the one before, so without a limit
	// a small file could stand for a quadratic amount of text.
	maxIndexPath = 8192
)

// An entry's flags, with the extended ones in the upper half.
const (
	flagPathLength   = 0x0fff
	flagStage        = 0x3000
	flagExtended     = 0x4000
	flagAssumeValid  = 0x8000
	flagIntentToAdd  = 0x2000 << 16
	flagSkipWorktree = 0x4000 << 16

	stagedFlags = flagStage | flagAssumeValid | flagIntentToAdd | flagSkipWorktree
)

var errDamagedIndex = errors.New("the git index is damaged")

// readIndex calls read with each size of object id until the file fits. The file
// does not name its hash, and its checksum may be all zeros, so only its shape
// tells; the wrong size nearly always fails at the first entry.
func readIndex[T any](index []byte, read func(*indexReader) (T, error)) (T, error) {
	var none T
	if len(index) < indexHeaderSize || string(index[:4]) != "DIRC" {
		return none, errors.New("not a git index")
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	if version < 2 || version > 4 {
		return none, fmt.Errorf("git index version %d is not supported", version)
	}
	for _, idSize := range []int{sha1.Size, sha256.Size} {
		if end := len(index) - idSize; end >= indexHeaderSize {
			result, err := read(&indexReader{rest: index[indexHeaderSize:end], unread: count, version: version, idSize: idSize})
			if err == nil {
				return result, nil
			}
		}
	}
	return none, errDamagedIndex
}

// indexReader steps through the entries of an index without allocating.
type indexReader struct {
	rest    []byte
	unread  uint32
	version uint32
	idSize  int

	// The current entry.
	stat, id, path []byte
	flags          uint32
}

func (r *indexReader) mode() uint32 { return binary.BigEndian.Uint32(r.stat[24:]) }
func (r *indexReader) size() uint32 { return binary.BigEndian.Uint32(r.stat[36:]) }

func (r *indexReader) modTime() int64 {
	return int64(binary.BigEndian.Uint32(r.stat[8:]))*1e9 + int64(binary.BigEndian.Uint32(r.stat[12:]))
}

// next moves to the next entry. It stops early at a damaged one, which extensions reports.
func (r *indexReader) next() bool {
	at := entryStatSize + r.idSize
	if r.unread == 0 || len(r.rest) < at+4 {
		return false
	}
	r.stat, r.id = r.rest[:entryStatSize], r.rest[entryStatSize:at]
	r.flags = uint32(binary.BigEndian.Uint16(r.rest[at:]))
	at += 2
	if r.flags&flagExtended != 0 {
		r.flags |= uint32(binary.BigEndian.Uint16(r.rest[at:])) << 16
		at += 2
	}
	var end int
	if r.version == 4 {
		end = r.editedPath(at)
	} else {
		end = r.paddedPath(at)
	}
	if end < 0 || len(r.path) > maxIndexPath || min(len(r.path), flagPathLength) != int(r.flags&flagPathLength) {
		return false
	}
	r.rest = r.rest[end:]
	r.unread--
	return true
}

// paddedPath reads a whole path and returns where the entry ends, or -1.
func (r *indexReader) paddedPath(at int) int {
	length := bytes.IndexByte(r.rest[at:], 0)
	end := (at + length + 8) &^ 7
	if length < 0 || end > len(r.rest) {
		return -1
	}
	r.path = r.rest[at : at+length]
	return end
}

// editedPath reads how much to drop from the last path and what to add, and
// returns where the entry ends, or -1.
func (r *indexReader) editedPath(at int) int {
	drop := -1
	for more := true; more; at++ {
		if at == len(r.rest) {
			return -1
		}
		drop, more = (drop+1)<<7|int(r.rest[at]&0x7f), r.rest[at]&0x80 != 0
		if drop > len(r.path) {
			return -1
		}
	}
	length := bytes.IndexByte(r.rest[at:], 0)
	if length < 0 || length > maxIndexPath {
		return -1
	}
	r.path = append(r.path[:len(r.path)-drop], r.rest[at:at+length]...)
	return at + length + 1
}

// extensions visits what follows the entries, each with its header, and checks
// that all of the file was understood.
func (r *indexReader) extensions(visit func(extension []byte)) error {
	for r.unread == 0 && len(r.rest) >= extensionHeaderSize {
		size := extensionHeaderSize + int64(binary.BigEndian.Uint32(r.rest[4:]))
		if size > int64(len(r.rest)) {
			break
		}
		visit(r.rest[:size])
		r.rest = r.rest[size:]
	}
	if r.unread > 0 || len(r.rest) > 0 {
		return errDamagedIndex
	}
	return nil
}
