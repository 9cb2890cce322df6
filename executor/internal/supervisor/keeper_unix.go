//go:build unix

package supervisor

import (
	"errors"
	"fmt"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

// A keeper does for a command on a terminal what a shell would. Were the command
// itself the session's leader, the kernel would ignore Ctrl-Z, and its exit would
// hang up on what it left in the background.

// report goes from a keeper to the supervisor: first the start, last the exit.
type report struct {
	Failure   *protocol.Failure
	Group     int
	Suspended bool
	Exit      protocol.Exit
}

// startOnTerminal also returns the terminal's master.
func (s *supervisor) startOnTerminal(p program) (*command, []int, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	defer master.Close()
	defer slave.Close()
	terminal := int(slave.Fd())
	err = errors.Join(expectUTF8(terminal), unix.IoctlSetWinsize(terminal, unix.TIOCSWINSZ, &unix.Winsize{Row: p.Rows, Col: p.Columns}))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot set up the terminal: %w", err)
	}
	forDaemon, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot pass on the terminal: %w", err)
	}
	running, err := s.startKeeper(p, uintptr(terminal))
	if err != nil {
		unix.Close(forDaemon)
		return nil, nil, err
	}
	return running, []int{forDaemon}, nil
}

// expectUTF8 makes a terminal erase whole characters.
func expectUTF8(terminal int) error {
	modes, err := unix.IoctlGetTermios(terminal, getTermios)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(terminal, setTermios, modes)
}

func (s *supervisor) startKeeper(p program, terminal uintptr) (*command, error) {
	conn, far, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	keeper, err := s.children.start(func() (int, error) {
		return syscall.ForkExec(s.system.self(), []string{protocol.RoleKeeper}, &syscall.ProcAttr{
			Files: []uintptr{terminal, terminal, terminal, far.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: true},
		})
	})
	far.Close()
	if err == nil {
		err = conn.Send(p)
	}
	var first report
	if err == nil {
		first, err = receiveReport(conn)
	}
	if err != nil || first.Failure != nil {
		conn.Close()
		if keeper.ended != nil {
			<-keeper.ended
		}
		if err != nil {
			return nil, fmt.Errorf("cannot start the terminal's keeper: %w", err)
		}
		return nil, first.Failure.Err()
	}
	wait := func(suspended func()) protocol.Exit {
		defer conn.Close()
		last, err := receiveReport(conn)
		for ; err == nil && last.Suspended; last, err = receiveReport(conn) {
			suspended()
		}
		status := <-keeper.ended
		if err != nil {
			return exitOf(status)
		}
		return last.Exit
	}
	return &command{session: keeper.pid, group: first.Group, wait: wait}, nil
}

func receiveReport(conn *wire.Conn) (r report, err error) {
	fds, err := conn.Receive(&r)
	wire.CloseAll(fds)
	return r, err
}

// RunKeeper is a terminal's keeper. Its standard streams are the terminal.
func RunKeeper() error {
	conn, err := begin()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := unblockSignals(); err != nil {
		return err
	}
	var p program
	if _, err := conn.Receive(&p); err != nil {
		return err
	}
	pid, err := p.start([]int{0, 1, 2}, &syscall.SysProcAttr{Foreground: true})
	if err != nil {
		return conn.Send(report{Failure: protocol.Fail(err)})
	}
	if err := conn.Send(report{Group: pid}); err != nil {
		return err
	}
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return err
		case status.Stopped():
			_ = conn.Send(report{Suspended: true})
		default:
			// When a leader exits, the foreground group gets SIGHUP.
			signal.Ignore(syscall.SIGTTOU)
			_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, syscall.Getpgrp())
			return conn.Send(report{Exit: exitOf(status)})
		}
	}
}
