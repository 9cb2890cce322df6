//go:build unix

package executor

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/wire"
)

// terminal is the master side of a command's terminal. Its output closes it.
type terminal struct {
	master *os.File
	exited atomic.Bool

	typing  sync.Mutex
	midLine bool
	closed  bool
}

func (t *terminal) Write(data []byte) (int, error) {
	t.typing.Lock()
	defer t.typing.Unlock()
	if t.closed {
		return 0, os.ErrClosed
	}
	n, err := t.master.Write(data)
	if n > 0 {
		t.midLine = data[n-1] != '\n' && data[n-1] != '\r'
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = os.ErrClosed
	}
	return n, err
}

// Close types end-of-file.
func (t *terminal) Close() error {
	t.typing.Lock()
	defer t.typing.Unlock()
	if t.closed {
		return nil
	}
	t.closed = true
	var modes *unix.Termios
	err := t.control(func(fd int) (err error) {
		modes, err = unix.IoctlGetTermios(fd, ioctlGetTermios)
		return err
	})
	if err == nil {
		keys := []byte{modes.Cc[unix.VEOF]}
		if t.midLine && modes.Lflag&unix.ICANON != 0 {
			// The first only hands over the unfinished line.
			keys = append(keys, keys[0])
		}
		_, err = t.master.Write(keys)
	}
	if t.exited.Load() || errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}

func (t *terminal) commandExited() {
	t.exited.Store(true)
	// This fails only when the master is closed, which ends writes as well.
	_ = t.master.SetWriteDeadline(time.Now())
}

func hasKey(signal syscall.Signal) bool {
	return signal == syscall.SIGINT || signal == syscall.SIGQUIT || signal == syscall.SIGTSTP
}

func (t *terminal) signal(signal syscall.Signal) error {
	return t.control(func(fd int) error { return unix.IoctlSetInt(fd, unix.TIOCSIG, int(signal)) })
}

func (t *terminal) resize(size Size) error {
	return t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
}

func (t *terminal) control(use func(fd int) error) error {
	if !t.exited.Load() {
		if err := wire.Control(t.master, use); !errors.Is(err, os.ErrClosed) {
			return err
		}
	}
	return os.ErrProcessDone
}
