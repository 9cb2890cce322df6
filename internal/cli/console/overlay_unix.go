//go:build unix

package console

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// stillness is how long the keyboard has to rest before a key can be meant for a question.
	stillness = 600 * time.Millisecond
	// glance is how often an open question looks at the window's size, and at whether it still stands.
	glance = 50 * time.Millisecond
)

// Overlay asks a question on a covered screen, in raw mode. The terminal's replies to what the
// program had asked it go to replies. Once ctx has ended, the answer is no.
func (a *Asker) Overlay(ctx context.Context, question Question, replies func([]byte)) (Reply, error) {
	d, ring := &dialog{Question: question}, "\a"
	var shown string
	var shownRows, shownColumns int
	var lastKey time.Time
	for buffer := make([]byte, 4096); d.choice == "" && ctx.Err() == nil; {
		rows, columns := Size()
		if frame := d.frame(rows, columns); frame != shown || rows != shownRows || columns != shownColumns {
			if _, err := io.WriteString(a.TTY, frame+ring); err != nil {
				return No, err
			}
			shown, shownRows, shownColumns, ring = frame, rows, columns, ""
		}
		input, err := readSoon(int(a.TTY.Fd()), buffer)
		if err != nil {
			return No, err
		}
		reply, touched := d.hear(input)
		if len(reply) > 0 {
			replies(reply)
		}
		if touched || lastKey.IsZero() {
			lastKey = time.Now()
		}
		// Only with nothing left to read: on a busy machine, that may have been typed long ago.
		if !d.armed && len(input) == 0 && time.Since(lastKey) > stillness {
			d.arm()
		}
	}
	if ctx.Err() != nil {
		d.choice = "no"
	}
	return replyOf(d.choice, d.Always), nil
}

// readSoon returns the input that comes within a glance, if any.
func readSoon(fd int, buffer []byte) ([]byte, error) {
	if !Foreground(fd) {
		return nil, ErrBackground
	}
	ready, err := selectReadable(new(unix.NsecToTimeval(glance.Nanoseconds())), fd)
	if errors.Is(err, syscall.EINTR) {
		return readSoon(fd, buffer)
	}
	if err != nil || ready == 0 {
		return nil, err
	}
	n, err := syscall.Read(fd, buffer)
	if n <= 0 {
		return nil, errors.Join(io.EOF, err)
	}
	return buffer[:n], nil
}
