package console

import (
	"strings"
	"testing"
)

func TestUncoverBringsBackWhatTheProgramHadSet(t *testing.T) {
	for _, c := range []struct{ name, output, covers, ends string }{
		{"a plain screen", "text", "\x1b[?1049h", "\x1b[?1049l\x1b[?2004l"},
		{"modes", "\x1b[?1000;1004;2004h\x1b[?1003h\x1b[?25l", "\x1b[?1004l", "\x1b[?1049l\x1b[?25l\x1b[?1003h\x1b[?1004h"},
		{"kitty's keys", "\x1b[?2004h\x1b[>1u", "\x1b[>0u", "\x1b[<u\x1b[?1049l"},
		{"xterm's keys", "\x1b[>4;2m", "\x1b[>4;0m", "\x1b[>4;2m"},
		{"black on black", "\x1b]10;#000\a\x1b]11;?\a", "\x1b]110\a", "\x1b]10;#000\a"},
		{"a colour beside a query", "\x1b]10;#000000;?\a", "\x1b]110\a", "\x1b]10;#000000\a"},
		{"a colour after a query", "\x1b]10;?;#fff\x1b\\\x1b]4;1;?;2;#000\a", "\x1b]111\a", "\x1b]11;#fff\a\x1b]4;2;#000\a"},
		{"queries alone", "\x1b]10;?;?\a\x1b]4;1;?\a", "\x1b[?2026l\x1b(B", "\x1b[?1049l\x1b[?2004l"},
		{"side margins", "\x1b[?69h\x1b[1;2s", "\x1b[?69l", "\x1b[?69h\x1b[1;2s\x1b[?1049l\x1b[?2004l"},
		{"a string that tmux does not give up", "\x1bPq\x18", "\x18\x1b\\\x1b[?1049h", "\x1b[?2004l"},
		{"half a sequence", "\x1b[3", "\x18", "\x1b[3"},
		{"half a title", "\x1b]0;ti", "\x18\x1b\\", "\x1b]0;ti"},
		{"half a character", "\xe2\x82", "\x18", "\xe2\x82"},
		{
			"a drawing, without its bell, queries and clipboard",
			"\x1b[?2004h\x1b[?1049hold\x1b[2J\x1b[1mnew\a\x05\x1b[6n\x1b[c\x1b[?u\x1b[21t\x1b]52;c;eQ==\a\x1bP$qm\x1b\\é",
			"\x1b[2J", wipe + "\x1b[2J\x1b[1mnewé\x1b[?2026l",
		},
	} {
		var s Screen
		for _, b := range []byte(c.output) {
			s.Follow([]byte{b})
		}
		back, whole := s.Uncover(false)
		if !strings.Contains(s.Cover(), c.covers) || !strings.HasSuffix(back, c.ends) || !whole {
			t.Errorf("%s: covered with %q, and uncovered with %q", c.name, s.Cover(), back)
		}
	}
}

func TestADrawingThatIsTooLongIsLeftToTheProgram(t *testing.T) {
	var s Screen
	s.Follow([]byte("\x1b[?1049h" + strings.Repeat("x", maxDrawing+1)))
	if back, whole := s.Uncover(false); whole || strings.Contains(back, "x") {
		t.Errorf("whole is %t, with %d bytes", whole, len(back))
	}
	s.Follow([]byte("\x1b[2Jagain"))
	if back, whole := s.Uncover(false); !whole || !strings.Contains(back, "again") {
		t.Errorf("after a new start: %t, %q", whole, back)
	}
}
