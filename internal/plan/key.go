package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Key is equal for plans that show the same, whatever their reasons.
func (p Plan) Key() string {
	digest := make(fingerprint, 0, 128*len(p.Mounts)+256*len(p.Overlays))
	digest.add(bit(p.OwnPaths)<<1|bit(p.NoNetwork), p.HidePrivate...)
	digest.add(uint64(len(p.Mounts)))
	for _, m := range p.Mounts {
		digest.add(uint64(m.Kind)<<1|bit(m.Private), m.Target, m.Source)
		digest.add(m.Inode)
	}
	for _, o := range p.Overlays {
		digest.add(0, o.Name, o.Upper, o.Work)
		digest.add(0, o.Lower...)
	}
	if g := p.Gateway; g != nil {
		digest.add(uint64(len(g.LoopbackPorts)), g.Policy)
		for _, port := range g.LoopbackPorts {
			digest.add(uint64(port))
		}
		for _, inode := range g.covered {
			digest.add(inode)
		}
	}
	if p.Swap != nil {
		digest.add(0, p.Swap.Policy)
	}
	p.Git.addTo(&digest)
	return hexDigest(digest, 16)
}

// fingerprint gathers values to hash, so that no two series of them read alike.
type fingerprint []byte

func (f *fingerprint) add(number uint64, texts ...string) {
	*f = binary.AppendUvarint(binary.AppendUvarint(*f, number), uint64(len(texts)))
	for _, text := range texts {
		*f = append(binary.AppendUvarint(*f, uint64(len(text))), text...)
	}
}

// hexDigest returns the first size bytes of a hash.
func hexDigest(content []byte, size int) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:size])
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
