// Package statedir names the files under $PARCAI_HOME.
package statedir

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

// Variable is the environment variable that moves the state folder.
const Variable = "PARCAI_HOME"

// Dir is the absolute path of a state folder.
type Dir string

// FromEnv returns $PARCAI_HOME, or ~/.parcai.
func FromEnv() (Dir, error) {
	path := os.Getenv(Variable)
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", problem.New("cannot place parcai's state: %w", err).Hint("set HOME or %s", Variable)
		}
		path = filepath.Join(home, ".parcai")
	}
	if !filepath.IsAbs(path) {
		return "", problem.New("the state folder %s is a relative path", path).Hint("set %s to an absolute path", Variable)
	}
	return Dir(filepath.Clean(path)), nil
}

// Create makes the folder and its run folder, and closes both to other users.
func (d Dir) Create() error {
	const hint = "set " + Variable + " to a folder of your own"
	for _, path := range []string{string(d), d.Join("run")} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return problem.New("cannot make the state folder: %w", err).Hint("%s", cmp.Or(problem.HintOf(err), hint))
		}
		info, err := os.Stat(path)
		if err != nil {
			return problem.New("cannot read the state folder: %w", err).Hint(hint)
		}
		if uid, _ := wholefile.Owner(info); uid != os.Geteuid() || info.Mode()&os.ModeSticky != 0 {
			return problem.New("the state folder %s is shared, or belongs to another user", path).Hint(hint)
		}
		if err := os.Chmod(path, 0o700); err != nil {
			return problem.New("cannot protect the state folder: %w", err).Hint(hint)
		}
	}
	return nil
}

// Join returns a path inside the folder.
func (d Dir) Join(names ...string) string {
	return filepath.Join(string(d), filepath.Join(names...))
}

// Serving is a file that stands from a daemon's start until it is stopped, for a shell to test.
func (d Dir) Serving() string { return d.Join("run", "serving") }

// Socket is where the daemon listens.
func (d Dir) Socket() string { return d.Join("run", "parcaid.sock") }

// Log is the daemon's log.
func (d Dir) Log() string { return d.Join("logs", "parcaid.log") }

// Config is the user's configuration file.
func (d Dir) Config() string { return d.Join("config.json") }
