package merge

import "slices"

const (
	// Beyond this many added and removed lines git no longer looks for a shortest
	// diff, so its choice cannot be foreseen. Only matchable lines count.
	maxEdits = 512
	// Long runs of one line are walked once for each edit, which this cuts short.
	maxComparisons = 1 << 26
)

// outermost returns what stays of a and b in two shortest diffs: the one that
// removes lines as late as it can, and the one that adds them as late as it can.
// All other shortest diffs lie between them, and so match what both of them match.
// A diff library cannot stand in here: it returns one diff, and does not say which.
func outermost(a, b []line) (common [2][]line, ok bool) {
	reached, ok := explore(a, b)
	if !ok {
		return common, false
	}
	return [2][]line{reached.trace(a, b, true), reached.trace(a, b, false)}, true
}

// reach holds, by number of edits and by diagonal, the most lines of a that can be
// passed. It is the table of Myers' algorithm; the diagonal of (x, y) is x-y.
type reach [][]int

func (r reach) furthest(edits, diagonal int) int {
	if edits < 0 || diagonal < -edits || diagonal > edits {
		return nowhere
	}
	return r[edits][(diagonal+edits)/2]
}

func explore(a, b []line) (r reach, ok bool) {
	comparisons := 0
	for edits := 0; edits <= maxEdits; edits++ {
		row := make([]int, 0, edits+1)
		for diagonal := -edits; diagonal <= edits; diagonal += 2 {
			x := max(r.furthest(edits-1, diagonal-1)+1, r.furthest(edits-1, diagonal+1))
			for x < len(a) && x-diagonal < len(b) && a[x] == b[x-diagonal] {
				x++
				comparisons++
			}
			if comparisons > maxComparisons {
				return nil, false
			}
			row = append(row, x)
		}
		r = append(r, row)
		if last := len(a) - len(b); (edits+last)%2 == 0 && r.furthest(edits, last) >= len(a) {
			return r, true
		}
	}
	return nil, false
}

// trace walks a shortest diff backwards, and returns the lines that it keeps.
func (r reach) trace(a, b []line, removeLate bool) []line {
	common := make([]line, 0, min(len(a), len(b)))
	for x, y, edits := len(a), len(b), len(r)-1; x > 0 && y > 0; {
		var remove, add bool
		switch {
		case removeLate && r.furthest(edits-1, x-1-y) >= x-1:
			remove = true
		case !removeLate && r.furthest(edits-1, x-y+1) >= x:
			add = true
		case a[x-1] != b[y-1]:
			remove, add = !removeLate, removeLate
		}
		switch {
		case remove:
			x, edits = x-1, edits-1
		case add:
			y, edits = y-1, edits-1
		default:
			x, y = x-1, y-1
			common = append(common, a[x])
		}
	}
	slices.Reverse(common)
	return common
}
