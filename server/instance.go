package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/problem"
	managed "github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/store"
)

// becomeTheInstance opens the database, whose lock is also the daemon's. It waits
// for a daemon that is on its way out, but not for one that answers. An activated
// daemon waits as long as it takes: if it left, its callers would activate the next.
func becomeTheInstance(ctx context.Context, dir statedir.Dir, activated bool, tell func(problem.Notice)) (*store.Store, error) {
	const patience = 12 * time.Second
	deadline := time.Now().Add(patience)
	for {
		records, err := store.Open(managed.Database(dir), 0)
		switch {
		case errors.Is(err, store.ErrDamaged) && time.Now().Before(deadline):
			aside := managed.Database(dir) + ".damaged-" + time.Now().UTC().Format("20060102-150405.000")
			if err := os.Rename(managed.Database(dir), aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, problem.New("cannot set the damaged database aside: %w", err).Hint("move it away: staged changes are kept outside it")
			}
			tell(problem.Notice{
				Message: fmt.Sprintf("%s was damaged, and is now %s. Staged changes and undo are kept; the log and trust start anew", managed.Database(dir), aside),
				Hint:    "`parcaictl session list` shows each session again once it is used",
			})
		case !errors.Is(err, store.ErrLocked):
			return records, err
		case activated && ctx.Err() == nil:
		case !activated && answers(dir):
			return nil, managed.TakenError{Err: problem.New("a parcaid is already running for %s", dir).Hint("`parcaictl daemon stop` ends it")}
		case ctx.Err() != nil || time.Now().After(deadline):
			return nil, managed.TakenError{Err: problem.New("a parcaid that does not answer holds %s", dir).
				Hint("end that process; %s names its pid", dir.Log())}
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

// keepsAnswering tells a service manager's socket from that of a daemon that was
// killed, which can outlive its lock by a moment.
func keepsAnswering(dir statedir.Dir) bool {
	for range 10 {
		if !answers(dir) {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

// socket is the daemon's listener. Closing it removes its file, unless that is a service manager's.
type socket struct {
	*net.UnixListener
	activated bool
	path      string
	serving   string
	file      fs.FileInfo
	watcher   *watch.Watcher
	once      sync.Once
}

// listen uses the activated socket, if any; the caller holds the instance's lock. It
// calls lost if the socket's file is removed, since nobody could reach the daemon again.
func listen(dir statedir.Dir, activated *net.UnixListener, lost func()) (_ *socket, err error) {
	s := &socket{UnixListener: activated, activated: activated != nil, path: dir.Socket(), serving: dir.Serving()}
	if !s.activated {
		if s.UnixListener, err = bind(dir); err != nil {
			return nil, err
		}
	}
	if s.file, err = os.Lstat(s.path); err != nil {
		return nil, errors.Join(err, s.UnixListener.Close())
	}
	_ = os.WriteFile(s.serving, nil, 0o600) // A daemon must start on a full disk too.
	s.watcher = watch.Start(filepath.Dir(s.path), func(string) bool { return true }, func() {
		if !s.isOurs() {
			lost()
		}
	})
	return s, nil
}

// bind replaces any stale socket.
func bind(dir statedir.Dir) (listener *net.UnixListener, err error) {
	if keepsAnswering(dir) {
		return nil, managed.TakenError{Err: problem.New("a service manager listens on %s, and starts parcaid itself", dir.Socket()).
			Hint("to run parcaid by hand, first run `systemctl --user stop parcaid.socket`")}
	}
	if err := os.Remove(dir.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("cannot replace the old socket: %w", err).Hint("remove it")
	}
	// A spare file gives its inode to the socket, so that a daemon can start and free a full disk.
	spare := dir.Join("run", "spare")
	_ = os.Remove(spare)
	defer func() { _ = os.WriteFile(spare, nil, 0o600) }()
	err = dir.WithSocketAddress(func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	// Its folder is closed to others already.
	if err := os.Chmod(dir.Socket(), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s *socket) isOurs() bool {
	now, err := os.Lstat(s.path)
	return err == nil && os.SameFile(now, s.file)
}

func (s *socket) Close() error {
	s.once.Do(func() {
		s.watcher.Close()
		_ = os.Remove(s.serving)
		if !s.activated && s.isOurs() {
			_ = os.Remove(s.path)
		}
	})
	return s.UnixListener.Close()
}
