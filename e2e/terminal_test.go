//go:build linux

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

const (
	ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"

	prompt     = `\[parcai\] [^\n]*[$%] `
	exitPrompt = `\[a\]pply, \[r\]eview, \[d\]iff, \[k\]eep or \[dis\]card\? \(keep\) `
	// sleeper says "asleep" in a way that the echo of the typed line does not.
	sleeper = `sh -c 'echo a""sleep; exec sleep 600'`
)

func openShell(w *rig.World, flags ...string) *rig.Terminal {
	terminal := w.Terminal(w.Ctl(append([]string{"shell"}, flags...)...))
	terminal.Expect(prompt)
	return terminal
}

func TestTerminalIsPrivateAndFollowsResizes(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	terminal := w.Terminal(w.Ctl("exec", "-c", `echo terminals: /dev/pts/[0-9]*; echo direct >/dev/tty; stty size
		until test "$(stty size)" = "50 132"; do sleep 0.05; done; echo resized; read line; echo "read $line"; exit 3`))
	terminal.Expect(`^terminals: /dev/pts/0\r\ndirect\r\n24 80\r\n`)
	terminal.Resize(50, 132)
	terminal.Expect("resized")
	terminal.Type("words\r")
	terminal.Expect("^\r\nwords\r\nread words\r\n")
	terminal.Ends(3)

	if got := w.Run("exec", "-t", "-c", "test -t 1 && echo terminal"); got != "terminal\r\n" {
		t.Errorf("-t in a pipe: got %q", got)
	}
	w.Terminal(w.Ctl("exec", "-t=false", "--", "test", "-t", "1")).Ends(1)
}

func TestTerminalIsRestoredOnEveryExit(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, test := range []struct {
		name   string
		end    func(*rig.Terminal) error
		status int
	}{
		{"Ctrl-C", func(terminal *rig.Terminal) error { terminal.Type(ctrlC); return nil }, 130},
		{"TERM", func(terminal *rig.Terminal) error { return terminal.Command.Process.Signal(syscall.SIGTERM) }, 143},
		{"the daemon dies", func(*rig.Terminal) error { return syscall.Kill(w.Daemon().PID, syscall.SIGKILL) }, 125},
	} {
		t.Log(test.name)
		terminal := w.Terminal(w.Ctl("exec", "-c", "stty -echo; "+sleeper))
		terminal.Expect("asleep")
		if !terminal.Changed() {
			t.Error("the terminal is not raw")
		}
		rig.Check(t, test.end(terminal))
		terminal.Ends(test.status)
	}
	w.Terminal(w.Ctl("exec", "--timeout", "100ms", "--", "sleep", "600")).Ends(124)
	w.Terminal(w.Ctl("exec", "--", "no-such-program")).Ends(127)
}

func TestJobControlInTheShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "sh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			terminal := openShell(rig.New(t), "--shell", rig.Need(t, shell))
			terminal.Type("sh -c 'echo wait\"\"ing; read line; echo \"read $line\"; exec sleep 600'\r")
			terminal.Expect("waiting")
			terminal.Type(ctrlZ)
			terminal.Expect("Stopped|suspended")
			terminal.Expect(prompt)
			terminal.Type("fg\r")
			terminal.Expect("sleep 600")
			terminal.Type("this\r")
			terminal.Expect("read this")
			terminal.Type(ctrlC)
			terminal.Expect(prompt)
			terminal.Type("exit $?\r")
			terminal.Ends(130)
		})
	}
}

func TestExecIsAJobOfTheHostsShell(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "PS1=host> ")
	w.Write("job.sh", `echo waiting; read line; echo "read $line"; exit 5`)
	terminal := w.Terminal(w.Command(rig.Need(t, "bash"), "--norc", "-i"))
	terminal.Expect("host> ")
	terminal.Type("parcaictl exec -- sh job.sh\r")
	terminal.Expect("waiting")
	terminal.Type(ctrlZ)
	terminal.Expect("(?s)Stopped.*host> ")
	terminal.Type("fg\r")
	terminal.Expect("job.sh")
	terminal.Type("this\n")
	terminal.Expect("(?s)read this.*host> ")
	terminal.Type("exit $?\r")
	terminal.Ends(5)
}

func TestShellAsksAboutItsChanges(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, keys, onHost string
		staged             bool
	}{
		{"apply", "a\r", "new\n", false},
		{"discard", "dis\r", "old\n", false},
		{"keep", "k\r", "old\n", true},
		{"no answer", ctrlD, "old\n", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Env = append(w.Env, "PAGER=")
			w.Write("notes", "old\n")
			terminal := w.Terminal(w.Command(rig.Program("parcai")))
			terminal.Expect(prompt)
			terminal.Type("echo new >notes; exit 3\r")
			terminal.Expect(`(?s)modified +notes.*` + exitPrompt)
			terminal.Type("d\r")
			terminal.Expect(`(?s)-old.*\+new.*` + exitPrompt)
			terminal.Type(test.keys)
			terminal.Ends(3)
			if got, staged := w.Read("notes"), w.Run("diff") != ""; got != test.onHost || staged != test.staged {
				t.Errorf("the host has %q; staged: %t", got, staged)
			}
		})
	}
}

func TestExecOnATerminalMentionsStagedChanges(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	terminal := w.Terminal(w.Ctl("exec", "--", "touch", "new"))
	terminal.Expect("changes are staged")
	terminal.Ends(0)
}

func TestHistorySurvivesARestart(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Env = append(w.Env, "SHELL="+rig.Need(t, shell))
			terminal := openShell(w)
			terminal.Type("echo $((6 * 7))-$ZDOTDIR\r")
			terminal.Expect(`(?s)42-/.*` + prompt)
			w.Run("daemon", "stop")

			terminal = openShell(w)
			terminal.Type("\x10\r") // Ctrl-P recalls the last line.
			terminal.Expect(`(?s)42-/.*` + prompt)
			terminal.Type(ctrlD)
			terminal.Ends(0)
			if got := w.Read(w.Home + "/.sandbox/" + shell + "_history"); got != "" {
				t.Errorf("the real home has the history: %q", got)
			}
		})
	}
}

func TestTerminalIsAskedForTrust(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Outside+"/table", "rows\n")
	w.Write(".parcai.json", `{"allow": ["../../outside"]}`)
	read := func(flags ...string) *rig.Terminal {
		return w.Terminal(w.Ctl(append(append([]string{"exec"}, flags...), "--", "cat", w.Outside+"/table")...))
	}
	read("--no-prompt").Ends(1)
	for _, test := range []struct {
		keys   string
		status int
	}{{"\r", 1}, {ctrlC, 130}, {"y\r", 0}} {
		terminal := read()
		terminal.Expect(`(?s)/outside.*\[y/N\] `)
		terminal.Type(test.keys)
		terminal.Ends(test.status)
	}
	terminal := read()
	terminal.Expect("rows")
	terminal.Ends(0)
	if strings.Contains(terminal.Screen(), "[y/N]") {
		t.Errorf("asked again: %q", terminal.Screen())
	}
}
