package rig

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// Terminal is a person's terminal, 24 by 80, with one program in its foreground.
type Terminal struct {
	Command *exec.Cmd

	t           testing.TB
	master, tty *os.File
	modes       term.State

	mu     sync.Mutex
	screen []byte
	seen   int
}

// Terminal starts a command on a new terminal.
func (w *World) Terminal(command *exec.Cmd) *Terminal {
	w.t.Helper()
	master, tty, err := pty.Open()
	Check(w.t, err)
	terminal := &Terminal{Command: command, t: w.t, master: master, tty: tty}
	terminal.Resize(24, 80)
	terminal.modes = terminal.currentModes()
	command.Stdin, command.Stdout, command.Stderr = tty, tty, tty
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	Check(w.t, command.Start())
	go func() { _, _ = io.Copy(terminal, master) }()
	w.t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		tty.Close()
		master.Close()
	})
	return terminal
}

// Write puts the program's output on the screen.
func (t *Terminal) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen = append(t.screen, output...)
	return len(output), nil
}

// Type presses keys.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	_, err := t.master.WriteString(keys)
	Check(t.t, err)
}

// Expect waits for output that matches, after what the last call matched.
func (t *Terminal) Expect(pattern string) {
	t.t.Helper()
	expression := regexp.MustCompile(pattern)
	found := poll(func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		match := expression.FindIndex(t.screen[t.seen:])
		if match != nil {
			t.seen += match[1]
		}
		return match != nil
	})
	if !found {
		t.t.Fatalf("want %#q on the terminal, which shows:\n%q", pattern, t.Screen())
	}
}

// Screen returns all output so far.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.screen)
}

// Resize changes the window's size.
func (t *Terminal) Resize(rows, columns uint16) {
	t.t.Helper()
	Check(t.t, pty.Setsize(t.tty, &pty.Winsize{Rows: rows, Cols: columns}))
}

// Changed says whether the terminal's modes differ from those it began with.
func (t *Terminal) Changed() bool { return t.currentModes() != t.modes }

func (t *Terminal) currentModes() term.State {
	t.t.Helper()
	state, err := term.GetState(int(t.master.Fd()))
	Check(t.t, err)
	return *state
}

// Ends waits for the program, and wants that status and the terminal's modes restored.
func (t *Terminal) Ends(status int) {
	t.t.Helper()
	if err := t.Command.Wait(); Status(err) != status {
		t.t.Fatalf("want status %d, got %v; the terminal shows:\n%q", status, err, t.Screen())
	}
	if t.Changed() {
		t.t.Error("the terminal's modes were not restored")
	}
}
