package cli

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/sys/statedir"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	asProgram = "PARCAI_TEST_AS_PARCAICTL"
	patience  = 30 * time.Second
)

// TestMain lets the test binary be parcaictl: signals and terminals need a process.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(Main(os.Args))
	}
	os.Exit(m.Run())
}

// stage is a daemon that runs nothing. The test plays its part in each Exec.
type stage struct {
	parcaiv1.UnimplementedParcaiServer
	t      *testing.T
	dir    string
	server *grpc.Server
	calls  chan *call

	// statuses are answered in turn, the last for ever. So are outcomes.
	statuses []*parcaiv1.StatusResponse
	outcomes []*parcaiv1.Outcome
	applies  chan *parcaiv1.ApplyRequest
}

// open starts serving. The fields that the handlers read must be set by now.
func (s *stage) open(t *testing.T) *stage {
	t.Helper()
	s.t, s.dir, s.server = t, t.TempDir(), grpc.NewServer()
	s.calls, s.applies = make(chan *call), make(chan *parcaiv1.ApplyRequest, 10)
	parcaiv1.RegisterParcaiServer(s.server, s)
	state := statedir.Dir(s.dir)
	if err := state.Create(); err != nil {
		t.Fatal(err)
	}
	if err := state.WithSocketAddress(func(address string) error {
		listener, err := net.Listen("unix", address)
		if err == nil {
			go func() { _ = s.server.Serve(listener) }()
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.server.Stop)
	return s
}

func newStage(t *testing.T) *stage { return new(stage).open(t) }

func next[T any](queue *[]T) T {
	first := (*queue)[0]
	if len(*queue) > 1 {
		*queue = (*queue)[1:]
	}
	return first
}

func (s *stage) Status(_ *parcaiv1.StatusRequest, stream parcaiv1.Parcai_StatusServer) error {
	return stream.Send(next(&s.statuses))
}

func (s *stage) Diff(_ *parcaiv1.DiffRequest, stream parcaiv1.Parcai_DiffServer) error {
	return stream.Send(&parcaiv1.DiffResponse{Patch: []byte("+new\x1b[2J\n")})
}

func (s *stage) Apply(request *parcaiv1.ApplyRequest, stream parcaiv1.Parcai_ApplyServer) error {
	s.applies <- request
	return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Outcome{Outcome: next(&s.outcomes)}})
}

func (s *stage) Undo(_ *parcaiv1.UndoRequest, stream parcaiv1.Parcai_UndoServer) error {
	return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Outcome{Outcome: next(&s.outcomes)}})
}

func (s *stage) Trust(context.Context, *parcaiv1.TrustRequest) (*parcaiv1.TrustResponse, error) {
	return &parcaiv1.TrustResponse{File: []byte(s.dir + "/.parcai.json")}, nil
}

func (s *stage) Exec(stream parcaiv1.Parcai_ExecServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	s.calls <- &call{t: s.t, stream: stream, start: first.GetStart()}
	<-stream.Context().Done()
	return nil
}

func (s *stage) accept() *call {
	s.t.Helper()
	select {
	case c := <-s.calls:
		return c
	case <-time.After(patience):
		s.t.Fatal("no Exec call came")
		return nil
	}
}

type call struct {
	t      *testing.T
	stream parcaiv1.Parcai_ExecServer
	start  *parcaiv1.ExecStart
}

func (c *call) send(response *parcaiv1.ExecResponse) { _ = c.stream.Send(response) }

func (c *call) begin() {
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Started{Started: &parcaiv1.Started{StdinWindow: 1 << 16}}})
}

func (c *call) print(text string) {
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Stdout{Stdout: []byte(text)}})
}

func (c *call) exit(exit *parcaiv1.Exit) {
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Exit{Exit: exit}})
}

// await skips to the request that wanted accepts.
func (c *call) await(wanted func(*parcaiv1.ExecRequest) bool) *parcaiv1.ExecRequest {
	c.t.Helper()
	for {
		request, err := c.stream.Recv()
		if err != nil {
			c.t.Fatalf("the call ended early: %v", err)
		}
		if wanted(request) {
			return request
		}
	}
}

func (c *call) awaitSignal(name string) {
	c.t.Helper()
	c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetSignal() == name })
}

func (c *call) awaitInputEnd() {
	c.t.Helper()
	c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetStdinEnd() != nil })
}

type child struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (s *stage) parcaictl(args ...string) *child {
	self, err := os.Executable()
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	p := &child{Cmd: exec.CommandContext(ctx, self, args...), t: s.t}
	p.Dir, p.Stdout, p.Stderr = s.dir, &p.stdout, &p.stderr
	p.Env = []string{asProgram + "=1", "PARCAI_HOME=" + s.dir, "HOME=" + s.dir, "PAGER=", "ODD=\xff\n", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + s.dir}
	return p
}

func (p *child) begin() *child {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// expect waits for the exit, and checks its status and a part of stderr.
func (p *child) expect(status int, stderr string) {
	p.t.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != status || !strings.Contains(p.stderr.String(), stderr) {
		p.t.Errorf("%q: %v with stderr %q, want status %d with %q", p.Args[1:], p.ProcessState, p.stderr.String(), status, stderr)
	}
}
