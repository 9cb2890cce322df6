package console

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Question is what covers a program's screen.
type Question struct {
	// Text gives whole lines that are safe for a terminal, for a width.
	Text func(columns int) string
	// Ask is the question itself, and Scope and Always are as for Approve.
	Ask, Scope, Always string
}

// dialog is the state of a question on the screen. It decides what input means, and what is shown.
type dialog struct {
	Question
	splitter
	// armed says that the keyboard has been still since the question appeared. Until then no key counts.
	armed   bool
	pasting bool
	typed   string
	// top is the first row of the text that is shown.
	top int
	// choice is "" until the question is answered.
	choice string
}

// hear takes input. It returns what the program still has to get, and whether a person's hand was in it.
func (d *dialog) hear(input []byte) (replies []byte, touched bool) {
	if d.armed && string(input) == "\x03" {
		d.choice = "no" // Also after what only looks like the start of a reply or a paste, such as Alt-].
	}
	d.split(input, func(piece []byte) {
		parameters, final := control(piece)
		switch {
		case final == '~' && parameters == "200":
			d.pasting = true
		case final == '~' && parameters == "201" && d.pasting:
			d.pasting = false
		case final == '~' && parameters == "201":
			// The program has had the start of this paste, and waits for its end.
			replies, d.typed = append(replies, piece...), ""
		case d.pasting:
		case isReply(piece):
			replies = append(replies, piece...)
			return
		case d.armed && d.choice == "":
			d.press(string(piece))
		}
		touched = true
	})
	return replies, touched
}

// arm lets keys count from now on. An Esc from before must not swallow the first.
func (d *dialog) arm() {
	d.armed = true
	if len(d.partial) == 1 {
		d.partial = nil
	}
}

// isReply reports whether the terminal itself sent a piece, because the program had asked it something.
func isReply(piece []byte) bool {
	parameters, final := control(piece)
	return isString(piece) || strings.IndexByte("Rcnty", final) >= 0 || final == 'u' && strings.HasPrefix(parameters, "?")
}

func (d *dialog) press(key string) {
	const maxTyped = 8
	switch key {
	case "\x03", "\x04":
		d.choice = "no"
	case "\r", "\n":
		choices, _, _ := offer(d.Scope, d.Always)
		d.choice, d.typed = match(d.typed, choices), ""
	case "\x7f", "\b":
		d.typed = d.typed[:max(len(d.typed)-1, 0)]
	case csi + "A":
		d.top--
	case csi + "B":
		d.top++
	default:
		if len(key) == 1 && key[0] >= ' ' && key[0] <= '~' && len(d.typed) < maxTyped {
			d.typed += key
		}
	}
}

// frame draws the whole screen. The text's start, which has the consequence, is never pushed off it.
func (d *dialog) frame(rows, columns int) string {
	_, legend, options := offer(d.Scope, d.Always)
	text, foot := wrap(d.Text(columns), columns), wrap("\n"+legend+d.Ask+options+" "+d.typed, columns)
	if room := max(rows-len(foot), 2); len(text) > room {
		hidden := len(text) - room + 1
		d.top = max(min(d.top, hidden), 0)
		text = append(text[d.top:d.top+room-1], wrap(fmt.Sprintf("[%d more rows: up and down scroll]", hidden), columns)[0])
	}
	if !d.armed {
		foot = []string{"", ""}
	}
	return csi + "H" + strings.Join(append(text, foot...), csi+"K\r\n") + csi + "J"
}

// wrap cuts text into rows that fit, between words if it can.
func wrap(text string, columns int) (rows []string) {
	const margin = "    "
	columns = max(columns, 2*len(margin))
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		for end := fit(line, columns); end < len(line); end = fit(line, columns) {
			if space := strings.LastIndexByte(line[:end], ' '); space > end/2 && space > len(margin) {
				end = space
			}
			rows, line = append(rows, line[:end]), margin+strings.TrimPrefix(line[end:], " ")
		}
		rows = append(rows, line)
	}
	return rows
}

// fit returns how many bytes of a line are sure to fit in a row.
func fit(line string, columns int) int {
	for at, r := range line {
		columns -= min(utf8.RuneLen(r), 2) // no character is wider
		if columns < 0 {
			return at
		}
	}
	return len(line)
}
