package client

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/peer"
	"github.com/parcai/parcai/internal/sys/statedir"
)

// retryInterval is far below gRPC's own backoff, which is a second.
const retryInterval = 2 * time.Millisecond

// dial connects to the socket. It returns ErrNoDaemon when nobody listens.
func dial(ctx context.Context, dir statedir.Dir) (net.Conn, error) {
	var socket *net.UnixConn
	err := dir.WithSocketAddress(func(address string) (err error) {
		for deadline := time.Now().Add(startTimeout); ; {
			socket, err = net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: address})
			// EAGAIN is a daemon that lives but has a full backlog.
			if !errors.Is(err, syscall.EAGAIN) || time.Now().After(deadline) {
				return err
			}
			if err := pause(ctx); err != nil {
				return err
			}
		}
	})
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		return nil, ErrNoDaemon
	case err != nil && problem.HintOf(err) != "":
		return nil, err
	case err != nil:
		return nil, problem.New("cannot reach parcaid: %w", err).Hint("check that %s names a folder of your own", statedir.Variable)
	}
	if err = checkPeer(socket, os.Geteuid()); err == nil {
		err = awaitGreeting(ctx, socket, dir)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}

// awaitGreeting waits for the daemon's first byte, and leaves it unread. A daemon
// that is dying still takes connections, and then drops them in silence.
func awaitGreeting(ctx context.Context, socket *net.UnixConn, dir statedir.Dir) error {
	patient, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stop := context.AfterFunc(patient, func() { socket.Close() })
	spoke, err := peer.AwaitByte(socket)
	if !stop() {
		return cmp.Or(context.Cause(ctx), noAnswer(dir))
	}
	if err == nil && !spoke {
		return ErrNoDaemon
	}
	return err
}

func noAnswer(dir statedir.Dir) error {
	return problem.New("parcaid did not answer within %s", startTimeout).Hint("read %s and %s", stderrPath(dir), dir.Log())
}

// checkPeer keeps the caller's environment from another user's listener.
func checkPeer(socket *net.UnixConn, want int) error {
	uid, _, err := peer.Identity(socket)
	if err != nil {
		return problem.New("cannot tell who listens on parcaid's socket: %w", err)
	}
	if uid != want {
		return problem.New("parcaid's socket belongs to a process of uid %d, and you are uid %d", uid, want).
			Hint("set %s to a folder of your own", statedir.Variable)
	}
	return nil
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(retryInterval):
		return nil
	}
}
