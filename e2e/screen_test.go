//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// fullScreen is a terminal whose program draws only what has changed.
type fullScreen struct {
	*rig.Terminal
	t     *testing.T
	looks uint16
}

// shows waits for a text. It keeps resizing the window, which has all of it drawn again. Spaces may come as moves of the cursor.
func (s *fullScreen) shows(text string) {
	s.t.Helper()
	squeeze := func(text string) string { return strings.Join(strings.Fields(ansi.Strip(text)), "") }
	from := len(s.Screen())
	rig.Eventually(s.t, "the screen shows "+text, func() bool {
		s.looks++
		s.Resize(24, 80+s.looks%7)
		return strings.Contains(squeeze(s.Screen()[from:]), squeeze(text))
	})
}

// turns takes turns of what is awaited and what is then typed.
func (s *fullScreen) turns(turns ...string) {
	s.t.Helper()
	for i := 0; i < len(turns); i += 2 {
		s.shows(turns[i])
		s.Type(turns[i+1])
	}
}

func openScreen(t *testing.T, w *rig.World, args ...string) *fullScreen {
	command := w.Ctl(args...)
	command.Env = append(command.Env, "TERM=xterm", "SHELL=/bin/sh")
	return &fullScreen{Terminal: w.Terminal(command), t: t}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestReviewOnAFullScreen(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	const middle = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	w.Write("a", "first\n"+middle+"last\n")
	w.Run("exec", "--", "sed", "-i", "s/first/FIRST/; s/last/LAST/", "a")
	s := openScreen(t, w, "review")
	s.turns("+FIRST", "\r", "hunk 1 of 2", "a", "Apply hunk 1 of 2 in a?", "y", "applied 1 change", "", "hunk 1 of 1", "")
	wantText(t, w.Read("a"), "FIRST\n"+middle+"last\n")
	s.turns("u reverses that", "u", "Undo step 2", "y", "undid the apply", "")
	wantText(t, w.Read("a"), "first\n"+middle+"last\n")

	s.turns("of 2", "gd", "Discard hunk 1 of 2 in a?", "y", "discarded 1 change", "")
	wantText(t, w.Run("exec", "--", "cat", "a"), "first\n"+middle+"LAST\n")
	w.Run("undo")
	wantText(t, w.Run("exec", "--", "cat", "a"), "FIRST\n"+middle+"LAST\n")

	w.Run("daemon", "stop")
	s.shows("parcaid has stopped")
	w.Run("exec", "-c", `printf '\033]0;title\007\n' >b; echo x >.envrc`)
	s.turns("Changes (3)", "1G", "]0;title", "A", "leaves 1 held change", "y", "Changes (1)", "", "Held:", "a", "It is held", "Y", "No staged changes", "q")
	s.Ends(0)
	wantText(t, w.Read("a")+w.Read(".envrc"), "FIRST\n"+middle+"LAST\nx\n")
	if strings.Contains(s.Screen(), "\x1b]0;") {
		t.Error("a file's content reached the terminal as a control sequence")
	}
}

func TestAShellOffersReview(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	s := openScreen(t, w, "shell")
	s.Expect(`\$ `)
	s.Type("echo new >a; exit 3\r")
	s.Expect(`\[r\]eview`)
	s.Type("r\r")
	s.turns("+new", "a", "Apply a?", "y", "applied 1 change", "q")
	s.Ends(3)
	wantText(t, w.Read("a"), "new\n")
}

func TestReviewNeedsATerminal(t *testing.T) {
	t.Parallel()
	output, err := rig.New(t).Ctl("review").CombinedOutput()
	if rig.Status(err) != 1 || !strings.Contains(string(output), "needs a terminal") {
		t.Fatalf("got %v: %s", err, output)
	}
}
