package render

import (
	"bytes"
	"path"
	"slices"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// maxRows is the longest section that shows every path.
const maxRows = 50

// row is one change, or every change below a folder.
type row struct {
	// folder ends in a slash. It is empty for a single change.
	folder  string
	changes []*parcaiv1.Change
}

// fold fits changes into maxRows rows, and counts those that even so had no room.
func fold(changes []*parcaiv1.Change, all bool) (rows []row, omitted int) {
	changes = slices.SortedFunc(slices.Values(changes), func(a, b *parcaiv1.Change) int {
		return bytes.Compare(a.GetPath(), b.GetPath())
	})
	if all || len(changes) <= maxRows {
		for i := range changes {
			rows = append(rows, row{changes: changes[i : i+1]})
		}
		return rows, 0
	}
	for _, rowsPerFolder := range []int{20, 5, 1} {
		rows = foldBelow(changes, 0, rowsPerFolder)
		if len(rows) <= maxRows {
			return rows, 0
		}
	}
	// Keep the rows that say the most, in their order.
	slices.SortStableFunc(rows, func(a, b row) int { return len(b.changes) - len(a.changes) })
	for _, row := range rows[maxRows:] {
		omitted += len(row.changes)
	}
	rows = rows[:maxRows]
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.changes[0].GetPath(), b.changes[0].GetPath()) })
	return rows, omitted
}

// foldBelow lists sorted changes that share their first prefix bytes. A folder
// that would take more than limit rows takes one.
func foldBelow(changes []*parcaiv1.Change, prefix, limit int) []row {
	var rows []row
	for len(changes) > 0 {
		first := changes[0].GetPath()
		slash := bytes.IndexByte(first[prefix:], '/')
		folder, n := first[:prefix+slash+1], 1
		for slash >= 0 && n < len(changes) && bytes.HasPrefix(changes[n].GetPath()[prefix:], folder[prefix:]) {
			n++
		}
		inside := changes[:n]
		changes = changes[n:]
		if n == 1 {
			rows = append(rows, row{changes: inside})
			continue
		}
		if !slices.Contains(generated, path.Base(string(folder))) {
			if below := foldBelow(inside, len(folder), limit); len(below) <= limit {
				rows = append(rows, below...)
				continue
			}
		}
		rows = append(rows, row{folder: string(folder), changes: inside})
	}
	return rows
}

// generated names the folders that tools fill, whose inner layout tells nothing.
var generated = []string{"node_modules", ".venv", "venv", "__pycache__", "target", "vendor", ".next", ".gradle", ".tox"}
