package mask

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Finder finds the secret files in a project, or in its git folder. Git's config files are among them.
type Finder struct {
	root string
	// isGitDir says that root is a git folder outside its project.
	isGitDir      bool
	named, hidden relpath.Set
	// closed is the folders that cannot be searched, though a command could read in them.
	closed relpath.Set
}

// NewFinder returns one for the named files and those with the usual names, but for the hidden ones.
func NewFinder(project string, named, hidden []string) *Finder {
	return &Finder{root: project, named: relpath.SetOf(named), hidden: relpath.SetOf(hidden), closed: relpath.Set{}}
}

// NewGitFinder returns one for a git folder that lies outside its project.
func NewGitFinder(folder string) *Finder {
	f := NewFinder(folder, nil, nil)
	f.isGitDir = true
	return f
}

// Find lists the files of a project that masking covers, relative to it.
func Find(project string, named, hidden []string) []string {
	found := relpath.Set{}
	NewFinder(project, named, hidden).Search([]string{"."}, found)
	return slices.Sorted(maps.Keys(found))
}

// inProject spells a path as if the git folder lay in its project.
func (f *Finder) inProject(name string) string {
	if f.isGitDir {
		return path.Join(gitdir.Name, name)
	}
	return name
}

func isInGit(name string) bool { return strings.Contains(name, gitdir.Name) && gitdir.Holds(name) }

func mayHoldSecrets(folder string) bool { return folder == gitdir.Name || !secrets.SkipsFolder(folder) }

func hasSecretName(name string) bool { return secrets.IsSecretFile(name) || secrets.IsGitConfig(name) }

func (f *Finder) isSecret(name string) bool {
	return f.named.MayCover(name) || hasSecretName(f.inProject(name)) || slices.ContainsFunc(secrets.Originals(name), f.named.MayCover)
}

// Closed lists the folders that cannot be searched, though a command could read in them.
func (f *Finder) Closed() []string { return slices.Sorted(maps.Keys(f.closed)) }

// Search adds the secret files at or below the given paths, and all that are named.
func (f *Finder) Search(tops []string, found relpath.Set) {
	for _, top := range slices.Concat(tops, slices.Collect(maps.Keys(f.named)), f.Closed()) {
		delete(f.closed, top)
		if f.hidden.MayCover(top) || !f.named[top] && slices.ContainsFunc(strings.Split(top, "/"), func(name string) bool { return !mayHoldSecrets(name) }) {
			continue
		}
		switch info, err := os.Lstat(filepath.Join(f.root, top)); {
		case err != nil:
		case top == "." && f.isLocal():
			remember(f.root, f.walk(top, recall(f.root), found))
		case info.IsDir():
			f.walk(top, nil, found)
		case f.isSecret(top):
			f.add(top, found)
		}
	}
}

// isLocal reports a filesystem whose change times can be relied on.
func (f *Finder) isLocal() bool {
	root, err := nofollow.Open(f.root)
	if err != nil {
		return false
	}
	defer root.Close()
	return !root.Remote()
}

// walk searches a folder level by level, and returns its listing.
func (f *Finder) walk(top string, earlier *listing, found relpath.Set) (result *listing) {
	type visit struct {
		name    string
		earlier *listing
		into    **listing
	}
	began := nofollow.StampClock()
	for level := []visit{{top, earlier, &result}}; len(level) > 0; {
		if err := parallel.Each(len(level), func(int) error { return nil }, func(i int) error {
			*level[i].into = f.list(level[i].name, level[i].earlier, began)
			return nil
		}); err != nil {
			panic(err) // Only a panic gets here, and a search that is cut short must not pass for a whole one.
		}
		var next []visit
		for _, v := range level {
			l := *v.into
			if l == nil {
				continue
			}
			if l.closed {
				f.closed[v.name] = true
			}
			for _, base := range l.files {
				if name := relpath.Join(v.name, base); !f.hidden.MayHave(name) {
					f.add(name, found)
				}
			}
			l.below = make([]*listing, len(l.folders))
			for i, base := range l.folders {
				if name := relpath.Join(v.name, base); !f.hidden.MayHave(name) {
					next = append(next, visit{name, v.earlier.child(base), &l.below[i]})
				}
			}
		}
		level = next
	}
	return result
}

// add takes the file that a name leads to, if that is in the project. A link's
// target is named from then on, even while it is missing or the link is gone.
func (f *Finder) add(name string, found relpath.Set) {
	link := filepath.Join(f.root, name)
	path, err := filepath.EvalSymlinks(link)
	if text, notLink := os.Readlink(link); err != nil && notLink == nil {
		path = filepath.Clean(text)
		if !filepath.IsAbs(text) {
			path = filepath.Join(filepath.Dir(link), text)
		}
	}
	target, inside := relpath.Within(f.root, relpath.OnDisk(path))
	if info, err := os.Lstat(path); !inside || f.hidden.MayCover(target) || err == nil && info.IsDir() {
		return
	}
	found[target] = true
	if !f.isSecret(target) {
		f.named[target] = true
	}
}
