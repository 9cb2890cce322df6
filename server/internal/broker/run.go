package broker

import (
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
)

// Run runs a command to its end, and returns its exit code. Unlike exec, it does not wait
// for the end of stdin, and loses no output to a reader that is slower than WaitDelay.
func Run(command *exec.Cmd, stdin io.Reader) (int, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	stdout, output := command.Stdout, &lastOutput{pipe: reader}
	if stdout == nil {
		stdout = io.Discard
	}
	command.Stdout = writer
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	writer.Close()
	if err != nil {
		return 0, err
	}
	go func() {
		defer parallel.Contain(nil)
		defer input.Close()
		_, _ = io.Copy(input, stdin) // The program says so itself if its input is cut short.
	}()
	waited := make(chan error, 1)
	go func() {
		err := command.Wait()
		output.ended.Store(true)
		output.limit()
		waited <- err
	}()
	_, _ = io.CopyBuffer(struct{ io.Writer }{stdout}, output, make([]byte, 64<<10))
	reader.Close() // A program that still writes learns that nobody reads.
	if err := <-waited; command.ProcessState == nil {
		return 0, err
	}
	return command.ProcessState.ExitCode(), nil
}

// lastOutput ends with its pipe, or when only a child that the program left behind keeps that open.
type lastOutput struct {
	pipe  *os.File
	ended atomic.Bool
}

func (o *lastOutput) limit() { _ = o.pipe.SetReadDeadline(time.Now().Add(5 * time.Second)) }

func (o *lastOutput) Read(into []byte) (int, error) {
	if o.ended.Load() {
		o.limit()
	}
	return o.pipe.Read(into)
}
