// Package brokercall is how a program inside a sandbox has the daemon act for it. A call passes
// a verb, its arguments and its three streams over the sandbox's socket, and gets an exit code back.
package brokercall

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// Kind says what a frame carries.
type Kind byte

// The kinds of frame. The daemon asks for each piece of input, so it can always
// read on, and notices at once that a caller has left.
const (
	// Request is the caller's first frame: the verb and its arguments, parted by NUL.
	Request Kind = iota + 1
	// Want asks for one Input.
	Want
	// Input is the answer, which is empty at the input's end.
	Input
	Output
	Errors
	// Exit is the daemon's last frame, and holds one byte.
	Exit
	// Unheard says that nobody reads the caller's output any more. Git also closes that when it is done.
	Unheard
)

const (
	// MaxFrame is the most that one frame carries.
	MaxFrame   = 256 << 10
	headerSize = 5
)

// Conn carries frames. Any goroutine may Send, and one may Receive.
type Conn struct {
	Stream io.ReadWriter

	sending sync.Mutex
	buffer  []byte
}

// Send sends data, which must fit a frame.
func (c *Conn) Send(kind Kind, data []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if _, err := c.Stream.Write(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(data)))); err != nil || len(data) == 0 {
		return err
	}
	_, err := c.Stream.Write(data)
	return err
}

// Receive returns the next frame, whose data lasts until the next call.
func (c *Conn) Receive() (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.Stream, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxFrame {
		return 0, nil, errors.New("a frame is too large")
	}
	if int(size) > len(c.buffer) {
		c.buffer = make([]byte, min(2*size, MaxFrame))
	}
	_, err := io.ReadFull(c.Stream, c.buffer[:size])
	return Kind(header[0]), c.buffer[:size], err
}

// Writer sends all that is written to it as frames of one kind.
func (c *Conn) Writer(kind Kind) io.Writer { return frameWriter{c, kind} }

type frameWriter struct {
	conn *Conn
	kind Kind
}

func (w frameWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		piece := data[written:min(written+MaxFrame, len(data))]
		if err := w.conn.Send(w.kind, piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}
