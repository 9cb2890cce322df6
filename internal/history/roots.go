package history

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The most that one checkpoint saves of real folders.
const (
	maxRealBytes = 1 << 30
	maxRealFiles = 200_000
)

const gitName = ".git"

// gitStores are the parts of a git folder in which what a command added may stay,
// because it changes nothing about the checkout and others may rely on it.
var gitStores = []string{"objects", "lfs", "modules", "worktrees"}

// roots opens the folders that real changes name.
type roots struct {
	home, project string
	open          map[string]*nofollow.Dir
}

func (h *History) newRoots() *roots {
	return &roots{home: h.Home, project: h.Project, open: map[string]*nofollow.Dir{}}
}

func (r *roots) path(root string) string {
	if root == "" {
		return r.home
	}
	return root
}

func (r *roots) dir(root string) (*nofollow.Dir, error) {
	if r.open[root] == nil {
		open := nofollow.OpenReal // A command may have put a link on the way.
		if root == "" {
			open = nofollow.Open
		}
		dir, err := open(r.path(root))
		if err != nil {
			return nil, err
		}
		r.open[root] = dir
		if root == "" {
			dir.Force()
		}
	}
	return r.open[root], nil
}

func (r *roots) stat(root, name string) (stamp, error) {
	dir, err := r.dir(root)
	if err != nil {
		return stamp{}, err
	}
	return dir.Stat(name)
}

// walk visits the folders, files and links at and below a path.
func (r *roots) walk(root, name string, visit func(Change) error) error {
	dir, err := r.dir(root)
	if nofollow.IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return dir.Walk(name, func(name string, found stamp) error {
		if name == "." {
			return nil
		}
		if root == "" && found.IsPlaceholder() || !found.IsFolder() && !found.HasContent() {
			return fs.SkipDir
		}
		return visit(Change{Place: PlaceOf(root, name), After: Version{Stamp: found}})
	})
}

func (r *roots) close() {
	for _, dir := range r.open {
		dir.Close()
	}
}

// PlaceOf describes a path by its name alone.
func PlaceOf(root, name string) Place {
	place := Place{Root: root, Path: name}
	if before, after, found := strings.Cut("/"+name+"/", "/"+gitName+"/"); found {
		place.Unit, place.Object = path.Join(before, gitName), strings.HasPrefix(after, "objects/")
		place.Unit = strings.TrimPrefix(place.Unit, "/")
	}
	return place
}

// split names a real path as an apply would, if it lies in the project.
func (r *roots) split(name string) (root, inside string) {
	if inside, ok := relpath.Within(r.project, name); ok && r.project != "" {
		return r.project, inside
	}
	return filepath.Dir(name), filepath.Base(name)
}

// walkScope is walk for all of a scope outside the clone.
func (r *roots) walkScope(scope Scope, visit func(Change) error) (err error) {
	for _, name := range scope.Home {
		err = errors.Join(err, r.walk("", name, visit))
	}
	for _, name := range scope.Real {
		root, inside := r.split(name)
		err = errors.Join(err, r.walk(root, inside, visit))
	}
	return err
}

// list returns what lies in a scope now, as the versions after.
func (r *roots) list(scope Scope) (files []Change, err error) {
	add := func(file Change) error { files = append(files, file); return nil }
	if err := r.walkScope(Scope{Home: scope.Home}, add); err != nil {
		return nil, err
	}
	err = r.walkReal(scope.Real, add)
	return files, err
}

// walkReal is walk for real paths. It fails as soon as they pass the limits.
func (r *roots) walkReal(paths []string, visit func(Change) error) error {
	const narrower = "name only the paths that the command will change"
	files, bytes := 0, int64(0)
	for _, name := range paths {
		tooLarge := problem.New("%s is too large for a checkpoint, which saves up to %d MiB and %d files of real folders", name, maxRealBytes>>20, maxRealFiles).Hint(narrower)
		if filepath.Dir(name) == name {
			return tooLarge
		}
		err := r.walkScope(Scope{Real: []string{name}}, func(file Change) error {
			files++
			if file.After.Stamp.HasContent() {
				bytes += file.After.Stamp.Size
			}
			if bytes > maxRealBytes || files > maxRealFiles {
				return tooLarge
			}
			return visit(file)
		})
		if errors.Is(err, fs.ErrPermission) {
			return problem.New("a checkpoint cannot save %s: %w", name, err).Hint("make it readable, or " + narrower)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckReal returns why a checkpoint of these real paths would fail, if it would:
// they pass the limits, or cannot be read. It copies nothing.
func CheckReal(paths []string) error {
	r := &roots{open: map[string]*nofollow.Dir{}}
	defer r.close()
	return r.walkReal(possible(paths), func(file Change) error {
		if file.After.Stamp.Type != nofollow.File {
			return nil
		}
		if err := r.open[file.Root].CheckReadable(file.Path); !nofollow.IsGone(err) {
			return err
		}
		return nil
	})
}

// reroot names a place from the nearest folder above it that is still there.
func (r *roots) reroot(place Place) Place {
	for place.Root != "" && filepath.Dir(place.Root) != place.Root {
		if _, err := r.dir(place.Root); !nofollow.IsGone(err) {
			break
		}
		if place.Unit != "" {
			place.Unit = path.Join(filepath.Base(place.Root), place.Unit)
		}
		place.Root, place.Path = filepath.Dir(place.Root), path.Join(filepath.Base(place.Root), place.Path)
	}
	return place
}

// withSideFiles adds the logs of the databases among some real paths.
func withSideFiles(paths []string) []string {
	all := slices.Clone(paths)
	for _, name := range paths {
		if folder, err := nofollow.OpenReal(filepath.Dir(name)); err == nil {
			if sqlitefile.IsAt(folder, filepath.Base(name)) {
				all = append(all, name+sqlitefile.Journal, name+sqlitefile.WAL)
			}
			folder.Close()
		}
	}
	return all
}

// possible is Outermost without the names that no file can have.
func possible(paths []string) []string {
	const longestName = 255
	return slices.DeleteFunc(relpath.Outermost(paths), func(name string) bool {
		return strings.Contains(name, "\x00") || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > longestName })
	})
}
