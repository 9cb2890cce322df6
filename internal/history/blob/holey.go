package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"
)

// Content that is longer than huge is hashed by its blocks that are not all zeros,
// so that a sparse file costs only what it holds. Both sizes are part of the stored format.
const huge, block = 64 << 20, 64 << 10

type holeyDigest struct {
	hash.Hash
	zeros []byte
}

func newHoleyDigest(size int64) holeyDigest {
	// Another function than for short content, which could else spell out the same input.
	d := holeyDigest{sha256.New224(), make([]byte, block)}
	d.Write(binary.BigEndian.AppendUint64(nil, uint64(size)))
	return d
}

// add takes in content that starts at a block's beginning.
func (d holeyDigest) add(offset int64, content []byte) {
	for part := range slices.Chunk(content, block) {
		if !bytes.Equal(part, d.zeros[:len(part)]) {
			d.Write(binary.BigEndian.AppendUint64(nil, uint64(offset)))
			d.Write(part)
		}
		offset += block
	}
}
