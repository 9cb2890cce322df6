package agent

import (
	"cmp"
	"os"
	"time"
)

// tellLine is a shell's hook before a typed line. The line is in the environment, since other users can read arguments.
func tellLine(socket, id string) {
	tellBriefly(socket, Request{Op: OpBegin, ID: id, Label: cmp.Or(os.Getenv("PARCAI_LINE"), UnknownLine)})
}

// UnknownLine is the label of a typed line that the shell does not tell.
const UnknownLine = "a line in the shell"

// tellBriefly gives a person the prompt back, whatever keeps the daemon.
func tellBriefly(socket string, request Request) {
	told := make(chan struct{})
	go func() {
		tell(socket, request)
		close(told)
	}()
	select {
	case <-told:
	case <-time.After(10 * time.Second):
	}
}
