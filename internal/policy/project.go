package policy

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/projectdir"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// FindProject returns the real path of the project: explicit if given, else the
// nearest ancestor of cwd with .git, else with .parcai.json, else cwd. The first
// of homes is the caller's.
func FindProject(cwd, explicit string, homes []string) (string, error) {
	const hint = "change to the project's folder, or name it with --project"
	start := cwd
	if explicit != "" {
		from := origin{base: cwd}
		if len(homes) > 0 {
			from.home = homes[0]
		}
		var err error
		if start, err = from.absolute(explicit); err != nil {
			return "", locate("--project", err)
		}
	}
	if !filepath.IsAbs(start) {
		return "", problem.New("the current folder %q is not an absolute path", start).Hint(hint)
	}
	folder, err := filepath.EvalSymlinks(start)
	if err != nil {
		return "", problem.New("cannot use %s as the project: %w", termsafe.Name(start), withoutPath(err)).Hint(hint)
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", problem.New("cannot use %s as the project: it is not a folder", termsafe.Name(start)).Hint(hint)
	}
	folder = relpath.OnDisk(folder)
	var realHomes []string
	for i, home := range homes {
		if filepath.IsAbs(home) && !slices.Contains(homes[:i], home) {
			realHomes = append(realHomes, relpath.OnDisk(realHome(home, folder)))
		}
	}
	if reason := projectdir.Unfit(folder, realHomes); reason != "" {
		return "", problem.New("cannot use %s as the project: %s", termsafe.Name(folder), reason).Hint(hint)
	}
	if explicit != "" {
		return folder, nil
	}
	return projectdir.Nearest(folder, realHomes), nil
}

// realHome is hostpath.Real, without a look at the disk for a home that leads to a real folder by name.
func realHome(home, realFolder string) string {
	if relpath.Holds(home, realFolder) {
		return home
	}
	return hostpath.Real(home)
}
