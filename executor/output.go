package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/parallel"
)

const (
	// chunkSize leaves room for a message's framing within 32 KiB, where gRPC is fastest.
	chunkSize = 32<<10 - 64
	// linger is how long after a command's exit its children may still add to its
	// output, as the reader in `cmd > >(tee log)` does.
	linger = 30 * time.Millisecond
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// output copies one pipe or terminal to a writer.
type output struct {
	source *os.File
	writer io.Writer // nil discards
	// backlog bounds the number of bytes that wait in source.
	backlog func(*os.File) int
	// delivered is closed by pump after its last write.
	delivered chan struct{}
}

func newOutput(source *os.File, writer io.Writer, backlog func(*os.File) int) *output {
	return &output{source: source, writer: writer, backlog: backlog, delivered: make(chan struct{})}
}

// pump delivers until the source ends or its deadline passes. After that it goes
// on reading, so that a background process neither blocks nor gets SIGPIPE.
func (o *output) pump() {
	var err error
	for err == nil {
		_, err = o.copyChunk(chunkSize, true)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		o.source.Close()
		close(o.delivered)
		return
	}
	defer o.source.Close()
	// However slow the writer is, it gets all that the command itself wrote.
	err = o.source.SetReadDeadline(time.Time{})
	for left, n := o.backlog(o.source), 0; left > 0 && err == nil; left -= n {
		n, err = o.copyChunk(min(left, chunkSize), false)
	}
	o.writer = nil
	close(o.delivered)
	for err = nil; err == nil; {
		_, err = o.copyChunk(chunkSize, true)
	}
}

// copyChunk holds a buffer only while there is data, so a quiet source costs none.
func (o *output) copyChunk(limit int, wait bool) (n int, err error) {
	raw, err := o.source.SyscallConn()
	if err != nil {
		return 0, err
	}
	var chunk *[chunkSize]byte
	waitErr := raw.Read(func(fd uintptr) bool {
		chunk = chunks.Get().(*[chunkSize]byte)
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			n, err = syscall.Read(int(fd), chunk[:limit])
		}
		if n <= 0 {
			chunks.Put(chunk)
		}
		return !wait || !errors.Is(err, syscall.EAGAIN)
	})
	switch {
	case waitErr != nil:
		return 0, waitErr
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	defer chunks.Put(chunk)
	if o.writer != nil && o.write(chunk[:n]) != nil {
		o.writer = nil
	}
	return n, nil
}

func (o *output) write(data []byte) (err error) {
	defer parallel.Contain(&err)
	_, err = o.writer.Write(data)
	return err
}
