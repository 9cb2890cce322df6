package hook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// Diff shows the lines that change, fit for a terminal. It adds no context, since settings hold keys.
func (c Change) Diff() string {
	before, after := slices.Collect(strings.Lines(string(c.Before))), slices.Collect(strings.Lines(string(c.After)))
	first := 1
	for ; len(before) > 0 && len(after) > 0 && before[0] == after[0]; first++ {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s, from line %d:\n", termsafe.Name(c.Path), first)
	for i, line := range slices.Concat(before, after) {
		mark := "+"
		if i < len(before) {
			mark = "-"
		}
		text.WriteString(mark + termsafe.Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")) + "\n")
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		fmt.Fprintf(&text, "and parcai's own %s\n", termsafe.Name(path))
	}
	return text.String()
}
