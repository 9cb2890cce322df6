package clone

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// secretFinder finds a project's secret files.
type secretFinder struct {
	project       string
	named, hidden relpath.Set
	// closed is the folders that cannot be searched, though a command could read in them.
	closed relpath.Set
}

func newSecretFinder(project string, shape Shape) secretFinder {
	return secretFinder{project, setOf(shape.SecretFiles), setOf(shape.Hidden), relpath.Set{}}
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

func (f secretFinder) isSecret(name string) bool {
	return f.named.MayCover(name) || secrets.IsSecretFile(name)
}

// search adds the secret files at or below the given paths, and all that are named.
func (f secretFinder) search(tops []string, found relpath.Set) {
	for _, top := range slices.Concat(tops, slices.Collect(maps.Keys(f.named)), slices.Collect(maps.Keys(f.closed))) {
		if delete(f.closed, top); f.hidden.MayCover(top) || !f.named[top] && slices.ContainsFunc(strings.Split(top, "/"), secrets.SkipsFolder) {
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

// canBeEntered reports whether a command could reach the files of a folder by name,
// if need be after changing its mode.
func canBeEntered(folder string) bool {
	var stat unix.Stat_t
	return unix.Access(folder, unix.X_OK) == nil || unix.Lstat(folder, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// add takes the file that a name leads to, if that is in the project. A link's
// target is named from then on, even while it is missing or the link is gone.
func (f secretFinder) add(name string, found relpath.Set) {
	link := filepath.Join(f.project, name)
	path, err := filepath.EvalSymlinks(link)
	if text, notLink := os.Readlink(link); err != nil && notLink == nil {
		if path = filepath.Clean(text); !filepath.IsAbs(text) {
			path = filepath.Join(filepath.Dir(link), text)
		}
	}
	target, inside := relpath.Within(f.project, relpath.OnDisk(path))
	if info, err := os.Lstat(path); !inside || f.hidden.MayCover(target) || err == nil && info.IsDir() {
		return
	}
	if found[target] = true; !f.isSecret(target) {
		f.named[target] = true
	}
}
