package executor

import (
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func onTerminal(argv ...string) Command {
	return Command{Argv: argv, Terminal: &Size{Rows: 24, Columns: 80}}
}

func TestTerminalIsPrivateAndResizes(t *testing.T) {
	r := newSession(t).box().start(onTerminal("sh", "-c", "tty; stty -a | grep -o ' iutf8'; stty size </dev/tty; read _; stty size; exit 4"))
	r.await("24 80")
	check(r.Resize(Size{Rows: 50, Columns: 132}))
	r.send("\n")
	if got, want := r.ends(Exit{Code: 4}), "/dev/pts/0\r\n iutf8\r\n24 80\r\n\r\n50 132\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClosingTerminalInputTypesEOF(t *testing.T) {
	b := newSession(t).box()
	for input, count := range map[string]string{"": "0", "line\n": "5", "unfinished": "10"} {
		r := b.start(onTerminal("sh", "-c", `echo "[$(wc -c)]"`))
		r.send(input)
		check(r.Stdin().Close())
		if got := r.ends(Exit{}); !strings.Contains(got, "["+count+"]") {
			t.Errorf("%q: got %q", input, got)
		}
	}
}

func TestControlKeys(t *testing.T) {
	c, suspended := onTerminal("sh", "-c", "echo ready; exec sed 's/^/got /'"), make(chan bool)
	c.Suspended = func() { suspended <- true }
	r := newSession(t).box().start(c)
	r.await("ready")
	r.send("\x1a")
	<-suspended
	check(r.Signal(syscall.SIGCONT))
	r.send("one\n")
	r.await("got one")
	check(r.Signal(syscall.SIGTSTP))
	<-suspended
	check(r.Signal(syscall.SIGCONT))
	r.send("\x03")
	r.ends(Exit{Signal: syscall.SIGINT})
}

func TestInteractiveShellHasJobControl(t *testing.T) {
	testkit.Need(t, "bash")
	b := newSession(t).box()
	r := b.start(onTerminal("bash", "--norc", "-i"))
	r.send("sh -c 'echo job$((1+1)); exec sleep 600'\n")
	r.await("job2")
	r.send("\x1a")
	r.await("Stopped")
	r.send("sh -c 'echo job$((1+2)); exec sleep 600'\n")
	r.await("job3")
	check(r.Signal(syscall.SIGINT))
	r.send("echo status$?\n")
	r.await("status130")
	r.Kill()
	if must(r.Wait()); must(b.Busy()) {
		t.Error("the stopped job survived Kill")
	}
}
