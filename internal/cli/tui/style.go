package tui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/alecthomas/chroma/v2"
	"github.com/charmbracelet/x/ansi"
)

// The terminal's own sixteen colours suit its background. Nothing is told by colour alone.
var (
	normal  = lipgloss.NewStyle()
	bold    = normal.Bold(true)
	faint   = normal.Faint(true)
	inverse = normal.Reverse(true)
	red     = normal.Foreground(lipgloss.Red)
	green   = normal.Foreground(lipgloss.Green)
	yellow  = normal.Foreground(lipgloss.Yellow)
	blue    = normal.Foreground(lipgloss.BrightBlue)
	magenta = normal.Foreground(lipgloss.Magenta)
	cyan    = normal.Foreground(lipgloss.Cyan)
)

// theme is what the terminal has told of itself.
type theme struct{ known, dark, rich bool }

func (t theme) tints() bool { return t.known && t.rich }

// changed is the style of an added or a removed line.
func (t theme) changed(kind lineKind) lipgloss.Style {
	tints, style := [2]string{"194", "22"}, green
	if kind == removed {
		tints, style = [2]string{"224", "52"}, red
	}
	switch {
	case !t.tints():
		return style
	case t.dark:
		return normal.Background(lipgloss.Color(tints[1]))
	}
	return normal.Background(lipgloss.Color(tints[0]))
}

func tokenStyle(base lipgloss.Style, kind chroma.TokenType) lipgloss.Style {
	switch kind {
	case chroma.Comment:
		return base.Italic(true)
	case chroma.String:
		return yellow.Inherit(base)
	case chroma.Keyword:
		return magenta.Inherit(base)
	case chroma.Number:
		return cyan.Inherit(base)
	case chroma.NameFunction:
		return blue.Inherit(base)
	}
	return base
}

// fit makes text exactly so wide, and shows where it was cut.
func fit(text string, width int) string { return fitIn(normal, text, width) }

func fitIn(padding lipgloss.Style, text string, width int) string {
	text = ansi.Truncate(text, max(0, width), "…")
	return text + padding.Render(strings.Repeat(" ", max(0, width-ansi.StringWidth(text))))
}

func (t theme) drawCell(c cell, file string, width int) string {
	text := c.text
	base, sign := normal, " "
	switch c.kind {
	case absent, plain:
		return fit(text, width)
	case warning:
		return fit(yellow.Render(text), width)
	case fileName:
		return fit(bold.Render(text), width)
	case hunkStart:
		return fit(cyan.Render(text), width)
	case added:
		base, sign = t.changed(added), "+"
	case removed:
		base, sign = t.changed(removed), "-"
		if !t.tints() {
			file = "" // Without a tint, only its red sets it apart.
		}
	}
	var code strings.Builder
	for _, token := range tokens(file, text) {
		code.WriteString(tokenStyle(base, token.Type).Render(token.Value))
	}
	number := ""
	if c.number > 0 {
		number = fmt.Sprint(c.number)
	}
	// The last digits, where not all fit.
	number = fmt.Sprintf("%*s ", numberWidth-2, number[max(0, len(number)-numberWidth+2):])
	return fitIn(base, faint.Render(number)+base.Render(sign)+code.String(), width)
}
