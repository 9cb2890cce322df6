// Package rename finds which added files are deleted ones under another name. Its work is
// bounded, and what lies beyond the bounds stays a deletion and an addition.
package rename

import (
	"bytes"
	"cmp"
	"hash/crc64"
	"path"
	"slices"
)

const (
	// maxDigested is how many bytes are read to find equal files.
	maxDigested = 256 << 20
	// These bound the search for similar ones.
	maxPairs, maxTextSize, maxTextBytes = 10_000, 256 << 10, 8 << 20
	// minSimilarity is git's.
	minSimilarity = 50
)

// File is one that is gone or new.
type File struct {
	Path string
	Size int64
	// Digest identifies its content, and Read returns that. They give "" and nil if they fail.
	Digest func() string
	Read   func() []byte
}

// Pair is a rename, by the places of its files in their lists.
type Pair struct {
	From, To int
	// Similarity is in percent, and 100 only for equal content.
	Similarity int
}

// Find pairs each file once at most. Empty files tell nothing, and are never paired.
func Find(gone, added []File) []Pair {
	f := finder{gone: gone, added: added, from: map[int]bool{}, to: map[int]bool{}}
	f.findEqual()
	f.findSimilar()
	return f.pairs
}

type finder struct {
	gone, added []File
	pairs       []Pair
	from, to    map[int]bool
}

func (f *finder) take(pair Pair) {
	if !f.from[pair.From] && !f.to[pair.To] {
		f.pairs, f.from[pair.From], f.to[pair.To] = append(f.pairs, pair), true, true
	}
}

func (f *finder) findEqual() {
	var sizes []int64
	bySize := map[int64]*[2][]int{}
	for side, files := range [][]File{f.gone, f.added} {
		for i, file := range files {
			if bySize[file.Size] == nil {
				sizes, bySize[file.Size] = append(sizes, file.Size), &[2][]int{}
			}
			bySize[file.Size][side] = append(bySize[file.Size][side], i)
		}
	}
	slices.Sort(sizes)
	budget := int64(maxDigested)
	for _, size := range sizes {
		gone, added := bySize[size][0], bySize[size][1]
		if cost := size * int64(len(gone)+len(added)); size > 0 && gone != nil && added != nil && cost <= budget {
			budget -= cost
			f.pairEqual(gone, added)
		}
	}
}

// pairEqual takes files of one size. Among equal ones, those that keep their last name come first.
func (f *finder) pairEqual(gone, added []int) {
	for _, nameOf := range []func(string) string{path.Base, func(string) string { return "" }} {
		waiting := map[[2]string][]int{}
		for _, i := range gone {
			if !f.from[i] {
				key := [2]string{f.gone[i].Digest(), nameOf(f.gone[i].Path)}
				waiting[key] = append(waiting[key], i)
			}
		}
		for _, i := range added {
			if f.to[i] || len(waiting) == 0 {
				continue
			}
			if key := [2]string{f.added[i].Digest(), nameOf(f.added[i].Path)}; key[0] != "" && len(waiting[key]) > 0 {
				f.take(Pair{waiting[key][0], i, 100})
				waiting[key] = waiting[key][1:]
			}
		}
	}
}

func (f *finder) findSimilar() {
	gone, goneBytes := unpaired(f.gone, f.from)
	added, addedBytes := unpaired(f.added, f.to)
	if pairs := len(gone) * len(added); pairs == 0 || pairs > maxPairs || goneBytes+addedBytes > maxTextBytes {
		return
	}
	before := make([][]line, len(gone))
	for n, i := range gone {
		before[n] = linesOf(f.gone[i].Read())
	}
	var found []Pair
	for _, to := range added {
		after := linesOf(f.added[to].Read())
		for n, from := range gone {
			if percent := int(100 * shared(before[n], after) / max(f.gone[from].Size, f.added[to].Size)); percent >= minSimilarity {
				found = append(found, Pair{from, to, min(percent, 99)})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Pair) int { return b.Similarity - a.Similarity })
	for _, pair := range found {
		f.take(pair)
	}
}

func unpaired(files []File, paired map[int]bool) (places []int, size int64) {
	for i, file := range files {
		if !paired[i] && file.Size > 0 && file.Size <= maxTextSize {
			places, size = append(places, i), size+file.Size
		}
	}
	return places, size
}

type line struct {
	sum  uint64
	size int64
}

// linesOf sorts the lines of a text by their sums. Other content has none.
func linesOf(content []byte) (lines []line) {
	if bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	table := crc64.MakeTable(crc64.ISO)
	for text := range bytes.Lines(content) {
		lines = append(lines, line{crc64.Checksum(text, table), int64(len(text))})
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(a.sum, b.sum) })
	return lines
}

// shared returns the size of the lines that both have.
func shared(a, b []line) (size int64) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].sum < b[0].sum:
			a = a[1:]
		case a[0].sum > b[0].sum:
			b = b[1:]
		default:
			size, a, b = size+a[0].size, a[1:], b[1:]
		}
	}
	return size
}
