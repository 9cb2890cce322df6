package sqlitefile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
)

const (
	// walMagic has its last bit set where checksums read big-endian words.
	walMagic                       = 0x377f0682
	walHeaderSize, frameHeaderSize = 32, 24
)

// commits is what a WAL adds to its database. The zero value adds nothing.
type commits struct {
	// size is the database's, after the last commit.
	size, pageSize int64
	// pages leads from a page's offset in the database to that of its newest version in the WAL.
	pages map[int64]int64
}

type checksum [2]uint32

func (c checksum) add(data []byte, order binary.ByteOrder) checksum {
	for ; len(data) >= 8; data = data[8:] {
		c[0] += order.Uint32(data) + c[1]
		c[1] += order.Uint32(data[4:]) + c[0]
	}
	return c
}

func (c checksum) matches(stored []byte) bool {
	return c == checksum{binary.BigEndian.Uint32(stored), binary.BigEndian.Uint32(stored[4:])}
}

// readCommits reads up to the first frame that is torn, or left from before the WAL began again.
func readCommits(wal io.ReaderAt) (commits, error) {
	header := head(wal, walHeaderSize)
	var order binary.ByteOrder = binary.LittleEndian
	if header[3]&1 == 1 {
		order = binary.BigEndian
	}
	pageSize, salts := int64(binary.BigEndian.Uint32(header[8:])), header[16:24]
	sum := checksum{}.add(header[:24], order)
	if !isWAL(wal) || !sum.matches(header[24:]) || pageSize < minPageSize || pageSize > maxPageSize {
		return commits{}, nil
	}
	found, pending := commits{pageSize: pageSize, pages: map[int64]int64{}}, map[int64]int64{}
	frames := bufio.NewReaderSize(io.NewSectionReader(wal, walHeaderSize, math.MaxInt64-walHeaderSize), 256<<10)
	frame := make([]byte, frameHeaderSize+pageSize)
	for offset := int64(walHeaderSize); ; offset += int64(len(frame)) {
		if _, err := io.ReadFull(frames, frame); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		} else if err != nil {
			return commits{}, err
		}
		page, pagesAfter := int64(binary.BigEndian.Uint32(frame)), int64(binary.BigEndian.Uint32(frame[4:]))
		sum = sum.add(frame[:8], order).add(frame[frameHeaderSize:], order)
		if page == 0 || !bytes.Equal(frame[8:16], salts) || !sum.matches(frame[16:]) {
			return found, nil
		}
		pending[(page-1)*pageSize] = offset + frameHeaderSize
		if pagesAfter != 0 {
			maps.Copy(found.pages, pending)
			clear(pending)
			found.size = pagesAfter * pageSize
		}
	}
}

// Digest identifies what a database of that size holds together with its WAL, which
// may be nil. A checkpoint leaves it alone.
func Digest(database io.ReaderAt, size int64, wal io.ReaderAt) (string, error) {
	var added commits
	if wal != nil {
		var err error
		if added, err = readCommits(wal); err != nil {
			return "", err
		}
	}
	digest := sha256.New()
	if added.size == 0 {
		_, err := io.CopyN(digest, io.NewSectionReader(database, 0, size), size)
		return string(digest.Sum(nil)), err
	}
	page := make([]byte, added.pageSize)
	for offset := int64(0); offset < added.size; offset += added.pageSize {
		from, at := database, offset
		if inWAL, found := added.pages[offset]; found {
			from, at = wal, inWAL
		}
		if _, err := from.ReadAt(page, at); err != nil {
			return "", err
		}
		digest.Write(page)
	}
	return string(digest.Sum(nil)), nil
}
