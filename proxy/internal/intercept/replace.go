package intercept

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

const (
	chunkSize = httpkit.ChunkSize
	gramSize  = 4
	gramBits  = 16
	maxStride = 24
)

// pair is one replacement, on behalf of the named secret.
type pair struct{ from, to, name string }

// replacer finds the leftmost, and there the longest, of many strings.
//
// Every string is at least stride+gramSize-1 bytes long. So whichever of stride
// neighbouring places it starts at, it covers the gram at the last of them, and
// one look at that gram rules them all out.
type replacer struct {
	byFirst [256][]pair // longest first
	stride  int         // below 1 if a string is too short to skip by
	grams   [1 << gramBits / 64]uint64
}

func newReplacer(pairs []pair) *replacer {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.from == "" })
	slices.SortStableFunc(pairs, func(a, b pair) int { return len(b.from) - len(a.from) })
	r := &replacer{stride: maxStride}
	for _, p := range pairs {
		r.byFirst[p.from[0]] = append(r.byFirst[p.from[0]], p)
		r.stride = min(r.stride, len(p.from)-gramSize+1)
	}
	for _, p := range pairs {
		for at := range r.stride {
			h := gramHash([]byte(p.from[at : at+gramSize]))
			r.grams[h/64] |= 1 << (h % 64)
		}
	}
	return r
}

func gramHash(b []byte) uint32 {
	return binary.LittleEndian.Uint32(b) * 0x9e3779b1 >> (32 - gramBits)
}

// skip returns the first place from at on where a string might start.
func (r *replacer) skip(text []byte, at int) int {
	stride := r.stride
	for ; stride > 0 && at+stride-1+gramSize <= len(text); at += stride {
		if h := gramHash(text[at+stride-1:]); r.grams[h/64]&(1<<(h%64)) != 0 {
			break
		}
	}
	return at
}

// find returns the first match. Without one, at is the length of the text that
// is settled; unless last is set, what follows it may yet grow into a match.
func (r *replacer) find(text []byte, last bool) (at int, match *pair) {
	for at < len(text) {
		at = r.skip(text, at)
		for end := min(at+max(r.stride, 1), len(text)); at < end; at++ {
			rest, candidates := text[at:], r.byFirst[text[at]]
			for i := range candidates {
				from := candidates[i].from
				if len(rest) >= len(from) {
					if string(rest[:len(from)]) == from {
						return at, &candidates[i]
					}
				} else if !last && string(rest) == from[:len(rest)] {
					return at, nil
				}
			}
		}
	}
	return len(text), nil
}

// replace swaps within a whole text. found may be nil.
func (r *replacer) replace(text string, found func(name string)) string {
	s := stream{replacer: r, found: found}
	return string(s.push(nil, []byte(text), true))
}

// stream replaces in a text that arrives in chunks.
type stream struct {
	replacer *replacer
	found    func(name string) // may be nil
	held     []byte            // a proper prefix of some string
}

// push appends to out all that chunk settles. After the last chunk nothing is
// held, and a new text may begin.
func (s *stream) push(out, chunk []byte, last bool) []byte {
	if len(s.held) > 0 {
		s.held = append(s.held, chunk...)
		chunk = s.held
	}
	for {
		at, match := s.replacer.find(chunk, last)
		out = append(out, chunk[:at]...)
		if match == nil {
			s.held = append(s.held[:0], chunk[at:]...)
			return out
		}
		if s.found != nil {
			s.found(match.name)
		}
		out = append(out, match.to...)
		chunk = chunk[at+len(match.from):]
	}
}

// reader returns source with the replacements made. If source fails, the held
// tail is dropped: it may be most of a real value.
func (r *replacer) reader(source io.Reader, found func(name string)) io.Reader {
	s := stream{replacer: r, found: found}
	return &pump{fill: func(out, scratch []byte) ([]byte, error) {
		n, err := source.Read(scratch)
		return s.push(out, scratch[:n], err == io.EOF), err
	}}
}

// pump is a Reader of what fill appends to out. It lends fill the caller's buffer.
type pump struct {
	fill          func(out, scratch []byte) ([]byte, error)
	buffer, ready []byte
	err           error
}

func (p *pump) Read(into []byte) (n int, err error) {
	defer parallel.Contain(&err)
	for len(p.ready) == 0 && p.err == nil && len(into) > 0 {
		p.buffer, p.err = p.fill(p.buffer[:0], into)
		p.ready = p.buffer
	}
	n = copy(into, p.ready)
	p.ready = p.ready[n:]
	if len(p.ready) > 0 {
		return n, nil
	}
	return n, p.err
}
