package executor

import (
	"io"
	"os"
	"syscall"
	"time"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

// streams is the daemon's side of a command's input and output.
type streams struct {
	stdin    io.WriteCloser
	outputs  []*output
	terminal *terminal
	farEnds  []*os.File
}

// openPipes returns the command's three descriptors, good until closeFarEnds.
func (s *streams) openPipes(stdout, stderr io.Writer) (fds []int, err error) {
	defer func() {
		if err != nil {
			s.closeFarEnds()
		}
	}()
	far, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.stdin, s.farEnds = stdin, append(s.farEnds, far)
	writers := []io.Writer{stdout}
	if stderr != nil {
		writers = append(writers, stderr)
	}
	for _, writer := range writers {
		near, far, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		s.outputs, s.farEnds = append(s.outputs, newOutput(near, writer, pipeBacklog)), append(s.farEnds, far)
	}
	// Fd also makes each end blocking, as programs expect.
	return []int{int(s.farEnds[0].Fd()), int(s.farEnds[1].Fd()), int(s.farEnds[len(writers)].Fd())}, nil
}

func (s *streams) closeFarEnds() {
	for _, end := range s.farEnds {
		end.Close()
	}
	s.farEnds = nil
}

func (s *streams) adoptTerminal(fds []int, stdout io.Writer) error {
	if len(fds) != 1 {
		wire.CloseAll(fds)
		return protocol.ErrDescriptors
	}
	if err := syscall.SetNonblock(fds[0], true); err != nil {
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
