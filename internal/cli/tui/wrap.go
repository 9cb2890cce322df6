package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// numberWidth is the room for a line's number and its sign.
const numberWidth = 6

// halves returns the widths of the two sides of a line, which a rule parts.
func halves(width int) (left, right int) { return (width - 1) / 2, width / 2 }

// wrap breaks lines to a width, so that nothing is applied from beyond the screen's edge.
func wrap(lines []line, width int) (wrapped []line) {
	leftWidth, rightWidth := halves(width)
	for i, l := range lines {
		l.source = i
		if l.right == nil {
			for _, part := range l.parts(width) {
				l.cell = part
				wrapped = append(wrapped, l)
			}
			continue
		}
		left, right := l.parts(leftWidth), l.right.parts(rightWidth)
		height := max(len(left), len(right))
		left, right = append(left, make([]cell, height-len(left))...), append(right, make([]cell, height-len(right))...)
		for j := range height {
			l.cell, l.right = left[j], &right[j]
			wrapped = append(wrapped, l)
		}
	}
	return wrapped
}

// parts gives only the first one a number.
func (c cell) parts(width int) (parts []cell) {
	if c.kind >= unchanged {
		width -= numberWidth
	}
	if len(c.text) <= width {
		return []cell{c}
	}
	text := ansi.Hardwrap(c.text, max(width, 2), true)
	if c.kind == warning {
		text = ansi.Wrap(c.text, max(width, 2), "")
	}
	for part := range strings.SplitSeq(text, "\n") {
		parts, c.number = append(parts, cell{c.kind, c.number, part}), 0
	}
	return parts
}

// rewrap fits the page to its pane, and leaves the cursor on its line.
func (m *model) rewrap() {
	width := m.pageWidth() - 1
	if width == m.wrappedTo {
		return
	}
	source, onScreen := 0, m.inPageAt.at-m.inPageAt.top
	if m.inPageAt.at < len(m.lines) {
		source = m.lines[m.inPageAt.at].source
	}
	m.lines, m.wrappedTo = wrap(m.page.lines, width), width
	at, _ := slices.BinarySearchFunc(m.lines, source, func(l line, source int) int { return l.source - source })
	m.inPageAt = cursor{at, at - onScreen}
}
