package cli

import (
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// screen is the user's side of a terminal.
type screen struct {
	t         *testing.T
	user, tty *os.File
	cooked    *term.State
	output    chan string
	unread    string
}

// onTerminal starts the process as the leader of a new terminal.
func (p *child) onTerminal() *screen {
	p.t.Helper()
	user, tty, err := pty.Open()
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { tty.Close(); user.Close() })
	s := &screen{t: p.t, user: user, tty: tty, output: make(chan string, 1000)}
	s.resize(30, 100)
	s.cooked, _ = term.GetState(int(tty.Fd()))
	p.Stdin, p.Stdout, p.Stderr = tty, tty, tty
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.begin()
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := user.Read(buffer)
			if err != nil {
				return
			}
			s.output <- string(buffer[:n])
		}
	}()
	return s
}

func (s *screen) resize(rows, columns uint16) {
	_ = pty.Setsize(s.tty, &pty.Winsize{Rows: rows, Cols: columns})
}

func (s *screen) press(keys string) { _, _ = s.user.WriteString(keys) }

func (s *screen) see(text string) {
	s.t.Helper()
	for timeout := time.After(patience); !strings.Contains(s.unread, text); {
		select {
		case more := <-s.output:
			s.unread += more
		case <-timeout:
			s.t.Fatalf("waited for %q, saw %q", text, s.unread)
		}
	}
	_, s.unread, _ = strings.Cut(s.unread, text)
}

func (s *screen) expectRaw(want bool) {
	s.t.Helper()
	now, err := term.GetState(int(s.tty.Fd()))
	if raw := !reflect.DeepEqual(now, s.cooked); err != nil || raw != want {
		s.t.Errorf("raw mode is %v, want %v (%v)", raw, want, err)
	}
}

func (c *call) awaitKeys(keys string) {
	c.t.Helper()
	c.await(func(r *parcaiv1.ExecRequest) bool { return string(r.GetStdin()) == keys })
}

func TestTerminalIsRawOnlyWhileTheCommandRuns(t *testing.T) {
	for name, test := range map[string]struct {
		end    func(*stage, *child, *call)
		status int
		says   string
	}{
		"exit":         {func(_ *stage, _ *child, c *call) { c.exit(&parcaiv1.Exit{Staged: true}) }, 0, "changes are staged"},
		"daemon death": {func(s *stage, _ *child, _ *call) { s.server.Stop() }, 125, "parcaid stopped"},
		"signal":       {func(_ *stage, p *child, _ *call) { _ = p.Process.Signal(syscall.SIGTERM) }, 143, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			p := s.parcaictl("exec", "vim")
			screen := p.onTerminal()
			c := s.accept()
			if size := c.start.GetTerminal(); size.GetRows() != 30 || size.GetColumns() != 100 || !c.start.GetCanPrompt() {
				t.Errorf("the start is %v", c.start)
			}
			c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Prompt{Prompt: &parcaiv1.Prompt{Question: "Trust?"}}})
			screen.see("Trust? [y/N]")
			screen.expectRaw(false)
			screen.press("y\n")
			c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetAnswer().GetYes() })

			c.begin()
			c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Notice{Notice: &parcaiv1.Notice{Message: "a", Hint: "b"}}})
			screen.see("parcaictl: a\r\nhint: b\r\n")
			screen.expectRaw(true)
			screen.press("\x03")
			c.awaitKeys("\x03")
			screen.resize(40, 120)
			c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetResize().GetColumns() == 120 })

			test.end(s, p, c)
			p.expect(test.status, "")
			screen.see(test.says)
			screen.expectRaw(false)
		})
	}
}

func TestJobControl(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl()
	// Unlike bash, dash leaves the terminal as the job left it.
	p.Args = []string{"dash", "-mc", `"$0" exec vim; echo "stopped $?"; read x; bg; echo behind; read x; fg`, p.Path}
	p.Path = testkit.Need(t, "dash")
	screen := p.onTerminal()
	c := s.accept()
	c.begin()
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Suspended{Suspended: &parcaiv1.Suspended{}}})
	screen.see("stopped 1")
	screen.expectRaw(false)
	screen.press("\n")
	c.awaitSignal("CONT")
	screen.see("behind")
	screen.expectRaw(false)
	screen.resize(50, 150)
	screen.press("\n")
	c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetResize().GetColumns() == 150 })
	screen.expectRaw(true)
	screen.press("q")
	c.awaitKeys("q")
	c.exit(&parcaiv1.Exit{Code: 5})
	p.expect(5, "")
	screen.expectRaw(false)
}

func TestShellReviewsItsChanges(t *testing.T) {
	hook := &parcaiv1.Change{Path: []byte(".envrc"), Held: "direnv runs it"}
	held := &parcaiv1.StatusResponse{Project: []byte("/p"), Revision: "second", Changes: []*parcaiv1.Change{hook}}
	s := (&stage{
		statuses: []*parcaiv1.StatusResponse{{Revision: "first", Changes: []*parcaiv1.Change{hook, {Path: []byte("main.go")}}}, held, held, {}},
		outcomes: []*parcaiv1.Outcome{
			{LeftCount: 1, Left: []*parcaiv1.Left{{Path: hook.GetPath(), Reason: parcaiv1.LeftReason_LEFT_REASON_HELD}}},
			{Step: &parcaiv1.Step{Count: 1}},
		},
	}).open(t)
	p := s.parcaictl()
	p.Args[0] = "/bin/" + linkName
	screen := p.onTerminal()
	c := s.accept()
	c.begin()
	c.exit(&parcaiv1.Exit{Code: 4, Staged: true})
	screen.see("main.go")
	screen.see("(keep)")
	screen.press("d\n")
	screen.see("\x1b[32m+new\\x1b[2J")
	screen.press("a\n")
	screen.see("direnv runs it")
	screen.press("y\n")
	screen.see("applied 1 change")
	p.expect(4, "")
	if first := <-s.applies; first.GetRevision() != "first" || first.GetIncludeHeld() {
		t.Errorf("the first apply is %v", first)
	}
	if second := <-s.applies; second.GetRevision() != "second" || !second.GetIncludeHeld() || string(second.GetPaths()[0]) != "/p/.envrc" {
		t.Errorf("the second apply is %v", second)
	}
}

func TestShellKeepsItsChangesWithoutATerminal(t *testing.T) {
	s := (&stage{statuses: []*parcaiv1.StatusResponse{{Changes: []*parcaiv1.Change{{Path: []byte("main.go")}}}}}).open(t)
	p := s.parcaictl("shell")
	p.Stdin = strings.NewReader("apply\n")
	p.begin()
	s.accept().exit(&parcaiv1.Exit{Staged: true})
	if p.expect(0, "main.go\nparcaictl: the changes stay staged"); len(s.applies) > 0 {
		t.Error("the changes were applied")
	}
}
