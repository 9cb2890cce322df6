package cli

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/parcai/parcai/internal/cli/console"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// stdio describes this process's standard streams.
type stdio struct {
	stdinTerminal, stdoutTerminal, stderrTerminal bool
	// noInput says that stdin is /dev/null.
	noInput bool
	// merged says that stdout and stderr are one file.
	merged bool
}

func inspectStdio() stdio {
	in, _ := os.Stdin.Stat()
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	null, _ := os.Stat(os.DevNull)
	return stdio{
		stdinTerminal:  term.IsTerminal(syscall.Stdin),
		stdoutTerminal: term.IsTerminal(syscall.Stdout),
		stderrTerminal: stderrIsTerminal(),
		noInput:        os.SameFile(in, null),
		merged:         os.SameFile(out, errs),
	}
}

func (s stdio) allTerminals() bool { return s.stdinTerminal && s.stdoutTerminal && s.stderrTerminal }

func terminalSize() *parcaiv1.TerminalSize {
	rows, columns := console.Size()
	return &parcaiv1.TerminalSize{Rows: uint32(rows), Columns: uint32(columns)}
}

// output passes on one of the command's streams.
type output struct {
	file *os.File
	// reporter is set when parcai's own words go to the same file.
	reporter *reporter
	// outputHold is set when questions are asked on the same terminal.
	outputHold *outputHold
	// screen is set when questions cover what is drawn.
	screen *console.Screen
	// writingSince is when the current write began, or nil.
	writingSince atomic.Pointer[time.Time]
}

func (o *output) Write(data []byte) (int, error) {
	if o.outputHold != nil {
		return o.outputHold.write(o, data)
	}
	return o.write(data)
}

func (o *output) write(data []byte) (int, error) {
	if o.reporter != nil && len(data) > 0 {
		o.reporter.clearProgress()
		o.reporter.midLine.Store(data[len(data)-1] != '\n')
	}
	if o.screen != nil {
		o.screen.Follow(data)
	}
	o.writingSince.Store(new(time.Now()))
	defer o.writingSince.Store(nil)
	for written := 0; ; {
		n, err := o.file.Write(data[written:])
		written += n
		if !errors.Is(err, syscall.EAGAIN) {
			return written, err
		}
		// Another program that shares the file has made it non-blocking.
		console.AwaitWritable(o.file)
	}
}

// stuck reports whether a write has waited for its reader for longer than limit.
func (o *output) stuck(limit time.Duration) bool {
	since := o.writingSince.Load()
	return since != nil && time.Since(*since) > limit
}
