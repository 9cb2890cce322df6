package brokercall

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
)

const (
	// Variable names the sandbox's socket.
	Variable = "PARCAI_BROKER"
	// Failed is the exit code of a call that the daemon refused or could not serve.
	Failed = 255
)

// Call has the daemon serve a verb, and returns the exit code. stdin is read only as far as the daemon asks.
func Call(verb string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	code, err := call(strings.Join(append([]string{verb}, args...), "\x00"), stdin, stdout, stderr)
	if err != nil {
		fmt.Fprintf(stderr, "parcai: cannot have the daemon act for this command: %v\nhint: %s must name the sandbox's socket; if that was deleted, `parcaictl session stop` makes a new one\n", err, Variable)
		return Failed
	}
	return code
}

func call(request string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	socket, err := net.Dial("unix", os.Getenv(Variable))
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	conn, wanted := &Conn{Stream: socket}, make(chan struct{}, 1)
	if err := conn.Send(Request, []byte(request)); err != nil {
		return 0, err
	}
	defer close(wanted)
	go feed(conn, stdin, wanted)
	if pipe, ok := stdout.(*os.File); ok {
		go func() {
			if awaitHangup(pipe) {
				_ = conn.Send(Unheard, nil) // The receiving side meets the same error.
			}
		}()
	}
	for {
		kind, data, err := conn.Receive()
		switch {
		case err != nil:
		case kind == Want:
			wanted <- struct{}{}
		case kind == Output:
			_, err = stdout.Write(data)
		case kind == Errors:
			_, _ = stderr.Write(data) // The work goes on without its remarks.
		case kind == Exit && len(data) == 1:
			return int(data[0]), nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func feed(conn *Conn, stdin io.Reader, wanted <-chan struct{}) {
	buffer := make([]byte, MaxFrame)
	for range wanted {
		size, _ := io.ReadAtLeast(stdin, buffer, 1)
		_ = conn.Send(Input, buffer[:size]) // The receiving side meets the same error.
	}
}
