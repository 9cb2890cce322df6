package executor

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// helper is the daemon's side of a holder or a supervisor.
type helper struct {
	name string
	// done is closed when the helper and every process below it are gone.
	done chan struct{}
	// lastWords is the start of its standard error. It is set before done is closed.
	lastWords string
	// resume continues it, if something has stopped it.
	resume func()
}

const (
	// resumeInterval is how long a stopped helper can keep anyone waiting.
	resumeInterval = time.Second
	// patience is how long a helper may take to answer, as when a debugger holds it.
	patience = time.Minute
)

// attend brackets a wait for the helper, so that it ends even after a SIGSTOP, which no
// process can ward off. giveUp, unless it is nil, is for a helper that still does not answer.
func (h *helper) attend(giveUp func()) (over func()) {
	done := make(chan struct{})
	late := time.AfterFunc(resumeInterval, func() {
		if giveUp != nil {
			defer time.AfterFunc(patience, giveUp).Stop()
		}
		for {
			h.resume()
			select {
			case <-done:
				return
			case <-time.After(resumeInterval):
			}
		}
	})
	return func() {
		late.Stop()
		close(done)
	}
}

// isStopped reports whether a signal or a debugger holds a process. Only Linux tells.
func isStopped(pid int) bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return strings.Contains(strings.ToLower(string(status)), "\nstate:\tt")
}

// link is the daemon's ends of a helper's socket and standard error.
type link struct {
	conn   *wire.Conn
	stderr *os.File
}

// startLinked gives start the helper's ends, which it must not keep.
func startLinked(start func(control, stderr *os.File) error) (link, error) {
	conn, farControl, err := wire.Pair()
	if err != nil {
		return link{}, err
	}
	defer farControl.Close()
	stderr, farStderr, err := os.Pipe()
	if err == nil {
		defer farStderr.Close()
		err = start(farControl, farStderr)
	}
	if err != nil {
		conn.Close()
		stderr.Close()
	}
	return link{conn, stderr}, err
}

// onlyFile takes over the one descriptor that a helper's message should carry.
func onlyFile(fds []int, name string) (*os.File, error) {
	if len(fds) != 1 {
		wire.CloseAll(fds)
		return nil, protocol.ErrDescriptors
	}
	return os.NewFile(uintptr(fds[0]), name), nil
}

// onlySocket is onlyFile for a socket, which adopt copies.
func onlySocket[S any](fds []int, adopt func(*os.File) (S, error)) (socket S, err error) {
	file, err := onlyFile(fds, "socket")
	if err != nil {
		return socket, err
	}
	defer file.Close()
	return adopt(file)
}

// readLastWords returns when the helper has exited.
func (h *helper) readLastWords(stderr *os.File) {
	defer stderr.Close()
	words, _ := io.ReadAll(io.LimitReader(stderr, 4<<10))
	_, _ = io.Copy(io.Discard, stderr)
	h.lastWords = strings.TrimSpace(string(words))
}

// explain turns a lost connection into the helper's death.
func (h *helper) explain(err error) error {
	if !errors.Is(err, wire.ErrClosed) {
		return err
	}
	<-h.done
	cause := "the " + h.name + " has stopped"
	if first, _, _ := strings.Cut(h.lastWords, "\n"); first != "" {
		cause += ": " + termsafe.Line(first)
	}
	return problem.New("%s", cause).Hint("run the command again; staged changes are kept")
}

// Done is closed when it has ended, for any reason, and all its processes are gone.
func (h *helper) Done() <-chan struct{} { return h.done }
