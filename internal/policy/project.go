package policy

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/relpath"
	"github.com/parcai/parcai/internal/termsafe"
)

// systemFolders cannot be projects, though a folder in them can: /usr/src/app.
var systemFolders = []string{
	"/bin", "/boot", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/nix/store", "/opt", "/run", "/sbin",
	"/snap", "/tmp", "/usr", "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/local",
	"/usr/local/bin", "/usr/local/lib", "/usr/sbin", "/usr/share", "/var", "/var/lib", "/var/tmp",
	"/Library", "/System", "/Users", "/private", "/private/etc", "/private/tmp", "/private/var",
}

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
			realHomes = append(realHomes, relpath.OnDisk(realPath(home)))
		}
	}
	if reason := unfit(folder, realHomes); reason != "" {
		return "", problem.New("cannot use %s as the project: %s", termsafe.Name(folder), reason).Hint(hint)
	}
	if explicit != "" {
		return folder, nil
	}
	return nearestMarked(folder, realHomes), nil
}

// nearestMarked stops below a folder that could not be a project, so a home that
// is a dotfiles repository does not claim everything in it.
func nearestMarked(start string, homes []string) string {
	for _, marker := range []string{".git", ProjectFile} {
		for folder := start; unfit(folder, homes) == ""; folder = filepath.Dir(folder) {
			if exists(filepath.Join(folder, marker)) {
				return folder
			}
		}
	}
	return start
}

// unfit says why a folder cannot be a project, or returns "".
func unfit(folder string, homes []string) string {
	switch {
	case folder == "/":
		return "it is the whole filesystem"
	case slices.Contains(homes, folder):
		return "it is your home folder"
	case slices.ContainsFunc(homes, func(home string) bool { return relpath.Holds(folder, home) }):
		return "it holds your home folder"
	case slices.Contains(systemFolders, folder), relpath.Holds("/proc", folder), relpath.Holds("/dev", folder), relpath.Holds("/sys", folder):
		return "it is a system folder"
	}
	return ""
}
