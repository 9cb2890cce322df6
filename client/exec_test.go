package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestInputArrivesWholeWithinTheWindow(t *testing.T) {
	const window = 50_000
	c, _ := connectTo(t, &fakeDaemon{exec: func(stream parcaiv1.Parcai_ExecServer) error {
		_ = reply(stream, started(window))
		for unacknowledged := 0; ; {
			request, err := stream.Recv()
			if err != nil {
				return err
			}
			if request.GetStdinEnd() != nil {
				return reply(stream, exited(3))
			}
			_ = reply(stream, stdout(request.GetStdin()))
			if unacknowledged += len(request.GetStdin()); unacknowledged > window {
				return fmt.Errorf("%d bytes are unacknowledged", unacknowledged)
			} else if unacknowledged == window {
				_ = reply(stream, &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_StdinAck{StdinAck: window}})
				unacknowledged = 0
			}
		}
	}}, Options{})
	input := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	var output bytes.Buffer
	exit, err := c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{Stdin: bytes.NewReader(input), Stdout: &output})
	if err != nil || exit.GetCode() != 3 || !bytes.Equal(output.Bytes(), input) {
		t.Errorf("got %v, %v and %d bytes", exit, err, output.Len())
	}
}

func TestSignalPassesInputThatIsNotRead(t *testing.T) {
	signals := make(chan string, 1)
	c, _ := connectTo(t, &fakeDaemon{exec: func(stream parcaiv1.Parcai_ExecServer) error {
		_ = reply(stream, started(10))
		_, _ = stream.Recv()
		signals <- "INT"
		if request, err := stream.Recv(); request.GetSignal() != "INT" {
			return fmt.Errorf("got %v, %w", request, err)
		}
		return reply(stream, exited(130))
	}}, Options{})
	exit, err := c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{Stdin: rand.NewChaCha8([32]byte{}), Signals: signals})
	if err != nil || exit.GetCode() != 130 {
		t.Errorf("got %v, %v", exit, err)
	}
}

func TestPromptIsNoUnlessAnswered(t *testing.T) {
	c, _ := connectTo(t, &fakeDaemon{exec: func(stream parcaiv1.Parcai_ExecServer) error {
		_ = reply(stream, &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Prompt{Prompt: &parcaiv1.Prompt{Id: "p"}}})
		request, _ := stream.Recv()
		if request.GetStdinEnd() != nil {
			request, _ = stream.Recv()
		}
		answer := request.GetAnswer()
		return reply(stream, started(1), stdout(fmt.Append(nil, answer.GetId(), answer.GetYes())), exited(0))
	}}, Options{})
	for want, onPrompt := range map[string]func(*parcaiv1.Prompt) bool{
		"pfalse": nil,
		"ptrue":  func(*parcaiv1.Prompt) bool { return true },
	} {
		var output strings.Builder
		_, err := c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{Stdout: &output, OnPrompt: onPrompt})
		if err != nil || output.String() != want {
			t.Errorf("got %q, %v; want %q", output.String(), err, want)
		}
	}
}

func TestCallersFailureEndsTheCommand(t *testing.T) {
	ended := make(chan struct{})
	c, _ := connectTo(t, &fakeDaemon{exec: func(stream parcaiv1.Parcai_ExecServer) error {
		_ = reply(stream, started(10), stdout([]byte("x")))
		<-stream.Context().Done()
		ended <- struct{}{}
		return nil
	}}, Options{})
	failure := errors.New("broken")
	reader, closed := io.Pipe()
	reader.CloseWithError(failure)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for i, streams := range []Streams{
		{Stdout: closed},
		{Stdin: iotest.ErrReader(failure)},
		{OnStarted: func() error { return failure }},
		{OnStarted: func() error { cancel(failure); return nil }},
	} {
		if _, err := c.Exec(ctx, &parcaiv1.ExecStart{}, streams); !errors.Is(err, failure) {
			t.Errorf("case %d: got %v", i, err)
		}
		<-ended
	}
}

func TestProblemBecomesAnErrorWithAHint(t *testing.T) {
	refusal, _ := status.New(codes.FailedPrecondition, "ignored").WithDetails(&parcaiv1.Problem{Message: "100% full", Hint: "free 5%"})
	c, _ := connectTo(t, &fakeDaemon{exec: func(parcaiv1.Parcai_ExecServer) error { return refusal.Err() }}, Options{})
	_, err := c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{})
	if err == nil || err.Error() != "100% full" || Hint(err) != "free 5%" || status.Code(err) != codes.FailedPrecondition {
		t.Errorf("got %v, hint %q, code %v", err, Hint(err), status.Code(err))
	}
}

func TestDaemonThatDiesIsNamed(t *testing.T) {
	c, server := connectTo(t, &fakeDaemon{exec: func(stream parcaiv1.Parcai_ExecServer) error {
		_ = reply(stream, started(1))
		<-stream.Context().Done()
		return nil
	}}, Options{})
	_, err := c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{OnStarted: func() error { server.Stop(); return nil }})
	if err == nil || !strings.HasPrefix(err.Error(), "parcaid stopped") || !strings.Contains(Hint(err), "parcaid.log") {
		t.Errorf("got %v, hint %q", err, Hint(err))
	}
}

func TestOtherVersionIsReportedOnce(t *testing.T) {
	for name, test := range map[string]struct {
		version string
		ending  error
		unary   bool
		want    int
	}{
		"same":         {want: 0},
		"stream":       {version: "9", want: 1},
		"failed call":  {version: "9", ending: errors.New("refused"), want: 1},
		"simple calls": {version: "9", unary: true, want: 1},
	} {
		warnings := 0
		c, _ := connectTo(t, &fakeDaemon{version: test.version, exec: func(stream parcaiv1.Parcai_ExecServer) error {
			if test.ending != nil {
				return test.ending
			}
			return reply(stream, exited(0))
		}}, Options{OnVersionMismatch: func(string, string) { warnings++ }})
		for range 2 {
			if test.unary {
				_, _ = c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{})
			} else {
				_, _ = c.Exec(t.Context(), &parcaiv1.ExecStart{}, Streams{})
			}
		}
		if warnings != test.want {
			t.Errorf("%s: %d warnings, want %d", name, warnings, test.want)
		}
	}
}
