package console

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxDrawing bounds what is kept to draw the alternate screen again.
	maxDrawing = 4 << 20
	// maxColours bounds the changes to the palette that are kept.
	maxColours = 64 << 10

	csi  = "\x1b["
	wipe = csi + "0m" + csi + "H" + csi + "2J"
)

// A mode is one of a terminal's switches that would get in a question's way.
type mode struct {
	name string
	// usual is how a terminal starts, and asking is how a question needs it.
	usual, asking bool
	// draws says that it changes where text lands.
	draws bool
}

var modes = []mode{
	{name: "4", draws: true},                                        // insert
	{name: "?6", draws: true},                                       // origin
	{name: "?7", usual: true, asking: true, draws: true},            // wrap
	{name: "?69", draws: true},                                      // side margins
	{name: "?1"},                                                    // what the arrow keys send
	{name: "?5"},                                                    // reverse video
	{name: "?25", usual: true, asking: true},                        // cursor
	{name: "?9"}, {name: "?1000"}, {name: "?1002"}, {name: "?1003"}, // mouse
	{name: "?1004"},               // focus events
	{name: "?2004", asking: true}, // bracketed paste
	{name: "?2026"},               // output that is shown all at once
}

func (m mode) set(on bool) string {
	if on {
		return csi + m.name + "h"
	}
	return csi + m.name + "l"
}

// Screen follows what a program writes to a terminal, so that a question can cover it and give
// it back. A terminal keeps its main screen by itself. The alternate one is drawn again.
// The zero value is ready, for one goroutine at a time.
type Screen struct {
	splitter
	switched  map[string]bool
	alternate bool
	// kitty says that the program knows kitty's keyboard protocol.
	kitty bool
	// These are the sequences that last set the scrolling region, the side margins, xterm's key reports and the character set.
	region, margins, otherKeys, charset string
	// colours sets again what the program has changed, if recoloured.
	colours    []byte
	recoloured bool
	// drawing is what was drawn since the alternate screen was last blank, unless it is lost.
	drawing []byte
	lost    bool
}

// Follow hears of output that went to the terminal.
func (s *Screen) Follow(output []byte) {
	s.split(output, func(piece []byte) {
		if !s.note(piece) || !s.alternate || s.lost {
			return
		}
		s.drawing = append(s.drawing, piece...)
		if len(s.drawing) > maxDrawing {
			s.drawing, s.lost = nil, true
		}
	})
}

// note reports whether a piece only draws. Sent again, any other might ring, or make the terminal reply.
func (s *Screen) note(piece []byte) (draws bool) {
	if piece[0] != escape {
		return piece[0] >= ' ' || strings.IndexByte("\b\t\n\v\f\r\x0e\x0f", piece[0]) >= 0
	}
	switch piece[1] {
	case '[':
		return s.noteControl(piece)
	case ']':
		text := strings.TrimSuffix(strings.TrimSuffix(string(piece[2:]), "\a"), "\x1b\\")
		name, parameters, _ := strings.Cut(text, ";")
		number, _ := strconv.Atoi(name)
		if number == 4 || number == 10 || number == 11 {
			s.noteColours(number, strings.Split(parameters, ";"))
		}
		return number == 8 // a link
	case '(':
		s.charset = string(piece)
	case 'c':
		*s = Screen{splitter: s.splitter}
	}
	return strings.IndexByte("78DEM()#", piece[1]) >= 0
}

// noteColours takes a sequence apart, since one can both set colours and ask for them.
func (s *Screen) noteColours(number int, parameters []string) {
	for i, colour := range parameters {
		which := strconv.Itoa(number + i)
		if number == 4 {
			if i%2 == 0 {
				continue
			}
			which = "4;" + parameters[i-1]
		}
		if colour == "?" {
			continue
		}
		s.recoloured = true
		// A query that is sent again would make the terminal reply.
		if !strings.ContainsAny(which+colour, "?\x1b") && len(s.colours) < maxColours {
			s.colours = fmt.Appendf(s.colours, "\x1b]%s;%s\a", which, colour)
		}
	}
}

func (s *Screen) noteControl(piece []byte) (draws bool) {
	parameters, final := control(piece)
	plain := strings.Trim(parameters, "0123456789;:") == ""
	switch {
	case final == 'h' || final == 'l':
		names, private := strings.CutPrefix(parameters, "?")
		for name := range strings.SplitSeq(names, ";") {
			if private {
				name = "?" + name
			}
			s.noteMode(name, final == 'h')
		}
	case final == 'u' && strings.ContainsAny(parameters, ">="):
		s.kitty = true
	case final == 'm' && strings.HasPrefix(parameters, ">4"):
		s.otherKeys = string(piece)
	case final == 'r' && plain:
		s.region = string(piece)
	case final == 's' && plain && s.switched["?69"]:
		s.margins = string(piece)
	case final == 'J' && parameters == "2":
		s.blank()
	}
	return plain && strings.IndexByte("@ABCDEFGHIJKLMPSTXZ`abdefmrsu", final) >= 0
}

func (s *Screen) noteMode(name string, on bool) {
	if name == "?1049" || name == "?1047" || name == "?47" {
		s.alternate = on
		s.blank()
	}
	at := slices.IndexFunc(modes, func(m mode) bool { return m.name == name })
	if at < 0 {
		return
	}
	if s.switched == nil {
		s.switched = map[string]bool{}
	}
	if isMouse(name) { // One replaces another, and switching off any ends them all.
		maps.DeleteFunc(s.switched, func(other string, _ bool) bool { return isMouse(other) })
	}
	s.switched[name] = on != modes[at].usual
	if !s.switched["?69"] {
		s.margins = ""
	}
	if modes[at].draws && s.alternate && len(s.drawing) < maxDrawing {
		s.drawing = append(s.drawing, modes[at].set(on)...)
	}
}

func isMouse(name string) bool {
	return name == "?9" || name == "?1000" || name == "?1002" || name == "?1003"
}

func (s *Screen) blank() {
	s.drawing, s.lost = append(s.drawing[:0], s.restoreLayout()+s.charset...), false
}

// restoreLayout brings back all that decides where text lands.
func (s *Screen) restoreLayout() string { return s.restoreModes(true) + s.region + s.margins }

// restoreModes brings the modes that draw, or the others, from a question's state to the program's.
func (s *Screen) restoreModes(draws bool) (out string) {
	for _, m := range modes {
		if on := m.usual != s.switched[m.name]; m.draws == draws && on != m.asking {
			out += m.set(on)
		}
	}
	return out
}

// Cover returns what gives a question an empty screen with plain keys, whatever the program has left on.
func (s *Screen) Cover() string {
	// Terminals differ in what ends a string, so this one may be inside one whatever the splitter says.
	out := "\x18\x1b\\"
	if !s.alternate {
		out += csi + "?1049h"
	}
	for _, m := range modes {
		out += m.set(m.asking)
	}
	if s.kitty {
		out += csi + ">0u"
	}
	if s.otherKeys != "" {
		out += csi + ">4;0m"
	}
	if s.recoloured {
		out += "\x1b]104\a\x1b]110\a\x1b]111\a"
	}
	return out + "\x1b(B\x0f" + csi + "r" + wipe
}

// Uncover returns what undoes Cover. Unless whole, the program has to be made to draw its screen.
// resized says that the window has changed since, which ends a scrolling region.
func (s *Screen) Uncover(resized bool) (out string, whole bool) {
	if resized {
		s.region, s.margins = "", ""
	}
	if s.kitty {
		out = csi + "<u"
	}
	switch {
	case !s.alternate:
		// These move the cursor, which the way back to the main screen restores.
		out += s.restoreLayout() + csi + "?1049l" + s.charset
	case s.lost:
		out += wipe + s.restoreLayout() + s.charset
	default:
		out += csi + "?2026h" + wipe + string(s.drawing) + csi + "?2026l"
	}
	return out + s.restoreModes(false) + s.otherKeys + string(s.colours) + string(s.partial), !s.alternate || !s.lost
}
