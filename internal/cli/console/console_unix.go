//go:build unix

package console

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Foreground reports whether this process can use the terminal fd without being
// stopped. One that is not its controlling terminal never stops it.
func Foreground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err != nil || group == syscall.Getpgrp()
}

// Size returns the size of the first standard stream that has one, or 24 by 80.
func Size() (rows, columns int) {
	for _, fd := range []int{syscall.Stdin, syscall.Stdout, syscall.Stderr} {
		if columns, rows, err := term.GetSize(fd); err == nil && rows > 0 && columns > 0 {
			return rows, columns
		}
	}
	return 24, 80
}

// StopJob stops the foreground job, as Ctrl-Z would have outside raw mode. The
// kernel drops the signal where no shell is left to continue the job.
func StopJob(fd int) {
	target := os.Getpid()
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group == syscall.Getpgrp() {
		target = -group
	}
	_ = syscall.Kill(target, syscall.SIGTSTP)
}

// AwaitWritable returns when a non-blocking file has room again.
func AwaitWritable(file *os.File) {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}, -1)
}

// Raw switches one terminal in and out of raw mode, from any goroutine.
type Raw struct {
	fd int

	mu     sync.Mutex
	saved  *term.State // nil outside raw mode
	closed bool
	// While it is lent, Enter only sets wanted.
	lent, wanted bool
}

// ErrBackground means that the terminal is another job's for now.
var ErrBackground = errors.New("not in the foreground")

// NewRaw leaves the terminal as it is, until Enter.
func NewRaw(fd int) *Raw { return &Raw{fd: fd} }

// Enter sets raw mode, also again: a shell resets it whenever the job stops.
func (r *Raw) Enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.lent {
		r.wanted = true
		return nil
	}
	if !Foreground(r.fd) {
		return ErrBackground
	}
	before, err := term.MakeRaw(r.fd)
	if err == nil && r.saved == nil {
		r.saved = before
	}
	return err
}

// Active reports whether the terminal is in raw mode. A nil Raw never is.
func (r *Raw) Active() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.saved != nil
}

// Leave restores the terminal.
func (r *Raw) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saved != nil && Foreground(r.fd) {
		_ = term.Restore(r.fd, r.saved)
	}
	r.saved = nil
}

// Lend restores the terminal, and keeps it so until takeBack is called.
func (r *Raw) Lend() (takeBack func()) {
	r.mu.Lock()
	r.lent, r.wanted = true, r.saved != nil
	r.mu.Unlock()
	r.Leave()
	return func() {
		r.mu.Lock()
		wanted := r.wanted
		r.lent = false
		r.mu.Unlock()
		if wanted {
			_ = r.Enter() // in the background, the next SIGCONT enters it
		}
	}
}

// Close restores the terminal for good.
func (r *Raw) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.Leave()
}
