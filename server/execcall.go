package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"syscall"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

// execCall is the two directions of one Exec stream.
type execCall struct {
	// ctx ends when the client leaves or breaks the protocol, or the call is over.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// starting is ctx for all that leads up to the start. An interruption ends it too.
	starting  context.Context
	interrupt context.CancelCauseFunc
	inbox     *inbox.Inbox
	// party is nil if the client cannot answer.
	party *inbox.Party
	// relaying keeps prompts in order.
	relaying sync.Mutex
	stdin    *inputQueue
	// begun is closed by begin, after the client has been told.
	begun chan struct{}

	control sync.Mutex
	process *executor.Process
	// early is what the client asked of the process before there was one.
	early []func(*executor.Process)

	sending sync.Mutex
	stream  parcaiv1.Parcai_ExecServer
	over    bool
}

func newExecCall(stream parcaiv1.Parcai_ExecServer, prompts *inbox.Inbox, canPrompt bool) *execCall {
	c := &execCall{stream: stream, inbox: prompts, stdin: newInputQueue(), begun: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(stream.Context())
	c.starting, c.interrupt = context.WithCancelCause(c.ctx)
	if canPrompt {
		c.party = prompts.Caller()
		go c.followPrompts()
	}
	go c.receive()
	return c
}

func (c *execCall) close() {
	c.cancel(nil)
	c.stdin.abandon()
	c.sending.Lock()
	defer c.sending.Unlock()
	c.over = true
}

// contain is deferred on each goroutine that works for the call, so that a panic there ends the call alone.
func (c *execCall) contain() {
	if cause := recover(); cause != nil {
		c.cancel(parallel.Bug(cause))
	}
}

// send blocks while the client does not read, which holds back this command alone.
func (c *execCall) send(response *parcaiv1.ExecResponse) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.over {
		return io.ErrClosedPipe
	}
	c.over = response.GetExit() != nil
	return c.stream.Send(response)
}

func (c *execCall) exit(exit *parcaiv1.Exit) error {
	return c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Exit{Exit: exit}})
}

// tell fails if the client has left.
func (c *execCall) tell(notice problem.Notice) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Notice{Notice: noticeMessage(notice)}})
}

func (c *execCall) notify(notices ...problem.Notice) {
	for _, notice := range notices {
		_ = c.tell(notice)
	}
}

func (c *execCall) progress() (report session.Progress, done func()) {
	return sendProgress(func(progress *parcaiv1.Progress) {
		_ = c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Progress{Progress: progress}})
	})
}

// relayPrompts sends the prompts that have opened or closed since the last call.
func (c *execCall) relayPrompts() {
	if c.party == nil {
		return
	}
	c.relaying.Lock()
	defer c.relaying.Unlock()
	for _, event := range c.party.Take() {
		if event.Answer != nil {
			_ = c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_PromptClosed{PromptClosed: closedMessage(event)}})
		} else {
			_ = c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Prompt{Prompt: promptMessage(event.Prompt)}})
		}
	}
}

func (c *execCall) followPrompts() {
	defer c.contain()
	for {
		select {
		case <-c.party.News:
			c.relayPrompts()
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *execCall) receive() {
	if c.party != nil {
		defer c.party.Leave()
	}
	defer c.contain()
	for {
		request, err := c.stream.Recv()
		if errors.Is(err, io.EOF) {
			c.stdin.end()
			return
		}
		if err == nil {
			err = c.handle(request)
		}
		if err != nil {
			c.cancel(err)
			return
		}
	}
}

func (c *execCall) handle(request *parcaiv1.ExecRequest) error {
	switch message := request.GetMessage().(type) {
	case *parcaiv1.ExecRequest_Stdin:
		c.stdin.push(message.Stdin)
	case *parcaiv1.ExecRequest_StdinEnd:
		c.stdin.end()
	case *parcaiv1.ExecRequest_Resize:
		return c.withProcess(func(process *executor.Process) { _ = process.Resize(sizeOf(message.Resize)) })
	case *parcaiv1.ExecRequest_Signal:
		signal := signalNamed(message.Signal)
		if signal == 0 {
			return misuse{problem.New("there is no signal %q", message.Signal).Hint(`name it without SIG, as in "INT"`)}
		}
		// A start that is too far on to be given up gets the signal at once.
		err := c.withProcess(func(process *executor.Process) { _ = process.Signal(signal) })
		if endsProcess(signal) {
			c.interrupt(interruption(signal))
		}
		return err
	case *parcaiv1.ExecRequest_Answer:
		if c.party != nil {
			// Someone else may have been first.
			_, _ = c.inbox.Answer(message.Answer.GetId(), answerOf(c.ctx, message.Answer, inbox.ByCaller), c.party)
		}
	default:
		return misuse{problem.New("a message is empty, or a second `start`")}
	}
	return nil
}

// interruption is a signal that kept a command from starting.
type interruption syscall.Signal

func (i interruption) Error() string {
	return "SIG" + signalName(syscall.Signal(i)) + " came before the command started"
}

func (c *execCall) withProcess(act func(*executor.Process)) error {
	const maxEarly = 64
	c.control.Lock()
	defer c.control.Unlock()
	switch {
	case c.process != nil:
		act(c.process)
	case len(c.early) < maxEarly:
		c.early = append(c.early, act)
	default:
		return misuse{problem.New("more than %d signals and resizes came before the command started", maxEarly)}
	}
	return nil
}

// connectOutput sends the command's output to the client, and returns the end of its error stream.
func (c *execCall) connectOutput(process *executor.Command, merge bool) *tail {
	errorTail := &tail{}
	afterBegin := func(response *parcaiv1.ExecResponse) error {
		defer c.contain()
		select {
		case <-c.begun:
			return c.send(response)
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	process.Stdout = chunkWriter(func(chunk []byte) error {
		return afterBegin(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Stdout{Stdout: chunk}})
	})
	if merge || process.Terminal != nil {
		process.Stdout = io.MultiWriter(errorTail, process.Stdout)
	} else {
		process.Stderr = io.MultiWriter(errorTail, chunkWriter(func(chunk []byte) error {
			return afterBegin(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Stderr{Stderr: chunk}})
		}))
	}
	process.Suspended = func() {
		// Not here, where a slow client would hold up the sandbox's other commands.
		go func() {
			_ = afterBegin(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Suspended{Suspended: &parcaiv1.Suspended{}}})
		}()
	}
	return errorTail
}

// begin connects the client to the process that has just started.
func (c *execCall) begin(process *executor.Process, input io.WriteCloser) {
	c.control.Lock()
	c.process = process
	for _, act := range c.early {
		act(process)
	}
	c.control.Unlock()
	_ = c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Started{Started: &parcaiv1.Started{StdinWindow: stdinWindow}}})
	close(c.begun)
	go func() {
		defer c.contain()
		c.stdin.feed(input, func(consumed int) {
			_ = c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_StdinAck{StdinAck: uint32(consumed)}})
		})
	}()
}

// tail keeps the end of a stream, where the reason for a failure stands.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

const tailSize = 4096

func (t *tail) has(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Contains(t.kept, []byte(text))
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data[max(len(data)-tailSize, 0):]...)
	t.kept = t.kept[max(len(t.kept)-tailSize, 0):]
	return len(data), nil
}
