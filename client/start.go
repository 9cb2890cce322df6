package client

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/filelock"
	"github.com/parcai/parcai/internal/sys/process"
	"github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
)

const (
	daemonName   = "parcaid"
	startTimeout = 30 * time.Second
	// maxLastWords bounds how much of a failed daemon's stderr an error quotes.
	maxLastWords = 2048
)

// startAndDial starts a daemon, unless another client does so first.
func startAndDial(ctx context.Context, dir statedir.Dir, program string) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, noAnswer(dir))
	defer cancel()
	if err := dir.Create(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(dir.Join("run", "start.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, problem.New("cannot start parcaid: %w", err)
	}
	defer lock.Close()
	var lockErr error
	socket, err := dialUntil(ctx, dir, func() bool {
		lockErr = filelock.TryLock(lock)
		return !errors.Is(lockErr, filelock.ErrHeld)
	})
	if !errors.Is(err, ErrNoDaemon) {
		return socket, err
	}
	if lockErr != nil {
		return nil, problem.New("cannot lock %s: %w", lock.Name(), lockErr).
			Hint("set %s to a folder on a local disk", statedir.Variable)
	}
	if service.Wake(ctx, dir) {
		return awaitService(ctx, dir)
	}
	// The first may lose the race with a daemon that is still on its way out.
	var ended *atomic.Pointer[os.ProcessState]
	for range 2 {
		if ended, err = spawn(dir, program); err != nil {
			return nil, err
		}
		if socket, err = dialUntil(ctx, dir, func() bool { return ended.Load() != nil }); !errors.Is(err, ErrNoDaemon) {
			return socket, err
		}
	}
	return nil, startFailure(dir, ended.Load().String())
}

// awaitService spawns nothing: a daemon beside the service would take its place.
func awaitService(ctx context.Context, dir statedir.Dir) (net.Conn, error) {
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, patience, service.NotStarted(dir))
	defer cancel()
	return dialUntil(ctx, dir, func() bool { return false })
}

// dialUntil dials until a daemon answers. It gives up with ErrNoDaemon after a
// dial that began when done was already true.
func dialUntil(ctx context.Context, dir statedir.Dir, done func() bool) (net.Conn, error) {
	for {
		last := done()
		socket, err := dial(ctx, dir)
		if last || !errors.Is(err, ErrNoDaemon) {
			return socket, err
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// spawn starts a daemon. The result is set if that exits.
func spawn(dir statedir.Dir, program string) (*atomic.Pointer[os.ProcessState], error) {
	program, err := findDaemon(program)
	if err != nil {
		return nil, err
	}
	stderr, err := os.OpenFile(stderrPath(dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, problem.New("cannot start parcaid: %w", err)
	}
	defer stderr.Close()
	command := exec.Command(program, "--detached")
	command.Dir = "/"
	command.Env = append(slices.DeleteFunc(command.Environ(), forOurService), statedir.Variable+"="+string(dir))
	command.Stderr = stderr
	process.Detach(command)
	if err := command.Start(); err != nil {
		return nil, problem.New("cannot start parcaid: %w", err)
	}
	var ended atomic.Pointer[os.ProcessState]
	go func() {
		_ = command.Wait()
		ended.Store(command.ProcessState)
	}()
	return &ended, nil
}

// forOurService picks out what a service manager told the caller, not the daemon.
func forOurService(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains(service.Variables, name)
}

// findDaemon returns an absolute path, because the daemon starts in /.
func findDaemon(program string) (string, error) {
	if program != "" {
		return filepath.Abs(program)
	}
	return service.FindDaemon()
}

func stderrPath(dir statedir.Dir) string { return dir.Join("run", "parcaid.stderr") }

// startFailure quotes what the daemon said before it exited, and its hint.
func startFailure(dir statedir.Dir, exit string) error {
	var said []byte
	if file, err := os.Open(stderrPath(dir)); err == nil {
		defer file.Close()
		said, _ = io.ReadAll(io.LimitReader(file, maxLastWords))
	}
	words, hint, found := strings.Cut(strings.TrimSpace(string(said)), "\nhint: ")
	if !found {
		hint = "read " + stderrPath(dir) + " and " + dir.Log()
	}
	if words == "" {
		// On a full disk it could not say so.
		if err := os.WriteFile(stderrPath(dir), []byte(exit+"\n"), 0o600); err != nil {
			return problem.New("parcaid did not start: %w", err)
		}
		words = exit
	}
	words = strings.ReplaceAll(strings.TrimPrefix(words, daemonName+": "), "\n", "; ")
	return problem.New("parcaid did not start: %s", words).Hint("%s", hint)
}
