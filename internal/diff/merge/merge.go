// Package merge joins two edits of one text file, line by line.
//
// Whatever it calls clean equals the result of `git merge-file`. Two files often
// have several equally short diffs, and git's choice among them decides its result.
// So a change here covers every place where any such diff could put it, and two
// changes merge only when a line that is certainly unchanged stands between them.
package merge

import (
	"bytes"
	"slices"
)

// MaxSize is the size in bytes of the largest file that is merged.
const MaxSize = 4 << 20

// Git looks this far for a NUL.
const sniffSize = 8000

// IsText reports whether git would take content for text.
func IsText(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), sniffSize)], 0) < 0
}

func areText(versions ...[]byte) bool {
	return !slices.ContainsFunc(versions, func(content []byte) bool { return len(content) > MaxSize || !IsText(content) })
}

// Text returns base with the changes of both ours and theirs, in a new slice. The
// merge is not clean, and has no result, when the changes touch and differ, when a
// version is binary or over MaxSize, or when one is too tangled to compare quickly.
func Text(base, ours, theirs []byte) (merged []byte, clean bool) {
	switch {
	case !areText(base, ours, theirs):
		return nil, false
	case bytes.Equal(base, ours):
		return bytes.Clone(theirs), true
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return bytes.Clone(ours), true
	}
	var table lineTable
	regions, ok := split(region{table.add(base), table.add(ours), table.add(theirs)}, keptLines)
	if !ok {
		return nil, false
	}
	merged = make([]byte, 0, max(len(ours), len(theirs)))
	for _, r := range regions {
		lines, ok := r.resolve()
		if !ok {
			return nil, false
		}
		merged = table.appendText(merged, lines)
	}
	return merged, true
}

// A region is one stretch of the file in all three versions. It is either the same
// in all, or one hunk that is decided as a whole.
type region struct{ base, ours, theirs []line }

// A matcher returns the position in side of each line of base, or nowhere.
type matcher func(base, side []line) (positions []int32, ok bool)

// split cuts the versions into regions, at the lines that both sides kept.
func split(whole region, kept matcher) (regions []region, ok bool) {
	base, ours, theirs := whole.base, whole.ours, whole.theirs
	inOurs, ok := kept(base, ours)
	if !ok {
		return nil, false
	}
	inTheirs, ok := kept(base, theirs)
	if !ok {
		return nil, false
	}
	var b, o, t int32
	cut := func(endB, endO, endT int32) {
		if endB > b || endO > o || endT > t {
			regions = append(regions, region{base[b:endB], ours[o:endO], theirs[t:endT]})
		}
		b, o, t = endB, endO, endT
	}
	for at := int32(0); at < size(base); at++ {
		if inOurs[at] == nowhere || inTheirs[at] == nowhere {
			continue
		}
		cut(at, inOurs[at], inTheirs[at])
		for at+1 < size(base) && inOurs[at+1] == inOurs[at]+1 && inTheirs[at+1] == inTheirs[at]+1 {
			at++
		}
		cut(at+1, inOurs[at]+1, inTheirs[at]+1)
	}
	cut(size(base), size(ours), size(theirs))
	return regions, true
}

// resolve returns the region's merged lines, unless it is a conflict.
func (r region) resolve() (lines []line, ok bool) {
	switch {
	case slices.Equal(r.base, r.ours):
		return r.theirs, true
	case slices.Equal(r.base, r.theirs):
		return r.ours, true
	case slices.Equal(r.ours, r.theirs) && isOneEdit(r.base, r.ours):
		return r.ours, true
	}
	return nil, false
}

// isOneEdit reports whether one run of lines replaces another that shares no line
// with it. Git may line up any other change differently on the two sides, and then
// makes it twice or reports a conflict.
func isOneEdit(base, side []line) bool {
	head, tail := commonEnds(base, side)
	removed := tally(base[head : len(base)-tail])
	return !slices.ContainsFunc(side[head:len(side)-tail], func(l line) bool { return removed[l] > 0 })
}
