package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/console"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// job stands in for a sandboxed command, as a process of the caller's shell.
// One goroutine makes the call; the one in run handles signals.
type job struct {
	*app
	start *parcaiv1.ExecStart
	stdio stdio
	// asker is nil when nobody can be asked; keys, when stdin is no terminal.
	asker *console.Asker
	keys  *console.Keys
	// refuse answers the open question with no. It is nil while Ctrl-C means something else.
	refuse     atomic.Pointer[context.CancelCauseFunc]
	outputHold outputHold
	// overlay is nil unless prompts cover an agent's screen.
	overlay *overlay

	stdout, stderr output
	profile        *parcaiv1.Profile

	// calling lets the call begin. It is read only once signals are caught, so
	// that none is lost on the command, or leaves the terminal raw.
	calling   chan struct{}
	started   atomic.Bool
	caught    chan os.Signal
	suspended chan struct{}
	// dismissed says that a signal told this process to go.
	dismissed bool

	signals chan string
	sizes   chan *parcaiv1.TerminalSize
}

type callResult struct {
	exit *parcaiv1.Exit
	err  error
}

func newJob(a *app, start *parcaiv1.ExecStart, streams stdio, asker *console.Asker) *job {
	const backlog = 16
	j := &job{
		app: a, start: start, stdio: streams, asker: asker,
		calling: make(chan struct{}), caught: make(chan os.Signal, backlog), suspended: make(chan struct{}, 1),
		signals: make(chan string, backlog), sizes: make(chan *parcaiv1.TerminalSize, 1),
	}
	j.stdout.file, j.stderr.file, j.stderr.reporter = os.Stdout, os.Stderr, &a.reporter
	if asker != nil {
		j.stderr.outputHold = &j.outputHold
		if streams.stdoutTerminal {
			j.stdout.outputHold = &j.outputHold
		}
	}
	if streams.merged {
		j.stdout.reporter = &a.reporter
	}
	if start.GetTerminal() != nil && streams.stdinTerminal {
		a.raw = console.NewRaw(syscall.Stdin)
	}
	j.overlay = newOverlay(j)
	return j
}

// run returns with the terminal restored. If it returns early, the end of the
// process ends the call, and the daemon ends the command.
func (j *job) run() (*parcaiv1.Exit, error) {
	streams := client.Streams{
		Stdout: &j.stdout, Stderr: &j.stderr, Signals: j.signals, Resize: j.sizes,
		OnStarted: j.onStarted, Answer: j.ask, OnNotice: j.tell, OnProgress: j.progress,
		OnSuspended: func() { offer(j.suspended, struct{}{}) },
		OnProfile:   func(profile *parcaiv1.Profile) { j.profile = profile },
	}
	if j.stdio.stdinTerminal {
		var err error
		if j.keys, err = console.NewKeys(syscall.Stdin); err != nil {
			return nil, err
		}
		defer j.keys.Close()
		streams.Stdin = j.keys
	} else if !j.stdio.noInput {
		streams.Stdin = os.Stdin
	}
	if j.raw != nil {
		defer j.raw.Close()
	}
	if j.overlay != nil {
		streams.Stdin = j.overlay.input
		defer j.uncover()
	}
	done := make(chan callResult, 1)
	go func() {
		var result callResult
		_, result.err = j.connect()
		if result.err == nil {
			j.calling <- struct{}{}
			result.exit, result.err = j.client.Exec(j.ctx, j.start, streams)
		}
		done <- result
	}()
	// Catching signals takes a thread and a while, so connecting does not wait for it.
	signal.Notify(j.caught, j.signalsToCatch()...)
	return j.supervise(done)
}

// takeAsker returns who can be asked now that the command has ended, if anyone.
// It gives Ctrl-C its usual meaning back.
func (j *job) takeAsker() *console.Asker {
	signal.Stop(j.caught)
	if j.dismissed || !console.Foreground(syscall.Stderr) {
		return nil
	}
	return j.asker
}

// offer sends unless the channel is full. Signals may be merged like that.
func offer[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}
