package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// outsideText lists the changes outside the project a tree to a line, and then those
// that wait for them, a reason to a line.
func outsideText(changes []*parcaiv1.Change, all bool) string {
	const fewFiles = 3
	var text strings.Builder
	rows, omitted := 0, 0
	for _, group := range groupOutside(changes) {
		size := len(group)
		if all || size <= fewFiles && group[0].GetHeld() == outside.Reason {
			size = 1
		}
		for part := range slices.Chunk(group, size) {
			rows++
			if rows > maxRows && !all {
				omitted += len(part)
				continue
			}
			writeOutsideRow(&text, part)
		}
	}
	writeOmitted(&text, omitted)
	return text.String()
}

func groupOutside(changes []*parcaiv1.Change) [][]*parcaiv1.Change {
	var trees, tied []string
	groups := map[string][]*parcaiv1.Change{}
	for _, change := range changes {
		key, order := change.GetHeld(), &tied
		if key == outside.Reason {
			key, order = treeOf(string(change.GetPath())), &trees
		}
		if groups[key] == nil {
			*order = append(*order, key)
		}
		groups[key] = append(groups[key], change)
	}
	return each(append(trees, tied...), func(key string) []*parcaiv1.Change { return groups[key] })
}

// treeOf returns a path as far as its first name that is not "..".
func treeOf(name string) string {
	rest := name
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	first, _, _ := strings.Cut(rest, "/")
	return name[:len(name)-len(rest)] + first
}

func writeOutsideRow(text *strings.Builder, changes []*parcaiv1.Change) {
	first := changes[0]
	name := string(first.GetPath())
	for _, change := range changes {
		for name != "." && !relpath.Holds(name, string(change.GetPath())) {
			name = path.Dir(name)
		}
	}
	var notes []string
	if len(changes) > 1 {
		notes = append(notes, tally(changes))
	}
	if len(changes) > 1 || first.GetType() == parcaiv1.FileType_FILE_TYPE_FOLDER {
		name += "/"
	}
	if first.GetHeld() != outside.Reason {
		notes = append(notes, termsafe.Line(strings.TrimSuffix(first.GetHeld(), ", "+outside.Reason)))
	}
	writeRow(text, kindOfAll(changes), termsafe.Name(name), strings.Join(notes, "; "))
}

func writeOmitted(text *strings.Builder, omitted int) {
	if omitted > 0 {
		fmt.Fprintf(text, "  ... and %s more; `parcaictl status --all` lists them\n", number(omitted))
	}
}
