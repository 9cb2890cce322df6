package client

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// TestMain lets the test binary play parcaid, in the way that FAKE_DAEMON says.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "--detached" {
		_ = flag.Set("rapid.seed", "1")
		_ = flag.Set("rapid.checks", "1000")
		_ = flag.Set("rapid.nofailfile", "true")
		os.Exit(m.Run())
	}
	dir, _ := statedir.FromEnv()
	starts, _ := os.OpenFile(dir.Join("starts"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	fmt.Fprintln(starts, os.Getpid())
	if os.Getenv("FAKE_DAEMON") == "fails" {
		fmt.Fprint(os.Stderr, "parcaid: the disk is full\nhint: free some space\n")
		os.Exit(1)
	}
	if _, err := listen(dir, &fakeDaemon{}); err != nil {
		panic(err)
	}
	time.Sleep(time.Minute)
}

type fakeDaemon struct {
	parcaiv1.UnimplementedParcaiServer
	version string
	exec    func(parcaiv1.Parcai_ExecServer) error
}

func (d *fakeDaemon) header() metadata.MD {
	if d.version == "" {
		return metadata.Pairs(version.Header, version.String())
	}
	return metadata.Pairs(version.Header, d.version)
}

func (d *fakeDaemon) GetDaemon(ctx context.Context, _ *parcaiv1.GetDaemonRequest) (*parcaiv1.GetDaemonResponse, error) {
	return &parcaiv1.GetDaemonResponse{Pid: int32(os.Getpid())}, grpc.SetHeader(ctx, d.header())
}

func (d *fakeDaemon) Exec(stream parcaiv1.Parcai_ExecServer) error {
	_ = stream.SetHeader(d.header())
	if _, err := stream.Recv(); err != nil {
		return err
	}
	return d.exec(stream)
}

func listen(dir statedir.Dir, daemon *fakeDaemon) (*grpc.Server, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	os.Remove(dir.Socket())
	server := grpc.NewServer()
	parcaiv1.RegisterParcaiServer(server, daemon)
	return server, dir.WithSocketAddress(func(address string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		if err == nil {
			listener.SetUnlinkOnClose(false)
			go func() { _ = server.Serve(listener) }()
		}
		return err
	})
}

func connectTo(t *testing.T, daemon *fakeDaemon, options Options) (*Client, *grpc.Server) {
	t.Helper()
	options.StateDir, options.NoStart = t.TempDir(), true
	server, err := listen(statedir.Dir(options.StateDir), daemon)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	c, err := Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c, server
}

func reply(stream parcaiv1.Parcai_ExecServer, responses ...*parcaiv1.ExecResponse) error {
	for _, response := range responses {
		if err := stream.Send(response); err != nil {
			return err
		}
	}
	return nil
}

func started(window uint32) *parcaiv1.ExecResponse {
	return &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Started{Started: &parcaiv1.Started{StdinWindow: window}}}
}

func stdout(data []byte) *parcaiv1.ExecResponse {
	return &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Stdout{Stdout: data}}
}

func exited(code int32) *parcaiv1.ExecResponse {
	return &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Exit{Exit: &parcaiv1.Exit{Code: code}}}
}
