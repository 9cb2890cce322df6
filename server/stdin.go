package server

import (
	"io"
	"sync"
)

// stdinWindow is how much input a client may send ahead of the command.
const stdinWindow = 256 << 10

// inputQueue holds input that the command has yet to read, so that the signals
// behind it get through.
type inputQueue struct {
	changed *sync.Cond
	// These are guarded by changed.L.
	pending          []byte
	ended, abandoned bool
}

func newInputQueue() *inputQueue { return &inputQueue{changed: sync.NewCond(&sync.Mutex{})} }

func (q *inputQueue) update(change func()) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	change()
	q.changed.Broadcast()
}

// push blocks only for a client that ignores the window.
func (q *inputQueue) push(data []byte) {
	q.update(func() {
		for len(q.pending) >= stdinWindow && !q.abandoned {
			q.changed.Wait()
		}
		if !q.ended && !q.abandoned {
			q.pending = append(q.pending, data...)
		}
	})
}

func (q *inputQueue) end() { q.update(func() { q.ended = true }) }

// abandon drops all input, now and later.
func (q *inputQueue) abandon() { q.update(func() { q.abandoned, q.pending = true, nil }) }

// feed writes the input to the command, and reports each part that it has taken.
func (q *inputQueue) feed(command io.WriteCloser, consumed func(int)) {
	var part []byte
	for {
		var ended bool
		q.update(func() {
			for len(q.pending) == 0 && !q.ended && !q.abandoned {
				q.changed.Wait()
			}
			part, q.pending, ended = q.pending, part[:0], q.ended && !q.abandoned
		})
		if len(part) == 0 {
			// Not when abandoned: a command must not take part of its input for the whole.
			if ended {
				_ = command.Close()
			}
			return
		}
		if _, err := command.Write(part); err != nil {
			q.abandon()
			return
		}
		consumed(len(part))
	}
}
