package console

import (
	"strings"
	"testing"
)

func TestOnlyKeysThatComeAfterTheQuestionAnswerIt(t *testing.T) {
	for _, c := range []struct{ name, ahead, after, choice, replies string }{
		{name: "yes", after: "y\r", choice: "yes"},
		{name: "corrected", after: "n\x7fa\r", choice: "a"},
		{name: "Ctrl-C", after: "y\x03", choice: "no"},
		{name: "a sentence", after: "yes do\r"},
		{name: "typed ahead", ahead: "y\r"},
		{name: "half typed ahead", ahead: "y", after: "\r", choice: "no"},
		{name: "after an Esc", ahead: "\x1b", after: "y\r", choice: "yes"},
		{name: "pasted", after: "\x1b[200~y\r\x1b[201~"},
		{name: "a slow paste", ahead: "\x1b[200~", after: "y\r\x1b[201~"},
		{name: "the end of the program's paste", ahead: "y\r\x1b[201~", replies: "\x1b[201~"},
		{name: "a title", after: "\x1b]ly\r\x1b\\", replies: "\x1b]ly\r\x1b\\"},
		{name: "a slow reply", ahead: "\x1bP0$r", after: "y\r\x1b\\", replies: "\x1bP0$ry\r\x1b\\"},
		{name: "a report that ends in y", after: "\x1b[?1;2$y\r", choice: "no", replies: "\x1b[?1;2$y"},
		{name: "the mouse and the focus", after: "\x1b[<0;1;1M\x1b[Iy\r", choice: "yes"},
	} {
		d := dialog{Question: Question{Scope: "this"}}
		early, _ := d.hear([]byte(c.ahead))
		d.arm()
		late, _ := d.hear([]byte(c.after))
		if replies := string(early) + string(late); d.choice != c.choice || replies != c.replies {
			t.Errorf("%s: the choice is %q, and the program gets %q", c.name, d.choice, replies)
		}
	}
}

func TestALongQuestionKeepsItsStartOnTheScreen(t *testing.T) {
	text := "the consequence\n" + strings.Repeat("a detail that is longer than a row, by some way\n", 20) + "the end\n"
	d := dialog{Question: Question{Text: func(int) string { return text }, Ask: "Run it?"}, armed: true}
	frame := d.frame(10, 40)
	if strings.Count(frame, "\n") != 9 || !strings.Contains(frame, "the consequence") || !strings.Contains(frame, "more rows") || !strings.Contains(frame, "Run it?") {
		t.Errorf("the frame is %q", frame)
	}
	d.hear([]byte(strings.Repeat("\x1b[B", 99)))
	if frame := d.frame(10, 40); !strings.Contains(frame, "the end") {
		t.Errorf("scrolled down, the frame is %q", frame)
	}
}
