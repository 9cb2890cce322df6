// Package broker lets the daemon act for a sandbox's commands with the user's credentials, which stay
// outside. It serves the sandbox's socket, and gives each verb's handler the user's side of things.
// The packages below it are the handlers.
package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// The limits of the socket, whose clients are not trusted.
const (
	maxCalls        = 32
	requestPatience = 30 * time.Second
)

// Sandbox is the one that a handler acts for. Its methods may be called from any goroutine.
type Sandbox interface {
	// Host is the user's side, as the sandbox's latest command found it.
	Host() *Host
	// Record writes to the trail.
	Record(Use)
	// Tell shows a notice to the callers of the sandbox's commands, unless they see a program say the same.
	Tell(problem.Notice)
}

// Use is one use of a credential, or its refusal. It holds no secret.
type Use struct {
	// Host and Port are zero for a use on this machine.
	Host string
	Port uint16
	// What says what was done, as "signs a commit" does, or why not.
	What string
	// Credential names what was used, as "ssh" does. It may be empty.
	Credential string
	Refused    bool
}

// Call is a program inside the sandbox that waits for the daemon. Args and Stdin are a command's word.
type Call struct {
	Sandbox
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Unheard is closed once nobody reads Stdout, as when the git that made the call was killed.
	Unheard <-chan struct{}
}

// Handler serves one verb. ctx ends when the caller leaves. An error is shown, with its
// hint, on the call's stderr and to the command's caller, and replaces the exit code.
type Handler func(ctx context.Context, call Call) (exitCode int, err error)

// Serve answers a sandbox's calls. It returns a function that ends them all, and waits for them.
func Serve(listener net.Listener, box Sandbox, handlers map[string]Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	listener = netutil.LimitListener(listener, maxCalls)
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() { answer(ctx, socket, box, handlers) })
		}
	})
	return func() {
		cancel()
		listener.Close()
		calls.Wait()
	}
}

func answer(ctx context.Context, socket net.Conn, box Sandbox, handlers map[string]Handler) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { socket.Close() })
	defer parallel.Contain(nil)
	conn := &brokercall.Conn{Stream: socket}
	_ = socket.SetReadDeadline(time.Now().Add(requestPatience))
	kind, request, err := conn.Receive()
	if err != nil || kind != brokercall.Request {
		return
	}
	_ = socket.SetReadDeadline(time.Time{})
	words, stdin := strings.Split(string(request), "\x00"), &input{conn: conn, pieces: make(chan []byte, 1), over: ctx.Done()}
	unheard := make(chan struct{})
	go func() {
		defer cancel()
		stdin.receive(sync.OnceFunc(func() { close(unheard) }))
	}()
	call := Call{Sandbox: box, Args: words[1:], Stdin: stdin, Stdout: conn.Writer(brokercall.Output), Stderr: conn.Writer(brokercall.Errors), Unheard: unheard}
	code, err := 0, fmt.Errorf("the daemon does not serve %.40q", words[0])
	if handle := handlers[words[0]]; handle != nil {
		code, err = handle(ctx, call)
	}
	if err != nil && ctx.Err() == nil {
		code = brokercall.Failed
		_, _ = io.WriteString(call.Stderr, Complain(box, err))
	}
	_ = conn.Send(brokercall.Exit, []byte{byte(code)})
}

// Complain tells the command's caller of an error, since a script may drop what its programs
// say, and returns the same as lines for the program that met it.
func Complain(box Sandbox, err error) string {
	notice := problem.Notice{Message: err.Error(), Hint: problem.HintOf(err)}
	box.Tell(notice)
	lines := "parcai: " + termsafe.Line(notice.Message) + "\n"
	if notice.Hint != "" {
		lines += "hint: " + termsafe.Line(notice.Hint) + "\n"
	}
	return lines
}

// input is a call's standard input, which is fetched a piece at a time.
type input struct {
	conn   *brokercall.Conn
	pieces chan []byte
	over   <-chan struct{}
	rest   []byte
	ended  bool
}

// receive returns when the caller has left, or sends more than was asked for.
func (in *input) receive(unheard func()) {
	for {
		kind, data, err := in.conn.Receive()
		if kind == brokercall.Unheard {
			unheard()
			continue
		}
		if err != nil || kind != brokercall.Input {
			return
		}
		select {
		case in.pieces <- append([]byte(nil), data...):
		default:
			return
		}
	}
}

func (in *input) Read(into []byte) (int, error) {
	if len(in.rest) == 0 && !in.ended {
		if err := in.conn.Send(brokercall.Want, nil); err != nil {
			return 0, err
		}
		select {
		case in.rest = <-in.pieces:
			in.ended = len(in.rest) == 0
		case <-in.over:
			return 0, errors.New("the caller has left")
		}
	}
	if in.ended {
		return 0, io.EOF
	}
	size := copy(into, in.rest)
	in.rest = in.rest[size:]
	return size, nil
}
