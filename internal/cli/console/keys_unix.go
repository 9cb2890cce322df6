//go:build unix

package console

import (
	"errors"
	"io"
	"os"
	"slices"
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
	closed       atomic.Bool
	// waiting is held while select uses wokenFD.
	waiting sync.Mutex

	reading sync.Mutex // guards paused, and is held during a read
	paused  bool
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
		n, err := k.take(buffer)
		if errors.Is(err, ErrBackground) {
			time.Sleep(BackgroundPoll)
			continue
		}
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

// take reads only what is there now. A read that waited would get the answer
// to a later question.
func (k *Keys) take(buffer []byte) (int, error) {
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.paused || !Foreground(k.fd) {
		return 0, ErrBackground
	}
	if ready, err := selectReadable(&unix.Timeval{}, k.fd); err != nil || ready == 0 {
		return 0, syscall.EAGAIN
	}
	return syscall.Read(k.fd, buffer)
}

// wait returns when there is something to read, or io.EOF after Close.
func (k *Keys) wait() error {
	k.waiting.Lock()
	defer k.waiting.Unlock()
	if k.closed.Load() {
		return io.EOF
	}
	_, err := selectReadable(nil, k.fd, k.wokenFD)
	if k.closed.Load() {
		return io.EOF
	}
	return err
}

// selectReadable counts the descriptors that can be read, and without a timeout waits
// for one. On macOS, poll does not work on terminals.
func selectReadable(timeout *unix.Timeval, fds ...int) (int, error) {
	// The kernel reads as many bits as it is told, so sets in a row serve as a longer one.
	highest := slices.Max(fds)
	sets := make([]unix.FdSet, highest/unix.FD_SETSIZE+1)
	for _, fd := range fds {
		sets[fd/unix.FD_SETSIZE].Set(fd % unix.FD_SETSIZE)
	}
	return unix.Select(highest+1, &sets[0], nil, nil, timeout)
}

// Pause leaves the keys to someone else, until it is called with false.
func (k *Keys) Pause(paused bool) {
	k.reading.Lock()
	defer k.reading.Unlock()
	k.paused = paused
}

// Close ends a waiting Read, so the next key goes to whoever reads next.
func (k *Keys) Close() {
	k.closed.Store(true)
	k.waker.Close()
	k.waiting.Lock()
	defer k.waiting.Unlock()
	k.woken.Close()
}
