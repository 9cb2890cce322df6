// Package client talks to parcaid, and starts it when none runs.
package client

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// ErrNoDaemon is Connect's error when Options.NoStart is set and no daemon runs.
var ErrNoDaemon = errors.New("parcaid is not running")

// Options says which daemon to reach. The zero value reaches the user's own.
type Options struct {
	// StateDir is the daemon's state folder. Empty: $PARCAI_HOME, or ~/.parcai.
	StateDir string
	// Daemon is the program to start. Empty: the parcaid beside this
	// executable, else the one on PATH.
	Daemon string
	// NoStart never starts a daemon.
	NoStart bool
	// OnVersionMismatch is called at most once, when a response comes from a
	// daemon of another version.
	OnVersionMismatch func(daemon, client string)
}

// Client is a connection to parcaid, safe for concurrent use. After the daemon
// has gone, a later call connects anew, as Connect does.
type Client struct {
	options Options
	dir     statedir.Dir
	conn    *grpc.ClientConn
	api     parcaiv1.ParcaiClient

	// unused is the connection that Connect made, until gRPC asks for one.
	unused chan net.Conn
	// dialFailure is why the last dial failed; gRPC keeps only its text.
	dialFailure atomic.Pointer[error]
	mismatch    sync.Once
}

const flowWindow = 1 << 20

// Connect reaches the daemon and checks that it belongs to this user.
func Connect(ctx context.Context, options Options) (*Client, error) {
	dir, err := stateDir(options.StateDir)
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, dir: dir, unused: make(chan net.Conn, 1)}
	socket, err := c.reach(ctx)
	if err != nil {
		return nil, err
	}
	c.unused <- socket
	c.conn, err = grpc.NewClient("passthrough:///parcaid",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(c.dialForGRPC),
		// A fixed window spares each call the pings that would measure one.
		grpc.WithStaticConnWindowSize(flowWindow), grpc.WithStaticStreamWindowSize(flowWindow),
		grpc.WithUnaryInterceptor(c.interceptUnary),
		grpc.WithStreamInterceptor(c.interceptStream),
	)
	if err != nil {
		socket.Close()
		return nil, err
	}
	c.api = parcaiv1.NewParcaiClient(c.conn)
	return c, nil
}

// API returns the daemon's calls. Their errors read as plain sentences, and
// work with Hint and with gRPC's status.Code.
func (c *Client) API() parcaiv1.ParcaiClient { return c.api }

// Close ends the connection, and with it every command that Exec still runs.
func (c *Client) Close() error {
	err := c.conn.Close()
	select {
	case socket := <-c.unused:
		socket.Close()
	default:
	}
	return err
}

// Hint returns the next step that comes with an error of this package, or "".
func Hint(err error) string { return problem.HintOf(err) }

func stateDir(path string) (statedir.Dir, error) {
	if path == "" {
		return statedir.FromEnv()
	}
	absolute, err := filepath.Abs(path)
	return statedir.Dir(absolute), err
}

func (c *Client) dialForGRPC(ctx context.Context, _ string) (net.Conn, error) {
	select {
	case socket := <-c.unused:
		return socket, nil
	default:
	}
	socket, err := c.reach(ctx)
	c.dialFailure.Store(&err)
	return socket, err
}

func (c *Client) reach(ctx context.Context) (net.Conn, error) {
	// Under socket activation, to dial is to start.
	if c.options.NoStart && service.Idle(c.dir) {
		return nil, ErrNoDaemon
	}
	socket, err := dial(ctx, c.dir)
	if err != nil && c.dir.OutOfReach(c.options.StateDir != "") {
		// A daemon started here would know nothing of the session, and say so as a fact.
		return nil, problem.New("this runs inside a parcai sandbox, from where parcaid is out of reach").
			Hint("run this on the host; for a separate daemon in here, set %s to another folder", statedir.Variable)
	}
	if errors.Is(err, ErrNoDaemon) && !c.options.NoStart {
		return startAndDial(ctx, c.dir, c.options.Daemon)
	}
	return socket, err
}
