package console

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/parcai/parcai/internal/problem"
)

const pagerHint = "set PAGER to another program, or to nothing"

// Pager shows text on a terminal through $PAGER or less, which the first write starts.
type Pager struct {
	terminal   *os.File
	program    *exec.Cmd // nil without a pager
	input      io.WriteCloser
	interrupts chan os.Signal
}

// NewPager returns a Pager, which must be finished.
func NewPager(terminal *os.File) *Pager {
	return &Pager{terminal: terminal, program: pagerCommand(), interrupts: make(chan os.Signal, 1)}
}

func (p *Pager) Write(text []byte) (int, error) {
	if p.program == nil || len(text) == 0 {
		return p.terminal.Write(text)
	}
	if p.input == nil {
		if err := p.start(); err != nil {
			return 0, problem.New("cannot start the pager: %w", err).Hint(pagerHint)
		}
	}
	return p.input.Write(text)
}

func (p *Pager) start() error {
	p.program.Stdout, p.program.Stderr = p.terminal, os.Stderr
	if _, set := os.LookupEnv("LESS"); !set {
		p.program.Env = append(os.Environ(), "LESS=FRX")
	}
	input, err := p.program.StdinPipe()
	if err == nil {
		err = p.program.Start()
	}
	if err != nil {
		return err
	}
	p.input = input
	// Ctrl-C is the pager's key. Dying of it would leave the pager and the shell to share the terminal.
	signal.Notify(p.interrupts, syscall.SIGINT, syscall.SIGQUIT)
	return nil
}

// Finish waits for the reader to quit. It returns the writer's error, unless
// that only says that the reader quit early.
func (p *Pager) Finish(writeErr error) error {
	if p.input == nil {
		return writeErr
	}
	defer signal.Stop(p.interrupts)
	p.input.Close()
	if err := p.program.Wait(); err != nil && p.program.ProcessState.ExitCode() > 0 && len(p.interrupts) == 0 {
		return problem.New("the pager failed: %w", err).Hint(pagerHint)
	}
	if errors.Is(writeErr, syscall.EPIPE) {
		return nil
	}
	return writeErr
}

func pagerCommand() *exec.Cmd {
	if line, set := os.LookupEnv("PAGER"); set {
		if strings.TrimSpace(line) == "" {
			return nil
		}
		return exec.Command("/bin/sh", "-c", line)
	}
	if less, err := exec.LookPath("less"); err == nil && os.Getenv("TERM") != "dumb" {
		return exec.Command(less, "-FRX")
	}
	return nil
}
