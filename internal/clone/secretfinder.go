package clone

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/mask"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// FindSecretFiles lists the files of a project that masking covers, relative to it. Git's config files are among them.
func FindSecretFiles(project string, shape Shape) []string {
	return mask.Find(project, shape.SecretFiles, shape.Hidden)
}

// Committed returns what git holds of those of a project's files that it tracks, for Vault.MaskTracked. It reads git's index.
func Committed(project string, names []string) map[string][]byte {
	committed := map[string][]byte{}
	for tree, held := range gitdir.WorkTrees(project, names) {
		maps.Copy(committed, tree.Tracked(held))
	}
	return committed
}

// SecretFinder is FindSecretFiles for one who asks before every command, and has no clone.
// It is not safe for concurrent use.
type SecretFinder struct {
	project string
	finder  *mask.Finder
	watcher *watch.Watcher
	found   relpath.Set
}

// NewSecretFinder serves one shape's Hidden and SecretFiles. It must be closed.
func NewSecretFinder(project string, shape Shape) *SecretFinder {
	git, hidden, named := gitdir.Tree{Sides: []string{project}}, relpath.SetOf(shape.Hidden), relpath.SetOf(shape.SecretFiles)
	skip := func(folder string) bool {
		base := filepath.Base(folder)
		return hidden[folder] || git.IsObject(folder) || base != gitdir.Name && secrets.SkipsFolder(base) && len(named) == 0
	}
	return &SecretFinder{project: project, finder: mask.NewFinder(project, shape.SecretFiles, shape.Hidden), watcher: watch.Start(project, skip, func() {})}
}

// Files lists the regular files, sorted. It looks only where the project has changed since the last call.
func (f *SecretFinder) Files() []string {
	news := f.watcher.Take()
	if f.found == nil {
		f.found, news.Incomplete = relpath.Set{}, true
	}
	f.finder.Search(topsOf(news), f.found)
	maps.DeleteFunc(f.found, func(name string, _ bool) bool {
		info, err := os.Lstat(filepath.Join(f.project, name))
		return err != nil || !info.Mode().IsRegular()
	})
	return slices.Sorted(maps.Keys(f.found))
}

// Closed lists the folders that the last call of Files could not search, though a command could read in them.
func (f *SecretFinder) Closed() []string { return f.finder.Closed() }

// Close stops watching the project.
func (f *SecretFinder) Close() { f.watcher.Close() }

// topsOf returns the paths at or below which something may have changed.
func topsOf(news watch.Report) []string {
	if news.Incomplete {
		return []string{"."}
	}
	return slices.Collect(maps.Keys(news.Paths))
}
