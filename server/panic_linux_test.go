package server

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(testkit.Unprivileged(m))
}

// trap panics once, at a line of the log or a kind of message.
type trap struct{ at atomic.Value }

func (p *trap) pass(place string) {
	if p.at.CompareAndSwap(place, "") {
		panic("trapped at " + place)
	}
}

type trappedStream struct {
	grpc.ServerStream
	*trap
}

func (s trappedStream) passMessage(verb string, message any) {
	fields := message.(proto.Message).ProtoReflect()
	if kinds := fields.Descriptor().Oneofs().ByName("message"); kinds != nil && fields.WhichOneof(kinds) != nil {
		s.pass(verb + " " + string(fields.WhichOneof(kinds).Name()))
	}
}

func (s trappedStream) SendMsg(message any) error {
	s.passMessage("send", message)
	return s.ServerStream.SendMsg(message)
}

func (s trappedStream) RecvMsg(message any) error {
	defer s.passMessage("receive", message)
	return s.ServerStream.RecvMsg(message)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveWithTrap is the daemon's own server, sessions and sandboxes.
func serveWithTrap(t *testing.T, p *trap) (*service, *client.Client) {
	s := &service{stopping: t.Context(), Runner: command.Runner{Dir: statedir.Dir(testkit.TempDir(t)), Homes: ownHomes()}}
	s.log = newLog(io.Discard).WithOptions(zap.Hooks(func(line zapcore.Entry) error { p.pass("log " + line.Message); return nil }))
	must(t, s.Dir.Create())
	var err error
	s.Store, err = store.Open(s.Dir.Join("db"), time.Second)
	must(t, err)
	s.Sessions, err = session.NewManager(s.Dir.Join("sessions"), s.Store, s.log, idleTime)
	must(t, err)
	listener, err := bind(s.Dir)
	must(t, err)
	rpc := s.newRPC(grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		return handle(server, trappedStream{stream, p})
	}))
	go func() { _ = rpc.Serve(listener) }()
	connection, err := client.Connect(t.Context(), client.Options{StateDir: string(s.Dir), NoStart: true})
	must(t, err)
	t.Cleanup(func() { connection.Close(); s.Sessions.Stop(); rpc.Stop(); s.Store.Close() })
	return s, connection
}

func TestAPanicCostsOnlyItsOwnRequest(t *testing.T) {
	p := &trap{}
	s, connection := serveWithTrap(t, p)
	target := &parcaiv1.Target{Cwd: []byte(testkit.TempDir(t))}
	script := func(text string) *parcaiv1.ExecStart {
		return &parcaiv1.ExecStart{Target: target, Script: []byte(text), Shell: []byte("sh"), Environ: [][]byte{[]byte("PATH=/usr/bin:/bin")}, CanPrompt: true}
	}
	// The bystander shares the connection and the session with every victim.
	input, typing := io.Pipe()
	var echoed bytes.Buffer
	started, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := connection.Exec(t.Context(), script("cat | tee kept"), client.Streams{Stdin: input, Stdout: &echoed, OnStarted: func() error { close(started); return nil }})
		ended <- err
	}()
	select {
	case <-started:
	case err := <-ended:
		t.Fatal(err)
	}

	const endless = "read line; echo $line; sleep 600"
	for _, victim := range []struct{ place, script string }{
		{"log sandbox started", endless}, // under the session's lock
		{"receive start", endless},       // with a slot taken
		{"send started", endless},        // with a process running
		{"send exit", "true"},
		// These are on goroutines that the request starts.
		{"receive stdin", endless}, {"send stdin_ack", endless}, {"send stdout", endless}, {"send prompt", "rm -rf ."},
	} {
		p.at.Store(victim.place)
		start := script(victim.script)
		start.Flags = &parcaiv1.Flags{NoNetwork: true}
		_, err := connection.Exec(t.Context(), start, client.Streams{Stdin: strings.NewReader("line\n")})
		if err == nil || !strings.Contains(client.Hint(err), "please report") {
			t.Fatalf("%s: %v", victim.place, err)
		}
		if slots, running, prompts := s.calls.Load(), s.Sessions.List()[0].Commands, len(s.Sessions.Inbox.Waiting()); slots != 1 || running != 1 || prompts != 0 {
			t.Fatalf("%s: %d slots are taken, %d commands run and %d prompts wait", victim.place, slots, running, prompts)
		}
		if exit, err := connection.Exec(t.Context(), script("true"), client.Streams{}); err != nil || exit.GetCode() != 0 {
			t.Fatalf("after %s: %v, %v", victim.place, exit, err)
		}
	}
	if exit, err := connection.Exec(t.Context(), &parcaiv1.ExecStart{
		Target: target, Flags: &parcaiv1.Flags{NoNetwork: true}, Shell: []byte("sh"), TimeoutMs: 30_000,
		Script: []byte("while grep -qsx sleep /proc/*/comm; do :; done"),
	}, client.Streams{}); err != nil || exit.GetCode() != 0 {
		t.Errorf("a victim's process lives on: %v, %v", exit, err)
	}
	_, _ = io.WriteString(typing, "unharmed")
	typing.Close()
	if err := <-ended; err != nil || echoed.String() != "unharmed" {
		t.Errorf("the bystander: %q, %v", &echoed, err)
	}

	p.at.Store("log stopped")
	if _, err := connection.API().StopSession(t.Context(), &parcaiv1.StopSessionRequest{Target: target}); !strings.Contains(client.Hint(err), "please report") {
		t.Errorf("a unary call: %v", err)
	}
	if exit, err := connection.Exec(t.Context(), script("grep -q unharmed kept"), client.Streams{}); err != nil || exit.GetCode() != 0 {
		t.Errorf("after it: %v, %v", exit, err)
	}
}
