package history

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The most that one checkpoint saves of real folders.
const (
	maxRealBytes = 1 << 30
	maxRealFiles = 200_000
)

// roots opens the folders that kept files name.
type roots struct {
	home string
	open map[string]*nofollow.Dir
}

func (h *History) newRoots() *roots {
	return &roots{home: h.Home, open: map[string]*nofollow.Dir{}}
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
func (r *roots) walk(root, name string, visit func(File) error) error {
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
		return visit(File{Root: root, Path: name, Stamp: found})
	})
}

func (r *roots) close() {
	for _, dir := range r.open {
		dir.Close()
	}
}

// list returns what lies in a checkpoint's scope now, in the home and in real folders.
func (r *roots) list(kept Contents) (files []File, err error) {
	add := func(file File) error { files = append(files, file); return nil }
	for _, name := range kept.HomeScope {
		if err := r.walk("", name, add); err != nil {
			return nil, err
		}
	}
	err = r.walkReal(kept.RealScope, add)
	return files, err
}

// walkReal is walk for real paths. It fails as soon as they pass the limits.
func (r *roots) walkReal(paths []string, visit func(File) error) error {
	const narrower = "name only the paths that the command will change"
	files, bytes := 0, int64(0)
	for _, name := range paths {
		tooLarge := problem.New("%s is too large for a checkpoint, which saves up to %d MiB and %d files of real folders", name, maxRealBytes>>20, maxRealFiles).Hint(narrower)
		if filepath.Dir(name) == name {
			return tooLarge
		}
		err := r.walk(path.Dir(name), path.Base(name), func(file File) error {
			files, bytes = files+1, bytes+contentSize(file.Stamp)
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
	return r.walkReal(possible(paths), func(file File) error {
		if file.Stamp.Type != nofollow.File {
			return nil
		}
		if err := r.open[file.Root].CheckReadable(file.Path); !nofollow.IsGone(err) {
			return err
		}
		return nil
	})
}

// reroot names a file from the nearest folder above it that is still there.
func (r *roots) reroot(file File) File {
	for file.Root != "" && filepath.Dir(file.Root) != file.Root {
		if _, err := r.dir(file.Root); !nofollow.IsGone(err) {
			break
		}
		file.Root, file.Path = path.Dir(file.Root), path.Join(path.Base(file.Root), file.Path)
	}
	return file
}
