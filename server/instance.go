package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/statedir"
	"github.com/parcai/parcai/store"
)

// becomeTheInstance opens the database, whose lock is also the daemon's. It waits
// for a daemon that is on its way out, but not for one that answers.
func becomeTheInstance(ctx context.Context, dir statedir.Dir) (*store.Store, error) {
	const patience = 12 * time.Second
	deadline := time.Now().Add(patience)
	for {
		records, err := store.Open(dir.Join("parcai.db"), 0)
		switch {
		case !errors.Is(err, store.ErrLocked):
			return records, err
		case answers(dir):
			return nil, problem.New("a parcaid is already running for %s", dir).Hint("`parcaictl daemon stop` ends it")
		case ctx.Err() != nil || time.Now().After(deadline):
			return nil, problem.New("a parcaid that does not answer holds %s", dir).Hint("end that process; %s names its pid", dir.Log())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func answers(dir statedir.Dir) bool {
	return dir.WithSocketAddress(func(address string) error {
		conn, err := net.DialTimeout("unix", address, time.Second)
		if err == nil {
			conn.Close()
		}
		return err
	}) == nil
}

// socket is the daemon's listener. Closing it removes its file.
type socket struct {
	*net.UnixListener
	path    string
	file    fs.FileInfo
	watcher *watch.Watcher
	once    sync.Once
}

// listen replaces any stale socket; the caller holds the instance's lock. It calls
// lost if the socket's file is removed, since nobody could reach the daemon again.
func listen(dir statedir.Dir, lost func()) (*socket, error) {
	s := &socket{path: dir.Socket()}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("cannot replace the old socket: %w", err).Hint("remove it")
	}
	err := dir.WithSocketAddress(func(address string) (err error) {
		s.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.SetUnlinkOnClose(false)
	// Its folder is closed to others already.
	if err = os.Chmod(s.path, 0o600); err == nil {
		s.file, err = os.Lstat(s.path)
	}
	if err != nil {
		return nil, errors.Join(err, s.UnixListener.Close())
	}
	s.watcher = watch.Start(filepath.Dir(s.path), func(string) bool { return true }, func() {
		if !s.isOurs() {
			lost()
		}
	})
	return s, nil
}

func (s *socket) isOurs() bool {
	now, err := os.Lstat(s.path)
	return err == nil && os.SameFile(now, s.file)
}

func (s *socket) Close() error {
	s.once.Do(func() {
		s.watcher.Close()
		if s.isOurs() {
			_ = os.Remove(s.path)
		}
	})
	return s.UnixListener.Close()
}
