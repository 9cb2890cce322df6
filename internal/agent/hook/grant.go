package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Grants are the paths in one project that hooked commands write directly, as with --rw.
// They lie in parcai's state, where no command can add to them.
type Grants struct {
	State   statedir.Dir
	Project string
}

func (g Grants) file() string { return g.State.Join("hooks", "grants", digest(g.Project)) }

// All returns the granted paths.
func (g Grants) All() []string {
	text, _ := os.ReadFile(g.file())
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// Present leaves out what is missing for now, and what has become a link to something else.
func (g Grants) Present() []string {
	return slices.DeleteFunc(g.All(), func(path string) bool {
		resolved, _ := filepath.EvalSymlinks(path)
		return resolved != path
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

// Add grants paths that Resolve returned.
func (g Grants) Add(paths []string) error {
	all := slices.Compact(slices.Sorted(slices.Values(append(g.All(), paths...))))
	return writeFile(g.file(), []byte(strings.Join(all, "\x00")), 0o600)
}

// Revoke takes all of the project's grants back.
func (g Grants) Revoke() error { return os.RemoveAll(g.file()) }
