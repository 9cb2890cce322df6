package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// stdinChunk keeps a framed message inside gRPC's pooled 32 KiB buffers.
const stdinChunk = 32<<10 - 64

// window counts the bytes of input that the daemon has room for.
type window struct {
	room    atomic.Int64
	widened chan struct{}
}

func newWindow(size int64) *window {
	w := &window{widened: make(chan struct{}, 1)}
	w.room.Store(size)
	return w
}

func (w *window) widen(by int64) {
	w.room.Add(by)
	select {
	case w.widened <- struct{}{}:
	default:
	}
}

// wait returns the room there is, or 0 when ctx has ended.
func (w *window) wait(ctx context.Context) int64 {
	for ctx.Err() == nil {
		if room := w.room.Load(); room > 0 {
			return room
		}
		select {
		case <-ctx.Done():
		case <-w.widened:
		}
	}
	return 0
}

func (c *execCall) pumpStdin(ctx context.Context) {
	buffer := make([]byte, stdinChunk)
	for {
		room := c.window.wait(ctx)
		if room == 0 {
			return
		}
		n, err := c.Stdin.Read(buffer[:min(room, stdinChunk)])
		c.window.room.Add(-int64(n))
		if n > 0 && !c.send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Stdin{Stdin: buffer[:n]}}) {
			return
		}
		if errors.Is(err, io.EOF) {
			c.endStdin()
			return
		}
		if err != nil {
			// An end of input here would pass a part off as the whole.
			c.cancel(fmt.Errorf("cannot read the command's input: %w", err))
			return
		}
	}
}

func (c *execCall) endStdin() {
	c.send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_StdinEnd{StdinEnd: &parcaiv1.StdinEnd{}}})
}
