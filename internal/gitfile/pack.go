package gitfile

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sort"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// A pack's index is a header with counts by first byte, then tables of the ids, their
// checksums and their offsets, then the offsets that need more than 31 bits.
const (
	packIndexMagic  = "\xfftOc\x00\x00\x00\x02"
	packIndexHeader = len(packIndexMagic) + 256*4
	largeOffset     = 1 << 31
)

// The kinds of a packed object that is stored as an edit of another.
const (
	deltaByOffset = 6
	deltaByID     = 7
)

var packedKinds = [8]string{1: "commit", 2: "tree", 3: "blob", 4: "tag"}

type pack struct {
	index, data   *os.File
	header        [packIndexHeader]byte
	count, idSize int64
}

func openPack(folder *nofollow.Dir, name string) (*pack, error) {
	index, stamp, err := folder.OpenFile(name + ".idx")
	if err != nil {
		return nil, err
	}
	p := &pack{index: index}
	if p.data, _, err = folder.OpenFile(name + ".pack"); err != nil {
		p.close()
		return nil, err
	}
	if _, err := index.ReadAt(p.header[:], 0); err == nil && bytes.HasPrefix(p.header[:], []byte(packIndexMagic)) {
		p.count = p.upTo(255)
		// The file does not name its hash, but only one of them fits its size.
		for _, p.idSize = range []int64{sha256.Size, sha1.Size} {
			if stamp.Size >= p.largeOffsets()+2*p.idSize {
				return p, nil
			}
		}
	}
	p.close()
	return nil, fmt.Errorf("%s.idx is damaged, or of an unknown version", name)
}

func (p *pack) close() {
	p.index.Close()
	p.data.Close()
}

// upTo counts the ids whose first byte is at most this one.
func (p *pack) upTo(first int) int64 {
	if first < 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint32(p.header[len(packIndexMagic)+4*first:]))
}

func (p *pack) largeOffsets() int64 { return int64(packIndexHeader) + p.count*(p.idSize+8) }

// at reads from the index. What is missing reads as zeros, which are no id and no offset.
func (p *pack) at(offset, size int64) []byte {
	data := make([]byte, size)
	_, _ = p.index.ReadAt(data, offset)
	return data
}

func (p *pack) ids() (ids []ObjectID, err error) {
	const most = 1 << 24 // A file with a hole can claim billions.
	if p.count > most {
		return nil, errTooMuch
	}
	table := make([]byte, p.count*p.idSize)
	_, err = p.index.ReadAt(table, int64(packIndexHeader))
	for id := range slices.Chunk(table, int(p.idSize)) {
		ids = append(ids, ObjectID(id))
	}
	return ids, err
}

func (p *pack) find(id ObjectID) (offset int64, found bool) {
	first := p.upTo(int(id[0]) - 1)
	i, found := sort.Find(int(p.upTo(int(id[0]))-first), func(i int) int {
		return bytes.Compare([]byte(id), p.at(int64(packIndexHeader)+(first+int64(i))*p.idSize, p.idSize))
	})
	if !found {
		return 0, false
	}
	offset = int64(binary.BigEndian.Uint32(p.at(p.largeOffsets()-4*(p.count-first-int64(i)), 4)))
	if offset >= largeOffset {
		offset = int64(binary.BigEndian.Uint64(p.at(p.largeOffsets()+8*(offset-largeOffset), 8)))
	}
	return offset, true
}

// packed is the header of an object in a pack, and where its compressed content starts.
type packed struct {
	kind          byte
	size          uint64
	base, content int64
}

func (p *pack) headerAt(offset int64) (packed, error) {
	var room [64]byte
	n, _ := p.data.ReadAt(room[:], offset)
	r := bytes.NewReader(room[:n])
	first, err := r.ReadByte()
	object := packed{kind: first >> 4 & 7}
	if first&0x80 != 0 {
		object.size, err = binary.ReadUvarint(r)
	}
	object.size = object.size<<4 | uint64(first&0x0f)
	switch {
	case err != nil:
	case object.kind == deltaByOffset:
		distance := int64(-1)
		for next := byte(0x80); next&0x80 != 0; {
			next, err = r.ReadByte()
			distance = (distance+1)<<7 | int64(next&0x7f)
		}
		object.base = offset - distance
	case object.kind == deltaByID:
		id := make([]byte, p.idSize)
		_, err = io.ReadFull(r, id)
		object.base, _ = p.find(ObjectID(id))
	}
	if err != nil || offset <= 0 {
		return packed{}, errDamagedObject
	}
	object.content = offset + int64(n-r.Len())
	return object, nil
}

// read is Objects.read for the object at an offset.
func (p *pack) read(offset int64, wanted string, spent *effort) (content []byte, err error) {
	const deepest = 4095 // as git allows
	var chain []packed
	for {
		object, err := p.headerAt(offset)
		if err != nil || len(chain) > deepest {
			return nil, errDamagedObject
		}
		chain, offset = append(chain, object), object.base
		if kind := packedKinds[object.kind]; kind == wanted {
			break
		} else if kind != "" {
			return nil, nil
		}
	}
	for i, object := range slices.Backward(chain) {
		inflated, err := zlib.NewReader(bufio.NewReader(io.NewSectionReader(p.data, object.content, math.MaxInt64)))
		if err != nil {
			return nil, errDamagedObject
		}
		part, err := readExactly(inflated, object.size, spent)
		if err == nil && i < len(chain)-1 {
			part, err = applyDelta(content, part, spent)
		}
		if err != nil {
			return nil, err
		}
		content = part
	}
	return content, nil
}

// applyDelta carries out instructions that each copy from base or insert their own bytes.
func applyDelta(base, delta []byte, spent *effort) ([]byte, error) {
	r := bytes.NewBuffer(delta)
	baseSize, _ := binary.ReadUvarint(r)
	size, _ := binary.ReadUvarint(r)
	if err := spent.spend(size); err != nil {
		return nil, err
	}
	out := make([]byte, 0, size)
	for r.Len() > 0 && uint64(len(out)) < size {
		op, _ := r.ReadByte()
		if op&0x80 == 0 {
			out = append(out, r.Next(int(op))...)
			continue
		}
		// Its bits say which bytes of the offset and the length follow.
		var fields [8]byte
		for i := range 7 {
			if op>>i&1 != 0 {
				fields[i], _ = r.ReadByte()
			}
		}
		from, length := uint64(binary.LittleEndian.Uint32(fields[:])), uint64(binary.LittleEndian.Uint32(fields[4:]))
		if length == 0 {
			length = 1 << 16
		}
		if from+length > uint64(len(base)) {
			return nil, errDamagedObject
		}
		out = append(out, base[from:from+length]...)
	}
	if baseSize != uint64(len(base)) || size != uint64(len(out)) {
		return nil, errDamagedObject
	}
	return out, nil
}
