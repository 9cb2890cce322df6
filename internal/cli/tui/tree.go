package tui

import (
	"bytes"
	"slices"
	"sort"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// A row is a line of the tree: one change, or a folder of them.
type row struct {
	path, name string
	depth      int
	// changes is all at and below path.
	changes               []*parcaiv1.Change
	folder, open          bool
	git, ignored          bool
	anyHeld, anyConflicts bool
}

func inTreeOrder(changes []*parcaiv1.Change) []*parcaiv1.Change {
	slices.SortFunc(changes, func(a, b *parcaiv1.Change) int { return relpath.Compare(a.GetPath(), b.GetPath()) })
	return changes
}

// below returns those of some changes in tree order that are at or below a path.
func below(changes []*parcaiv1.Change, path []byte) []*parcaiv1.Change {
	changes = changes[sort.Search(len(changes), func(i int) bool { return relpath.Compare(changes[i].GetPath(), path) >= 0 }):]
	return changes[:sort.Search(len(changes), func(i int) bool {
		rest, within := bytes.CutPrefix(changes[i].GetPath(), path)
		return !within || len(rest) > 0 && rest[0] != '/'
	})]
}

// nameEnd is where the name that starts at from ends. ".." is no row of its own, since it would hold the project.
func nameEnd(path []byte, from int) int {
	for bytes.HasPrefix(path[from:], []byte("../")) {
		from += len("../")
	}
	if slash := bytes.IndexByte(path[from:], '/'); slash >= 0 {
		return from + slash
	}
	return len(path)
}

// appendRows lists changes that share their first prefix bytes. flipped has the folders that the user opened or closed.
func appendRows(rows []row, changes []*parcaiv1.Change, prefix, depth int, flipped map[string]bool) []row {
	for len(changes) > 0 {
		r := firstRow(changes, prefix)
		changes = changes[len(r.changes):]
		r.depth, r.open = depth, r.folder && r.ignored == flipped[r.path]
		rows = append(rows, r)
		if !r.open {
			continue
		}
		inside := r.changes
		if len(inside[0].GetPath()) == len(r.path) {
			inside = inside[1:]
		}
		if r.git {
			// The rest of a git folder goes as a whole.
			for i, change := range inside {
				if path := string(change.GetPath()); isHeld(change) {
					rows = append(rows, row{path: path, name: path[len(r.path)+1:], depth: depth + 1, changes: inside[i : i+1], anyHeld: true})
				}
			}
			continue
		}
		rows = appendRows(rows, inside, len(r.path)+1, depth+1, flipped)
	}
	return rows
}

// firstRow joins folders that hold nothing but each other.
func firstRow(changes []*parcaiv1.Change, prefix int) row {
	first := changes[0]
	path, folded := first.GetPath(), strings.TrimSuffix(string(first.GetFoldedInto()), "/")
	end := nameEnd(path, prefix)
	changes = below(changes, path[:end])
	for end < len(path) && end != len(folded) && end != len(first.GetGitFolder()) {
		next := nameEnd(path, end+1)
		if next == len(path) || len(below(changes, path[:next])) < len(changes) {
			break
		}
		end = next
	}
	r := row{path: string(path[:end]), changes: changes, folder: end < len(path) || len(changes) > 1, git: end == len(first.GetGitFolder())}
	r.name = r.path[prefix:]
	r.ignored = folded != "" && end >= len(folded) && !slices.ContainsFunc(changes, func(c *parcaiv1.Change) bool { return len(c.GetFoldedInto()) == 0 })
	r.anyHeld, r.anyConflicts = slices.ContainsFunc(changes, isHeld), slices.ContainsFunc(changes, (*parcaiv1.Change).GetConflict)
	return r
}

func isHeld(change *parcaiv1.Change) bool { return change.GetHeld() != "" }
