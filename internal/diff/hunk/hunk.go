// Package hunk cuts the difference between two texts into the hunks of a patch, and makes any of them alone.
package hunk

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rogpeppe/go-internal/diff"
)

// Hunk is one stretch of changed lines with its context.
type Hunk struct {
	// Text is the hunk as a patch has it.
	Text []byte
	// from and to are its lines in the two texts.
	from, to span
}

// span counts lines from 0.
type span struct{ start, count int }

// Split returns the hunks that turn from into to, in order.
func Split(from, to []byte) (hunks []Hunk) {
	for line := range bytes.Lines(diff.Diff("", from, "", to)) {
		if bytes.HasPrefix(line, []byte("@@")) {
			hunks = append(hunks, fromHeader(line))
		}
		if last := len(hunks) - 1; last >= 0 {
			hunks[last].Text = append(hunks[last].Text, line...)
		}
	}
	return hunks
}

func fromHeader(line []byte) (h Hunk) {
	_, _ = fmt.Sscanf(string(line), "@@ -%d,%d +%d,%d @@", &h.from.start, &h.from.count, &h.to.start, &h.to.count) // The library writes just that.
	// A header counts from 1, and names the line before an empty span.
	h.from.start -= min(h.from.count, 1)
	h.to.start -= min(h.to.count, 1)
	return h
}

// Apply returns from with some of the hunks that Split gave, which must be in order.
func Apply(from, to []byte, hunks []Hunk) []byte {
	old, changed := slices.Collect(bytes.Lines(from)), slices.Collect(bytes.Lines(to))
	var lines [][]byte
	at := 0
	for _, h := range hunks {
		lines = append(lines, old[at:h.from.start]...)
		lines = append(lines, changed[h.to.start:][:h.to.count]...)
		at = h.from.start + h.from.count
	}
	return bytes.Join(append(lines, old[at:]...), nil)
}
