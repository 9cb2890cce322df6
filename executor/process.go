package executor

import (
	"errors"
	"io"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/problem"
)

// Process is a command that has started.
type Process struct {
	sandbox *Sandbox
	id      uint64
	streams

	// done is closed once exit and err are set and the output is delivered.
	done chan struct{}
	exit Exit
	err  error
}

// Start runs a command as the leader of a new session.
func (s *Sandbox) Start(c Command) (*Process, error) {
	if s.sockets != nil {
		if err := s.sockets.Check(); err != nil {
			return nil, err
		}
	}
	defer s.attend(s.client.Close)()
	p := &Process{sandbox: s, done: make(chan struct{})}
	replies, err := p.start(c)
	if err != nil {
		p.abandon()
		if errors.Is(err, wire.ErrTooLarge) {
			return nil, protocol.ErrTooLong
		}
		return nil, s.explain(err)
	}
	for _, output := range p.outputs {
		go output.pump()
	}
	go p.follow(replies, c.Suspended)
	return p, nil
}

func (p *Process) start(c Command) (<-chan wire.Reply[protocol.Reply], error) {
	command := protocol.Command{Argv: c.Argv, Env: c.Env, Dir: c.Dir, Umask: c.Umask}
	var fds []int
	var err error
	if c.Terminal != nil {
		command.Terminal, command.Rows, command.Columns = true, c.Terminal.Rows, c.Terminal.Columns
	} else if fds, err = p.openPipes(c.Stdout, c.Stderr); err != nil {
		return nil, err
	}
	id, replies, err := p.sandbox.client.Stream(protocol.Request{Op: protocol.Start, Command: command}, fds...)
	p.closeFarEnds()
	if err != nil {
		return nil, err
	}
	p.id = id
	first, ok := <-replies
	if !ok {
		return nil, wire.ErrClosed
	}
	if first.Body.Failure != nil || c.Terminal == nil {
		wire.CloseAll(first.FDs)
		return replies, first.Body.Failure.Err()
	}
	if err := p.adoptTerminal(first.FDs, c.Stdout); err != nil {
		p.Kill()
		return nil, err
	}
	return replies, nil
}

// follow frees everything by itself, so a caller need not Wait.
func (p *Process) follow(replies <-chan wire.Reply[protocol.Reply], suspended func()) {
	defer p.sandbox.attend(nil)()
	exited := false
	for reply := range replies {
		wire.CloseAll(reply.FDs)
		switch {
		case !reply.Body.Suspended:
			p.exit, exited = Exit(reply.Body.Exit), true
		case suspended != nil:
			suspended()
		}
	}
	p.finish()
	if !exited {
		p.err = p.sandbox.explain(wire.ErrClosed)
	}
	close(p.done)
}

// Stdin is the command's input. On a terminal, Close types end-of-file and does
// not hang up. Once the command has exited, a Write fails, even a blocked one.
func (p *Process) Stdin() io.WriteCloser { return p.stdin }

// Signal signals the command's process group. On a terminal, SIGINT, SIGQUIT and
// SIGTSTP go to the foreground group, as their keys do. After the command's exit
// it returns [os.ErrProcessDone].
func (p *Process) Signal(signal syscall.Signal) error {
	if hasKey(signal) && p.terminal != nil {
		return p.terminal.signal(signal)
	}
	_, err := p.sandbox.call(protocol.Request{Op: protocol.Signal, Target: p.id, Signal: signal})
	return err
}

// Resize sets the size of the command's terminal.
func (p *Process) Resize(size Size) error {
	if p.terminal == nil {
		return problem.New("the command has no terminal to resize").Hint("start it with a terminal")
	}
	return p.terminal.resize(size)
}

// Kill sends SIGTERM and SIGHUP to every process in the command's session, and a
// second later SIGKILL. It returns at once; Wait returns when they are gone. After
// the command's exit it does nothing, so background processes live on.
func (p *Process) Kill() {
	// This fails only when the command, or the whole sandbox, has ended already.
	_, _ = p.sandbox.call(protocol.Request{Op: protocol.Kill, Target: p.id})
}

// Wait returns after the command's exit and the last write of its output. An
// error means that the sandbox died first.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.exit, p.err
}
