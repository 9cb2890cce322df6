package hook

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Grants are what hooked commands get in one project, as with --rw, --socket and --device.
// They lie in parcai's state, where no command can add to them.
type Grants struct {
	State   statedir.Dir
	Project string
}

// GrantKind is the ending of the file that holds grants of one kind.
type GrantKind string

// The kinds of grant.
const (
	RW      GrantKind = ""
	Sockets GrantKind = ".sockets"
	Devices GrantKind = ".devices"
)

func (g Grants) file(kind GrantKind) string {
	return g.State.Join("hooks", "grants", digest(g.Project)+string(kind))
}

// All returns the granted paths.
func (g Grants) All(kind GrantKind) []string {
	text, _ := os.ReadFile(g.file(kind))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// Present leaves out what is missing for now, and a file to write that has become a link to something else.
func (g Grants) Present(kind GrantKind) []string {
	return slices.DeleteFunc(g.All(kind), func(path string) bool {
		resolved, err := filepath.EvalSymlinks(path)
		return err != nil || kind == RW && resolved != path
	})
}

// Resolve returns the real path of an absolute one that can be granted.
func (g Grants) Resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return "", problem.New("cannot grant %s: %w", termsafe.Name(path), err).Hint("name a file or folder that exists")
	case resolved == g.Project:
		return "", problem.New("%s is the whole project", termsafe.Name(path)).Hint("use `parcaictl hook install --in-place` for that")
	case !relpath.Holds(g.Project, resolved):
		return "", problem.New("%s is not in the project %s", termsafe.Name(resolved), termsafe.Name(g.Project)).Hint(`add it to "rw" in parcai's configuration`)
	}
	return resolved, nil
}

// Add grants absolute paths. Those to write come from Resolve.
func (g Grants) Add(kind GrantKind, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(g.All(kind), paths...))))
	return writeFile(g.file(kind), []byte(strings.Join(all, "\x00")), 0o600)
}

// Revoke takes all of the project's grants back.
func (g Grants) Revoke() error {
	return errors.Join(os.RemoveAll(g.file(RW)), os.RemoveAll(g.file(Sockets)), os.RemoveAll(g.file(Devices)))
}
