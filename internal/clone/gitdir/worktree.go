package gitdir

import (
	"os"
	"path"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitfile/ignore"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// WorkTree is one of the host's in a project: its own, a submodule's or another repository's.
type WorkTree struct {
	project string
	// Top is relative to the project, as are the names that the methods take.
	Top string
	gitfile.Layout
}

// WorkTreeAt returns one without a GitDir for a folder that is none.
func WorkTreeAt(project, top string) (WorkTree, error) {
	layout, err := gitfile.Locate(path.Join(project, top))
	return WorkTree{project, top, layout}, err
}

// WorkTrees sorts files by the innermost work tree that holds each. It leaves out those in none.
func WorkTrees(project string, names []string) map[WorkTree][]string {
	trees := map[WorkTree][]string{}
	for _, name := range names {
		for top := name; top != "." && !Holds(name); {
			top = path.Dir(top)
			if tree, err := WorkTreeAt(project, top); err != nil {
				break
			} else if tree.GitDir != "" {
				trees[tree] = append(trees[tree], name)
				break
			}
		}
	}
	return trees
}

// Inside spells a path as the work tree's git does.
func (t WorkTree) Inside(name string) string {
	inside, _ := relpath.Within(t.Top, name)
	return inside
}

// IndexStamp changes whenever Tracked may.
func (t WorkTree) IndexStamp() nofollow.Stamp {
	dir, err := nofollow.Open(t.GitDir)
	if err != nil {
		return nofollow.Stamp{}
	}
	defer dir.Close()
	return dir.Version("index").Stamp
}

// Tracked returns what the index has of some files. The content is nil where it cannot be read.
func (t WorkTree) Tracked(names []string) map[string][]byte {
	dir, err := nofollow.Open(t.GitDir)
	if err != nil {
		return nil
	}
	defer dir.Close()
	var objects gitfile.Objects
	defer objects.Close()
	index, tracked := HostIndex(dir.Version("index"), dir), map[string][]byte{}
	for _, name := range names {
		if e := index.Find(t.Inside(name)); e != nil && e.IsFile() {
			if len(tracked) == 0 {
				_ = addHostStore(&objects, path.Join(t.CommonDir, "objects"), 0) // Then the content is not found.
			}
			tracked[name], _ = objects.Blob(e.ID)
		}
	}
	return tracked
}

// Rules returns what the host's git ignores there. host is the open project.
func (t WorkTree) Rules(host *nofollow.Dir) *ignore.Rules {
	read := func(name string) []byte { return host.ReadSmall(relpath.Join(t.Top, name)) }
	return ignore.New(ignore.ReadSettings(path.Join(t.project, t.Top), t.Layout, os.Getenv), read)
}
