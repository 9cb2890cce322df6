package console

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// BackgroundPoll is how often a background job looks whether it has the
// terminal again. A shell's fg sends no signal to a job that is running.
const BackgroundPoll = 100 * time.Millisecond

// Keys reads a terminal. It takes nothing while the process is in the
// background, which would stop it, and nothing after Close.
type Keys struct {
	fd int
	// Closing waker makes woken readable.
	woken, waker *os.File
	wokenFD      int
	paused       atomic.Bool
	closed       atomic.Bool
	// waiting is held while select uses wokenFD.
	waiting sync.Mutex
}

// NewKeys reads the terminal fd.
func NewKeys(fd int) (*Keys, error) {
	woken, waker, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &Keys{fd: fd, woken: woken, waker: waker, wokenFD: int(woken.Fd())}, nil
}

func (k *Keys) Read(buffer []byte) (int, error) {
	for {
		if err := k.wait(); errors.Is(err, syscall.EINTR) {
			continue
		} else if err != nil {
			return 0, err
		}
		if k.paused.Load() || !Foreground(k.fd) {
			time.Sleep(BackgroundPoll)
			continue
		}
		n, err := syscall.Read(k.fd, buffer)
		switch {
		case n > 0:
			return n, nil
		case err == nil, errors.Is(err, syscall.EIO): // Ctrl-D, or a hang-up
			return 0, io.EOF
		case !errors.Is(err, syscall.EINTR) && !errors.Is(err, syscall.EAGAIN):
			return 0, err
		}
	}
}

// wait returns when there is something to read, or io.EOF after Close.
func (k *Keys) wait() error {
	k.waiting.Lock()
	defer k.waiting.Unlock()
	if k.closed.Load() {
		return io.EOF
	}
	// On macOS, poll does not work on terminals.
	var readable unix.FdSet
	readable.Set(k.fd)
	readable.Set(k.wokenFD)
	_, err := unix.Select(max(k.fd, k.wokenFD)+1, &readable, nil, nil, nil)
	if k.closed.Load() {
		return io.EOF
	}
	return err
}

// Pause leaves the keys to someone else, until it is called with false.
func (k *Keys) Pause(paused bool) { k.paused.Store(paused) }

// Close ends a waiting Read, so the next key goes to whoever reads next.
func (k *Keys) Close() {
	k.closed.Store(true)
	k.waker.Close()
	k.waiting.Lock()
	defer k.waiting.Unlock()
	k.woken.Close()
}
