// Package console handles the user's terminal: raw mode, keys, questions and the pager.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// Asker puts questions on the controlling terminal, never on a command's stdin.
type Asker struct {
	// TTY is the controlling terminal.
	TTY *os.File
}

// NewAsker returns nil when nobody can be asked: stderr is no terminal, this is
// a background job, or there is no controlling terminal.
func NewAsker() *Asker {
	if !term.IsTerminal(syscall.Stderr) {
		return nil
	}
	return NewApprover()
}

// NewApprover is NewAsker for questions that hold a command up, which are worth
// asking wherever stderr goes.
func NewApprover() *Asker {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if !Foreground(int(tty.Fd())) {
		tty.Close()
		return nil
	}
	return &Asker{TTY: tty}
}

// Choose asks until the answer is one of the choices or its start. An empty
// answer, and the end of input, pick the first.
func (a *Asker) Choose(question string, choices ...string) string {
	return choose(a.TTY, a.TTY, question, choices)
}

func choose(in io.Reader, out io.Writer, question string, choices []string) string {
	for {
		fmt.Fprint(out, question, " ")
		line, err := readLine(in)
		if err != nil {
			fmt.Fprintln(out)
			return choices[0]
		}
		if choice := match(line, choices); choice != "" {
			return choice
		}
		fmt.Fprintf(out, "Answer one of: %s.\n", strings.Join(choices, ", "))
	}
}

// match returns the choice that an answer is the start of, or "". An ambiguous
// answer takes the earlier choice, so callers list the safer first.
func match(answer string, choices []string) string {
	answer = strings.ToLower(strings.TrimSpace(answer))
	for _, choice := range choices {
		if strings.HasPrefix(choice, answer) {
			return choice
		}
	}
	return ""
}

// readLine reads by the byte, so it takes nothing meant for the next reader.
func readLine(in io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(in, next); err != nil {
			return "", err
		}
		// Ctrl-C and Ctrl-D come as bytes when another program has made the terminal raw.
		if next[0] == '\x03' || next[0] == '\x04' {
			return "", io.EOF
		}
		if next[0] == '\n' || next[0] == '\r' {
			return string(line), nil
		}
	}
}
