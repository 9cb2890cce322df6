//go:build unix

package executor

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

// streams is the daemon's side of a command's input and output.
type streams struct {
	stdin    io.WriteCloser
	outputs  []*output
	terminal *terminal
	farEnds  []int
}

// openPipes returns the command's three descriptors, good until closeFarEnds.
func (s *streams) openPipes(stdout, stderr io.Writer) (fds []int, err error) {
	defer func() {
		if err != nil {
			s.closeFarEnds()
		}
	}()
	stdin, far, err := openPipe(writeEnd)
	if err != nil {
		return nil, err
	}
	s.stdin, s.farEnds = stdin, append(s.farEnds, far)
	writers := []io.Writer{stdout}
	if stderr != nil {
		writers = append(writers, stderr)
	}
	for _, writer := range writers {
		near, far, err := openPipe(readEnd)
		if err != nil {
			return nil, err
		}
		s.outputs, s.farEnds = append(s.outputs, newOutput(near, writer, pipeBacklog)), append(s.farEnds, far)
	}
	return []int{s.farEnds[0], s.farEnds[1], s.farEnds[len(writers)]}, nil
}

const readEnd, writeEnd = 0, 1

// openPipe leaves the far end blocking, as programs expect, and out of the poller.
func openPipe(nearEnd int) (near *os.File, far int, err error) {
	ends, err := pipe()
	if err == nil {
		if _, err = unix.FcntlInt(uintptr(ends[nearEnd]), unix.F_SETFL, unix.O_NONBLOCK); err != nil {
			wire.CloseAll(ends[:])
		}
	}
	if err != nil {
		return nil, 0, os.NewSyscallError("pipe", err)
	}
	return os.NewFile(uintptr(ends[nearEnd]), "pipe"), ends[1-nearEnd], nil
}

func (s *streams) closeFarEnds() {
	wire.CloseAll(s.farEnds)
	s.farEnds = nil
}

func (s *streams) adoptTerminal(fds []int, stdout io.Writer) error {
	err := protocol.ErrDescriptors
	if len(fds) == 1 {
		err = syscall.SetNonblock(fds[0], true)
	}
	if err != nil {
		wire.CloseAll(fds)
		return err
	}
	master := os.NewFile(uintptr(fds[0]), "terminal")
	s.terminal = &terminal{master: master}
	s.stdin, s.outputs = s.terminal, []*output{newOutput(master, stdout, terminalBacklog)}
	return nil
}

// abandon frees the streams of a command that did not start.
func (s *streams) abandon() {
	if s.stdin != nil {
		s.stdin.Close()
	}
	for _, output := range s.outputs {
		output.source.Close()
	}
}

// finish ends the input of a command that has exited, and waits for its output.
func (s *streams) finish() {
	if s.terminal != nil {
		s.terminal.commandExited()
	} else {
		s.stdin.Close()
	}
	deadline := time.Now().Add(linger)
	for _, output := range s.outputs {
		// This fails only when the output has ended already.
		_ = output.source.SetReadDeadline(deadline)
	}
	for _, output := range s.outputs {
		<-output.delivered
	}
}

func pipeBacklog(pipe *os.File) (n int) {
	_ = wire.Control(pipe, func(fd int) error {
		count, err := unix.IoctlGetInt(fd, ioctlBytesWaiting)
		n = int(int32(count))
		return err
	})
	return n
}

// terminalBacklog is more than a terminal holds. Asked, it counts only a part.
func terminalBacklog(*os.File) int { return 128 << 10 }
