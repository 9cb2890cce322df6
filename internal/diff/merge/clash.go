package merge

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// A Style says what is written where the changes clash.
type Style uint8

const (
	// Markers has both sides between git's markers, but for the lines that they share.
	Markers Style = iota
	// MarkersWithBase has both sides whole, and the base between them, as git's diff3 style does.
	MarkersWithBase
	// Theirs has that side alone.
	Theirs
)

// Labels name the versions in markers.
type Labels struct{ Base, Ours, Theirs string }

// Clashing is Text for versions that may clash. It fails only for one that is binary or over MaxSize.
func Clashing(base, ours, theirs []byte, style Style, labels Labels) (merged []byte, ok bool) {
	if !areText(base, ours, theirs) {
		return nil, false
	}
	var table lineTable
	whole := region{table.add(base), table.add(ours), table.add(theirs)}
	pieces := piecesOf(whole)
	if style == Markers {
		pieces = table.joinNear(narrowed(pieces))
	}
	merged, end := []byte{}, table.lineEnd(whole)
	for _, p := range pieces {
		if !p.clash || style == Theirs {
			merged = table.appendText(merged, p.theirs)
			continue
		}
		merged = table.appendSide(merged, "<<<<<<< "+labels.Ours, p.ours, end)
		if style == MarkersWithBase {
			merged = table.appendSide(merged, "||||||| "+labels.Base, p.base, end)
		}
		merged = table.appendSide(merged, "=======", p.theirs, end)
		merged = table.appendSide(merged, ">>>>>>> "+labels.Theirs, nil, end)
	}
	return merged, true
}

// A piece is a clash, or else lines of the result, which are then both ours and theirs.
type piece struct {
	region
	clash bool
}

func settled(base, lines []line) piece { return piece{region: region{base, lines, lines}} }

func piecesOf(whole region) (pieces []piece) {
	for _, r := range whole.splitBy(keptLines) {
		if lines, ok := r.resolve(); ok {
			pieces = append(pieces, settled(r.base, lines))
			continue
		}
		// The region is wide enough for every diff. The likeliest one may find the clash in a part of it.
		var parts []piece
		for _, part := range r.splitBy(likelyLines) {
			if lines, ok := part.resolve(); ok {
				parts = append(parts, settled(part.base, lines))
			} else {
				parts = append(parts, piece{part, !slices.Equal(part.ours, part.theirs)})
			}
		}
		if !slices.ContainsFunc(parts, func(p piece) bool { return p.clash }) && !slices.Equal(r.ours, r.theirs) {
			parts = []piece{{r, true}} // Another diff may give another result, so a person has to look.
		}
		pieces = append(pieces, parts...)
	}
	return pieces
}

// splitBy leaves a region whole if it is too tangled to compare.
func (r region) splitBy(kept matcher) []region {
	if regions, ok := split(r, kept); ok {
		return regions
	}
	return []region{r}
}

// likelyLines is a matcher for one diff, whose hunks come as late as they can, like git's.
func likelyLines(base, side []line) (positions []int32, ok bool) {
	head, tail := commonEnds(base, side)
	common := slices.Concat(base[:head], base[len(base)-tail:])
	if found, ok := outermost(matchable(base, side, head, tail), matchable(side, base, head, tail)); ok {
		common = found[0]
	}
	positions = slices.Repeat([]int32{nowhere}, len(base))
	inSide := earliest(common, side)
	for i, at := range earliest(common, base) {
		positions[at] = inSide[i]
	}
	return positions, true
}

// narrowed takes the lines that both sides share out of each clash.
func narrowed(pieces []piece) (result []piece) {
	for _, p := range pieces {
		if !p.clash {
			result = append(result, p)
			continue
		}
		for _, r := range (region{p.ours, p.ours, p.theirs}).splitBy(likelyLines) {
			result = append(result, piece{r, !slices.Equal(r.ours, r.theirs)})
		}
	}
	return result
}

// joinNear makes one clash of two that only a few lines part, or lines without a word, as git does.
func (t *lineTable) joinNear(pieces []piece) (result []piece) {
	const near = 3
	hasWord := func(l line) bool {
		return strings.ContainsFunc(t.texts[l], func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) })
	}
	open := -1 // The last clash, if no change has come since.
	var between []line
	for _, p := range pieces {
		switch {
		case p.clash && open >= 0 && (len(between) <= near || !slices.ContainsFunc(between, hasWord)):
			last := &result[open]
			last.ours, last.theirs = append(append(last.ours, between...), p.ours...), append(append(last.theirs, between...), p.theirs...)
			result, between = result[:open+1], nil
			continue
		case p.clash:
			p.ours, p.theirs = slices.Clone(p.ours), slices.Clone(p.theirs)
			open, between = len(result), nil
		case slices.Equal(p.base, p.ours):
			between = append(between, p.ours...)
		default:
			open = -1
		}
		result = append(result, p)
	}
	return result
}

// lineEnd is that of the markers: CRLF if each version that has a line begins with such a one.
func (t *lineTable) lineEnd(whole region) string {
	end := "\n"
	for _, lines := range [][]line{whole.base, whole.ours, whole.theirs} {
		switch {
		case len(lines) == 0:
		case strings.HasSuffix(t.texts[lines[0]], "\r\n"):
			end = "\r\n"
		case strings.HasSuffix(t.texts[lines[0]], "\n"):
			return "\n"
		}
	}
	return end
}

// appendSide appends a marker on a line of its own, and the lines that follow it.
func (t *lineTable) appendSide(content []byte, marker string, lines []line, end string) []byte {
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		content = append(content, end...)
	}
	return t.appendText(append(content, marker+end...), lines)
}
