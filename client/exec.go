package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Streams connects a command to its caller. Every field may be nil.
//
// The writers and callbacks are used one at a time and in the daemon's order,
// so a slow one slows the command. None is used after Exec returns.
type Streams struct {
	// Stdin is first read once the command runs. Exec does not wait for a Read
	// that is still blocked when the command ends, and drops what it returns.
	Stdin io.Reader
	// A failed write ends the command, and Exec returns that error.
	Stdout, Stderr io.Writer
	// Signals takes names without SIG: "INT". One that would end a process, and
	// comes before the command has started, keeps it from starting.
	Signals <-chan string
	// Resize takes the terminal's new sizes.
	Resize <-chan *parcaiv1.TerminalSize

	// OnStarted comes before any output. An error ends the command.
	OnStarted func() error
	// OnSuspended says that the command has stopped, and waits for "CONT".
	// Without a terminal it follows the delivery of a "STOP" from Signals, and
	// may then run beside the other callbacks.
	OnSuspended func()
	// OnPrompt answers a question. Without it, the answer is no.
	OnPrompt func(*parcaiv1.Prompt) bool
	// Ask replaces OnPrompt. It gets one prompt at a time, but runs beside the
	// writers and the other callbacks. It must return once ctx has ended, and its
	// answer is then dropped; see PromptClosedError.
	Ask func(ctx context.Context, prompt *parcaiv1.Prompt) (yes, remember bool)
	// Answer replaces Ask, under the same rules, and can give any answer. Nil is a no,
	// and the id is filled in.
	Answer func(ctx context.Context, prompt *parcaiv1.Prompt) *parcaiv1.Answer

	OnNotice   func(*parcaiv1.Notice)
	OnProgress func(*parcaiv1.Progress)
	OnProfile  func(*parcaiv1.Profile)
}

// Exec runs one command to its end. A command that fails is no error: see the
// Exit's code. Cancelling ctx ends the command.
func (c *Client) Exec(ctx context.Context, start *parcaiv1.ExecStart, streams Streams) (*parcaiv1.Exit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	call := &execCall{Streams: streams, api: c.api, cancel: cancel, terminal: start.GetTerminal() != nil}
	defer call.forwarding.Wait()
	defer cancel(nil)
	var err error
	if call.stream, err = c.api.Exec(ctx); err != nil {
		return nil, err
	}
	// On io.EOF the daemon has already ended the call, and Recv says why.
	err = call.stream.Send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Start{Start: start}})
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if streams.Stdin == nil {
		call.endStdin()
	}
	// Only the daemon can tell whether the command has started.
	if streams.Signals != nil || streams.Resize != nil {
		call.forwarding.Go(func() { call.forward(ctx) })
	}
	for {
		response, err := call.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("parcaid ended the command without an exit status")
		}
		if err != nil {
			return nil, err
		}
		if exit := response.GetExit(); exit != nil {
			return exit, nil
		}
		if err := call.handle(ctx, response); err != nil {
			return nil, err
		}
	}
}

type execCall struct {
	Streams
	api        parcaiv1.ParcaiClient
	cancel     context.CancelCauseFunc
	terminal   bool
	window     *window
	forwarding sync.WaitGroup
	questions  []*question // in order; only the stream's reader uses it

	sending sync.Mutex // guards stream.Send
	stream  parcaiv1.Parcai_ExecClient
}

// send reports whether the call still lives. If it does not, Recv says why.
func (c *execCall) send(request *parcaiv1.ExecRequest) bool {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.stream.Send(request) == nil
}

func (c *execCall) handle(ctx context.Context, response *parcaiv1.ExecResponse) error {
	switch message := response.GetMessage().(type) {
	case *parcaiv1.ExecResponse_Started:
		return c.begin(ctx, message.Started)
	case *parcaiv1.ExecResponse_Stdout:
		return write(c.Stdout, message.Stdout)
	case *parcaiv1.ExecResponse_Stderr:
		return write(c.Stderr, message.Stderr)
	case *parcaiv1.ExecResponse_StdinAck:
		if c.window != nil {
			c.window.widen(int64(message.StdinAck))
		}
	case *parcaiv1.ExecResponse_Prompt:
		c.prompt(ctx, message.Prompt)
	case *parcaiv1.ExecResponse_PromptClosed:
		c.closePrompt(message.PromptClosed)
	case *parcaiv1.ExecResponse_Suspended:
		if c.OnSuspended != nil && c.terminal {
			c.OnSuspended()
		}
	case *parcaiv1.ExecResponse_Notice:
		tell(c.OnNotice, message.Notice)
	case *parcaiv1.ExecResponse_Progress:
		tell(c.OnProgress, message.Progress)
	case *parcaiv1.ExecResponse_Profile:
		tell(c.OnProfile, message.Profile)
	}
	return nil
}

func (c *execCall) begin(ctx context.Context, started *parcaiv1.Started) error {
	if c.OnStarted != nil {
		if err := c.OnStarted(); err != nil {
			return err
		}
	}
	if c.Stdin != nil {
		c.window = newWindow(int64(started.GetStdinWindow()))
		go c.pumpStdin(ctx)
	}
	return nil
}

func (c *execCall) forward(ctx context.Context) {
	signals, sizes := c.Signals, c.Resize
	for {
		select {
		case <-ctx.Done():
			return
		case size, open := <-sizes:
			if !open {
				sizes = nil
				continue
			}
			c.send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Resize{Resize: size}})
		case name, open := <-signals:
			if !open {
				signals = nil
				continue
			}
			sent := c.send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Signal{Signal: name}})
			if sent && name == "STOP" && !c.terminal && c.OnSuspended != nil {
				c.flush(ctx)
				c.OnSuspended()
			}
		}
	}
}

// flush waits for a round trip. Send only queues, and a caller that stops
// itself would leave the message in its own buffer.
func (c *execCall) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = c.api.GetDaemon(ctx, &parcaiv1.GetDaemonRequest{})
}

func write(to io.Writer, data []byte) error {
	if to == nil {
		return nil
	}
	if _, err := to.Write(data); err != nil {
		return fmt.Errorf("cannot pass on the command's output: %w", err)
	}
	return nil
}

func tell[T any](callback func(T), value T) {
	if callback != nil {
		callback(value)
	}
}
