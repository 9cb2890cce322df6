package clone

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/relpath"
	"github.com/parcai/parcai/internal/secrets"
)

// secretFinder finds a project's secret files.
type secretFinder struct {
	project       string
	named, hidden relpath.Set
}

func newSecretFinder(project string, shape Shape) secretFinder {
	return secretFinder{project, setOf(shape.SecretFiles), setOf(shape.Hidden)}
}

func setOf(paths []string) relpath.Set {
	set := relpath.Set{}
	for _, name := range paths {
		set[name] = true
	}
	return set
}

// FindSecretFiles lists the files of a project that masking covers, relative to it.
func FindSecretFiles(project string, shape Shape) []string {
	found := relpath.Set{}
	newSecretFinder(project, shape).search([]string{"."}, found)
	return slices.Sorted(maps.Keys(found))
}

func (f secretFinder) isSecret(name string) bool { return f.named[name] || secrets.IsSecretFile(name) }

// search adds the secret files at or below the given paths, and all that the user named.
func (f secretFinder) search(tops []string, found relpath.Set) {
	for name := range f.named {
		f.add(name, found)
	}
	for _, top := range tops {
		if slices.ContainsFunc(strings.Split(top, "/"), secrets.SkipsFolder) {
			continue
		}
		// What cannot be read here cannot be read in a sandbox either.
		_ = filepath.WalkDir(filepath.Join(f.project, top), func(path string, entry fs.DirEntry, _ error) error {
			name, _ := relpath.Within(f.project, path)
			switch {
			case entry == nil || name == ".":
			case entry.IsDir() && (f.hidden[name] || secrets.SkipsFolder(entry.Name())):
				return fs.SkipDir
			case !entry.IsDir() && secrets.IsSecretFile(name):
				f.add(name, found)
			}
			return nil
		})
	}
}

// add takes the file that a name leads to, if that is in the project.
func (f secretFinder) add(name string, found relpath.Set) {
	path, err := filepath.EvalSymlinks(filepath.Join(f.project, name))
	if target, inside := relpath.Within(f.project, path); err == nil && inside && !f.hidden.Covers(target) {
		found[target] = true
	}
}
