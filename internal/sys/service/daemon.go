package service

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/filelock"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/statedir"
)

const notifyVariable = "NOTIFY_SOCKET"

// Variables is what a manager tells the one process that it started.
var Variables = []string{notifyVariable, "LISTEN_PID", "LISTEN_PIDFDID", "LISTEN_FDS", "LISTEN_FDNAMES"}

// TakenError says that another process serves the state folder. Trying again would not help.
type TakenError struct{ Err error }

func (e TakenError) Error() string { return e.Err.Error() }

func (e TakenError) Unwrap() error { return e.Err }

// Handover is what the daemon got from its manager.
type Handover struct {
	// Listener is nil unless the daemon was activated. Its file is the manager's.
	Listener *net.UnixListener
	notify   string
}

// Accept takes the handover out of the environment, where children would inherit it.
func Accept(state statedir.Dir) (Handover, error) {
	h := Handover{notify: os.Getenv(notifyVariable)}
	files := activation.Files(true)
	for _, name := range Variables {
		_ = os.Unsetenv(name)
	}
	if len(files) == 0 {
		return h, nil
	}
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	if listener, err := net.FileListener(files[0]); err == nil {
		local, ok := listener.(*net.UnixListener)
		if ok && len(files) == 1 && local.Addr().Network() == "unix" && hostpath.Same(local.Addr().String(), state.Socket()) {
			h.Listener = local
			return h, nil
		}
		listener.Close()
	}
	return h, problem.New("the service manager must pass the stream socket %s, and no other", state.Socket()).
		Hint("make ListenStream in %s agree with %s in %s", socketUnit, statedir.Variable, serviceUnit)
}

// Ready tells the manager that the daemon serves.
func (h Handover) Ready() error { return h.send("READY=1") }

// Stopping tells the manager that the daemon is on its way out.
func (h Handover) Stopping() error { return h.send("STOPPING=1") }

// send is not go-systemd's SdNotify, which needs the variable to stay in the environment.
func (h Handover) send(state string) error {
	if h.notify == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", h.notify)
	if err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, err = io.WriteString(conn, state)
	return errors.Join(err, conn.Close())
}

// Database is the file whose lock a daemon holds for its whole life.
func Database(state statedir.Dir) string { return state.Join("parcai.db") }

func leavingLock(state statedir.Dir) string { return state.Join("run", "leaving.lock") }

// MarkLeaving makes Idle true, though the daemon lives, until unmark is called.
func MarkLeaving(state statedir.Dir) (unmark func()) {
	file, err := os.OpenFile(leavingLock(state), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return func() {} // At worst a watcher activates the next daemon early.
	}
	_ = filelock.Lock(file)
	return func() { file.Close() }
}

// Idle reports that no daemon serves a state folder, without the connection that
// would activate one. It is false when it cannot tell, as before the first daemon.
func Idle(state statedir.Dir) bool {
	return errors.Is(tryLock(leavingLock(state)), filelock.ErrHeld) || tryLock(Database(state)) == nil
}

func tryLock(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return filelock.TryShared(file)
}
