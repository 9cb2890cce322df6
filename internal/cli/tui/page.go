package tui

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/cli/render"
)

type lineKind uint8

const (
	// absent is the empty half of a line that is shown side by side.
	absent lineKind = iota
	plain
	warning
	fileName
	hunkStart
	unchanged
	added
	removed
)

// A cell is a line of text, or one side of it. The text is safe for a terminal.
type cell struct {
	kind   lineKind
	number int
	text   string
}

type line struct {
	cell
	// right is set if the line has two sides.
	right *cell
	// hunk counts from 1. It is zero where no hunk can be taken by itself.
	hunk int
	// file chooses the highlighting.
	file string
	// source is which line of the page this is a part of, once that is wrapped.
	source int
}

// A page is what the right pane shows.
type page struct {
	lines []line
	hunks int
}

func safe(text string) string {
	return strings.ReplaceAll(render.Lines(strings.TrimSuffix(text, "\n")), "\t", "    ")
}

func (p *page) addText(kind lineKind, text string) {
	for one := range strings.Lines(text) {
		p.lines = append(p.lines, line{cell: cell{kind: kind, text: safe(one)}})
	}
}

// addHunks adds the hunks of one file, each of which can be taken by itself.
func (p *page) addHunks(file string, hunks [][]byte) {
	for _, text := range hunks {
		p.hunks++
		start := len(p.lines)
		p.addPatch(file, text)
		for i := start; i < len(p.lines); i++ {
			p.lines[i].hunk = p.hunks
		}
	}
}

func (p *page) addPatch(file string, patch []byte) {
	var before, after int
	inHunk, inBinary := false, false
	for text := range strings.Lines(string(patch)) {
		c := cell{kind: plain, text: text}
		switch {
		case strings.HasPrefix(text, "diff --git "):
			file, inHunk, inBinary = patchedFile(text), false, false
			c = cell{kind: fileName, text: file}
		case text[0] == '#':
			inHunk = false
		case inBinary:
			continue
		case text == "GIT binary patch\n":
			c.text, inBinary = "(binary)", true
		case strings.HasPrefix(text, "@@ "):
			_, rest, _ := strings.Cut(text, "+")
			_, _ = fmt.Sscanf(text, "@@ -%d", &before) // The numbers are only shown.
			_, _ = fmt.Sscanf(rest, "%d", &after)
			c.kind, inHunk = hunkStart, true
		case !inHunk && (strings.HasPrefix(text, "index ") || strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")):
			continue
		case !inHunk:
		case text[0] == '+':
			c, after = cell{added, after, text[1:]}, after+1
		case text[0] == '-':
			c, before = cell{removed, before, text[1:]}, before+1
		case text[0] == ' ':
			c, before, after = cell{unchanged, after, text[1:]}, before+1, after+1
		}
		c.text = safe(c.text)
		p.lines = append(p.lines, line{cell: c, file: file})
	}
}

// patchedFile shortens "diff --git a/x b/x" to x, and leaves any other pair of names as it is.
func patchedFile(header string) string {
	names := strings.TrimSuffix(strings.TrimPrefix(header, "diff --git "), "\n")
	if name, ok := strings.CutPrefix(names[:len(names)/2], "a/"); ok && names == "a/"+name+" b/"+name {
		return name
	}
	return names
}

// sideBySide puts each run of removed lines beside the added ones that follow it.
func sideBySide(lines []line) (paired []line) {
	waiting, shift := 0, 0 // The removed lines without a partner, and how far the left side's numbers are ahead.
	for _, l := range lines {
		own := l.cell
		switch {
		case l.kind == added && waiting > 0:
			paired[len(paired)-waiting].right = &own
			waiting, shift = waiting-1, shift-1
			continue
		case l.kind == added:
			l.cell, l.right, shift = cell{}, &own, shift-1
		case l.kind == removed:
			l.right, waiting, shift = &cell{}, waiting+1, shift+1
		case l.kind == unchanged:
			l.right, l.number, waiting = &own, l.number+shift, 0
		default:
			waiting = 0
		}
		paired = append(paired, l)
	}
	return paired
}
