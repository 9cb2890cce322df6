package merge

import (
	"math/bits"
	"slices"
)

// nowhere is the position of a line that was changed, or may have been.
const nowhere = -1

// keptLines returns the position in side of each line of base that stays there
// whichever diff git picks, and however far it slides the hunks.
func keptLines(base, side []line) (positions []int32, ok bool) {
	head, tail := commonEnds(base, side)
	common, ok := outermost(matchable(base, side, head, tail), matchable(side, base, head, tail))
	if !ok {
		return nil, false
	}
	positions = unmoved(common[0], base, side)
	for at, position := range unmoved(common[1], base, side) {
		if position != positions[at] {
			positions[at] = nowhere
		}
	}
	return positions, true
}

// unmoved returns the position in side of each line of base that common, a
// subsequence of both, can match in one way only.
func unmoved(common, base, side []line) []int32 {
	positions := slices.Repeat([]int32{nowhere}, len(base))
	inSide := pinned(common, side)
	for i, at := range pinned(common, base) {
		if at != nowhere {
			positions[at] = inSide[i]
		}
	}
	return positions
}

// pinned returns the position in lines of each line of a subsequence, if that is
// the same when all are taken as early, and as late, as they can be.
func pinned(subsequence, lines []line) []int32 {
	positions, at := earliest(subsequence, lines), size(lines)-1
	for i, l := range slices.Backward(subsequence) {
		for lines[at] != l {
			at--
		}
		if positions[i] != at {
			positions[i] = nowhere
		}
		at--
	}
	return positions
}

// earliest returns the first positions in lines that a subsequence can have.
func earliest(subsequence, lines []line) []int32 {
	positions := make([]int32, len(subsequence))
	var at int32
	for i, l := range subsequence {
		at += int32(slices.Index(lines[at:], l))
		positions[i] = at
		at++
	}
	return positions
}

// matchable returns the lines that git tries to match. It leaves out those that
// other lacks, and frequent ones, such as braces, that stand among many of those.
// The first head lines and the last tail lines are the same in other.
func matchable(lines, other []line, head, tail int) []line {
	const maxFrequent = 1024
	frequent := min(1<<((bits.Len(uint(len(lines)))+1)/2), maxFrequent) // about the square root
	counts := tally(other)
	middle := lines[head : len(lines)-tail]
	result := append(make([]line, 0, len(lines)), lines[:head]...)
	for len(middle) > 0 {
		end := slices.IndexFunc(middle, func(l line) bool { return counts[l] > 0 && counts[l] < frequent })
		switch end {
		case 0:
			result, middle = append(result, middle[0]), middle[1:]
		case -1:
			result, middle = appendFrequent(result, middle, counts), nil
		default:
			result, middle = appendFrequent(result, middle[:end], counts), middle[end:]
		}
	}
	return append(result, lines[len(lines)-tail:]...)
}

// appendFrequent appends what git tries to match of a run of lines, each of which
// is either frequent in the other version or missing from it.
func appendFrequent(result, run []line, counts map[line]int) []line {
	const window, missingPerFrequent = 100, 3
	missing := make([]int32, len(run)+1) // before each line
	for at, l := range run {
		missing[at+1] = missing[at]
		if counts[l] == 0 {
			missing[at+1]++
		}
	}
	for at, l := range run {
		from, to := max(at-window, 0), min(at+1+window, len(run))
		before, after := int(missing[at]-missing[from]), int(missing[to]-missing[at+1])
		frequent := to - from - before - after + 1 // git counts this line twice
		lost := before > 0 && after > 0 && before+after > missingPerFrequent*frequent
		if missing[at+1] == missing[at] && !lost {
			result = append(result, l)
		}
	}
	return result
}
