package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestExecPassesBytes(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "--allow", "a,b", "--allow", "\"\xff", "--timeout", "2", "ls", "--json", "", "\xfe").begin()
	c := s.accept()
	got := fmt.Sprintf("%q %q %d", c.start.GetArgv(), c.start.GetFlags().GetAllow(), c.start.GetTimeoutMs())
	if want := `["ls" "--json" "" "\xfe"] ["a,b" "\"\xff"] 2000`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !slices.ContainsFunc(c.start.GetEnviron(), func(v []byte) bool { return string(v) == "ODD=\xff\n" }) {
		t.Errorf("the environment is %q", c.start.GetEnviron())
	}
	if c.start.GetTerminal() != nil || c.start.GetCanPrompt() || c.start.GetMergeStderr() || c.start.GetReportStaged() {
		t.Errorf("a script's start is %v", c.start)
	}
	c.begin()
	c.print("\x00\xff")
	c.exit(&parcaiv1.Exit{Code: 7})
	if p.expect(7, ""); p.stdout.String() != "\x00\xff" || p.stderr.Len() > 0 {
		t.Errorf("got stdout %q, stderr %q", p.stdout.String(), p.stderr.String())
	}
}

func TestJSONEventsHaveLinesOfTheirOwn(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "--json", "-c", "")
	p.Stdout = p.Stderr
	p.begin()
	c := s.accept()
	if c.start.Script == nil || !c.start.GetMergeStderr() {
		t.Errorf("the start is %v", c.start)
	}
	c.begin()
	c.print("half")
	c.exit(&parcaiv1.Exit{Code: 124, TimedOut: true})
	p.expect(124, "half\n"+`{"code":124,"signal":"","staged":false,"timed_out":true,"type":"exit"}`+"\n")
}

func TestAutomaticApplyKeepsTheCommandsStatus(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "--apply", "true").begin()
	s.accept().exit(&parcaiv1.Exit{Outcome: &parcaiv1.Outcome{LeftCount: 1, Left: []*parcaiv1.Left{
		{Path: []byte(".envrc"), Reason: parcaiv1.LeftReason_LEFT_REASON_HELD},
	}}})
	p.expect(0, "held      .envrc")
}

func TestSignalsAreForwarded(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "sleep").begin()
	c := s.accept()
	c.begin()
	c.awaitInputEnd()
	for name, signal := range map[string]syscall.Signal{
		"TERM": syscall.SIGTERM, "QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
	} {
		_ = p.Process.Signal(signal)
		c.awaitSignal(name)
	}
	_ = p.Process.Signal(syscall.SIGTSTP)
	c.awaitSignal("STOP")
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(p.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Fatalf("parcaictl did not stop: %v, %v", status, err)
	}
	_ = p.Process.Signal(syscall.SIGCONT)
	c.awaitSignal("CONT")
	c.exit(&parcaiv1.Exit{})
	p.expect(0, "")
}

// The command may have started by the time that a signal reaches the daemon.
func TestSignalThatCrossesTheStartIsForwarded(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "sleep").begin()
	c := s.accept()
	_ = p.Process.Signal(syscall.SIGTERM)
	c.awaitSignal("TERM")
	c.begin()
	c.exit(&parcaiv1.Exit{Code: 9})
	p.expect(9, "")
}

func TestSignalBeforeTheStartCancels(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "sleep").begin()
	c := s.accept()
	_ = p.Process.Signal(syscall.SIGTERM)
	<-c.stream.Context().Done()
	p.expect(143, "")
}

func TestReaderThatLeavesOrStalls(t *testing.T) {
	for name, status := range map[string]int{"leaves": 141, "stalls": 143} {
		s := newStage(t)
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		p := s.parcaictl("exec", "yes")
		p.Stdout = writer
		p.begin()
		writer.Close()
		c := s.accept()
		c.begin()
		c.print(strings.Repeat("y\n", 1<<20))
		_, _ = reader.Read(make([]byte, 1))
		if name == "leaves" {
			reader.Close()
		} else {
			_ = p.Process.Signal(syscall.SIGTERM)
		}
		if p.expect(status, ""); p.stderr.Len() > 0 {
			t.Errorf("%s: said %q", name, p.stderr.String())
		}
		<-c.stream.Context().Done()
		reader.Close()
	}
}
