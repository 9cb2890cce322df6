package service

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
)

const daemonName = "parcaid"

// FindDaemon returns the parcaid beside this executable, else the one on PATH.
func FindDaemon() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), daemonName)); err == nil {
			return beside, nil
		}
	}
	onPath, err := exec.LookPath(daemonName)
	if err != nil {
		return "", problem.New("cannot find parcaid beside this program or on PATH").
			Hint("install both programs in one folder: go build -o bin/ ./cmd/...")
	}
	return onPath, nil
}

// Wake asks the manager to start the service that is installed for a state folder.
// It is false if there is none, or the manager cannot.
func Wake(ctx context.Context, state statedir.Dir) bool {
	s, err := Locate(Native(), state)
	if err != nil {
		return false
	}
	// A file that the user has edited counts too.
	paths := s.paths()
	text, err := os.ReadFile(paths[len(paths)-1])
	return err == nil && strings.Contains(string(text), s.stateSetting()) && s.start(ctx) == nil
}

// Knock connects and hangs up, which activates the daemon.
func (s Service) Knock() {
	if conn, err := net.Dial("unix", s.State.Socket()); err == nil {
		conn.Close()
	}
}

// NotStarted is the error for a service whose daemon never answered.
func NotStarted(state statedir.Dir) error {
	look := "`journalctl --user -u " + serviceUnit + "`"
	if Native() == Launchd {
		look = "`launchctl print " + agent() + "`"
	}
	return problem.New("parcaid did not start as a service").
		Hint("read %s and %s; after moving parcaid, run `parcaictl service install` again", look, state.Log())
}
