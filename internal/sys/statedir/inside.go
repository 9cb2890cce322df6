package statedir

import (
	"os"
	"path/filepath"
)

// InsideMarker, in a sandbox's home, holds the path of the host's state folder.
const InsideMarker = ".sandbox/inside"

// OutOfReach reports that this process runs in a sandbox, and that d means the host's
// state folder. chosen says that the caller named d, and not the environment.
func (d Dir) OutOfReach(chosen bool) bool {
	home, err := os.UserHomeDir()
	if err == nil {
		// The marker outlasts a cleared environment, and a profile that sets Variable.
		if hosts, err := os.ReadFile(filepath.Join(home, InsideMarker)); err == nil {
			return string(d) == string(hosts) || string(d) == filepath.Join(home, ".parcai")
		}
	}
	return os.Getenv("PARCAI") == "1" && !chosen && os.Getenv(Variable) == ""
}
