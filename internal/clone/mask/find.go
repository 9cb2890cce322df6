package mask

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// finder finds a project's secret files.
type finder struct {
	project       string
	named, hidden relpath.Set
	// closed is the folders that cannot be searched, though a command could read in them.
	closed relpath.Set
}

func newFinder(project string, named, hidden []string) finder {
	return finder{project, relpath.SetOf(named), relpath.SetOf(hidden), relpath.Set{}}
}

// Find lists the files of a project that masking covers, relative to it.
func Find(project string, named, hidden []string) []string {
	found := relpath.Set{}
	newFinder(project, named, hidden).search([]string{"."}, found)
	return slices.Sorted(maps.Keys(found))
}

func (f finder) isSecret(name string) bool {
	return f.named.MayCover(name) || secrets.IsSecretFile(name)
}

// search adds the secret files at or below the given paths, and all that are named.
func (f finder) search(tops []string, found relpath.Set) {
	for _, top := range slices.Concat(tops, slices.Collect(maps.Keys(f.named)), slices.Collect(maps.Keys(f.closed))) {
		delete(f.closed, top)
		if f.hidden.MayCover(top) || !f.named[top] && slices.ContainsFunc(strings.Split(top, "/"), secrets.SkipsFolder) {
			continue
		}
		_ = filepath.WalkDir(filepath.Join(f.project, top), func(path string, entry fs.DirEntry, err error) error {
			name, _ := relpath.Within(f.project, path)
			switch {
			case entry == nil || name == ".":
			case errors.Is(err, fs.ErrPermission) && canBeEntered(path):
				f.closed[name] = true
			case entry.IsDir() && (f.hidden.MayHave(name) || name != top && secrets.SkipsFolder(entry.Name())):
				return fs.SkipDir
			case !entry.IsDir() && !f.hidden.MayHave(name) && f.isSecret(name):
				f.add(name, found)
			}
			return nil
		})
	}
}

// add takes the file that a name leads to, if that is in the project. A link's
// target is named from then on, even while it is missing or the link is gone.
func (f finder) add(name string, found relpath.Set) {
	link := filepath.Join(f.project, name)
	path, err := filepath.EvalSymlinks(link)
	if text, notLink := os.Readlink(link); err != nil && notLink == nil {
		path = filepath.Clean(text)
		if !filepath.IsAbs(text) {
			path = filepath.Join(filepath.Dir(link), text)
		}
	}
	target, inside := relpath.Within(f.project, relpath.OnDisk(path))
	if info, err := os.Lstat(path); !inside || f.hidden.MayCover(target) || err == nil && info.IsDir() {
		return
	}
	found[target] = true
	if !f.isSecret(target) {
		f.named[target] = true
	}
}
