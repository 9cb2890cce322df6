//go:build unix

package supervisor

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

const (
	// killGrace is how long a killed command has to end by itself.
	killGrace = time.Second
	// killTimeout bounds the wait for a process that even SIGKILL does not end.
	killTimeout = time.Second
)

// command is a running command.
type command struct {
	session, group int
	// wait returns when the command has ended, and reports each suspension meanwhile.
	wait func(suspended func()) protocol.Exit
	// killed is made by kill, and closed when the session is empty.
	killed chan struct{}
}

func (s *supervisor) serveStart(c *call) {
	s.mu.Lock()
	stopping := s.stopping
	if !stopping {
		s.starts.Add(1)
		defer s.starts.Done()
	}
	s.mu.Unlock()
	var running *command
	var master []int
	err := errors.New("the sandbox is stopping")
	if !stopping {
		running, master, err = s.start(c.Request.Command, c.FDs)
	}
	wire.CloseAll(c.FDs)
	if err != nil {
		_ = c.Finish(protocol.Reply{Failure: protocol.Fail(err)})
		return
	}
	s.mu.Lock()
	s.commands[c.ID] = running
	s.mu.Unlock()
	_ = c.Progress(protocol.Reply{}, master...)
	wire.CloseAll(master)

	exit := running.wait(func() { _ = c.Progress(protocol.Reply{Suspended: true}) })
	s.mu.Lock()
	delete(s.commands, c.ID)
	s.mu.Unlock()
	if running.killed != nil {
		<-running.killed
	}
	_ = c.Finish(protocol.Reply{Exit: exit})
}

func (s *supervisor) start(c protocol.Command, streams []int) (_ *command, master []int, _ error) {
	if err := s.system.checkView(); err != nil {
		return nil, nil, err
	}
	program, err := resolve(c)
	if err != nil {
		return nil, nil, err
	}
	if c.Terminal {
		return s.startOnTerminal(program)
	}
	if len(streams) != 3 {
		return nil, nil, protocol.ErrDescriptors
	}
	child, err := s.children.start(func() (int, error) { return program.start(streams, &syscall.SysProcAttr{Setsid: true}) })
	if err != nil {
		return nil, nil, err
	}
	wait := func(func()) protocol.Exit { return exitOf(<-child.ended) }
	return &command{session: child.pid, group: child.pid, wait: wait}, nil, nil
}

func exitOf(status syscall.WaitStatus) protocol.Exit {
	if status.Signaled() {
		return protocol.Exit{Signal: status.Signal()}
	}
	return protocol.Exit{Code: status.ExitStatus()}
}

func (c *command) signal(signal syscall.Signal) error {
	// To kill, 0 and -1 are not groups but far more.
	if c.group <= 1 {
		return os.ErrProcessDone
	}
	err := syscall.Kill(-c.group, signal)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return os.NewSyscallError("kill", err)
}

// kill goes by session, because a shell with job control makes a group per job.
func (s *supervisor) kill(c *command) error {
	if c.killed != nil {
		return nil
	}
	c.killed = make(chan struct{})
	go func() {
		defer close(c.killed)
		s.signalSession(c.session, politeSignals...)
		await(killGrace, func() bool { return s.signalSession(c.session) == 0 })
		await(killTimeout, func() bool { return s.signalSession(c.session, syscall.SIGKILL) == 0 })
	}()
	return nil
}

// signalSession returns how many processes the session has.
func (s *supervisor) signalSession(session int, signals ...syscall.Signal) (members int) {
	for _, pid := range s.system.processes() {
		if sid, err := unix.Getsid(pid); err != nil || sid != session {
			continue
		}
		members++
		for _, signal := range signals {
			_ = syscall.Kill(pid, signal)
		}
	}
	return members
}
