// Package gitdir says what a path is to git, and checks what git has recorded in a clone.
package gitdir

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// Name is that of a work tree's git folder.
const Name = ".git"

// Holds reports whether a path is or lies in a git folder.
func Holds(name string) bool { return strings.Contains("/"+name+"/", "/"+Name+"/") }

// IsLock reports whether a path in a git folder is one of git's locks.
func IsLock(name string) bool { return strings.HasSuffix(name, ".lock") }

// Tree classifies the paths below one cloned folder.
type Tree struct {
	// Sides is the host's folder and the clone's.
	Sides []string
	// IsGitDir says that the folder is itself a git folder.
	IsGitDir bool
}

// InGitDir returns a path as it is named within the innermost git folder that holds it, which may be
// a submodule's or a linked worktree's. It returns "" for any other path, also for one
// that only leads to such a folder.
func (t Tree) InGitDir(name string) string {
	inside, found := name, t.IsGitDir
	if !found {
		_, inside, found = strings.Cut("/"+name, "/"+Name+"/")
	}
	if !found {
		return ""
	}
	return gitfile.InGitDir(inside, func(folder string) bool {
		// By path, since the watchers ask from their own goroutines, and a survey has opened nothing.
		head := path.Join(strings.TrimSuffix(name, inside), folder, "HEAD")
		return slices.ContainsFunc(t.Sides, func(side string) bool {
			info, err := os.Lstat(path.Join(side, head))
			return err == nil && info.Mode().IsRegular()
		})
	})
}

// IsObject reports whether a path is or lies in a store of files that are named by
// their content, and so never conflict.
func (t Tree) IsObject(name string) bool {
	if !strings.Contains(name, "objects") && !strings.Contains(name, "lfs") {
		return false
	}
	store, _, _ := strings.Cut(t.InGitDir(name), "/")
	return store == "objects" || store == "lfs"
}

// IsNamedByContent reports an object or a pack, which git never changes once it is there.
func (t Tree) IsNamedByContent(name string) bool {
	return slices.ContainsFunc([]string{"objects/??/*", "objects/pack/pack-*", "lfs/objects/*/*/*"}, func(pattern string) bool {
		matches, _ := path.Match(pattern, t.InGitDir(name))
		return matches
	})
}

// Resolve follows a path that one of git's files in folder names.
func Resolve(folder, name string) string {
	if filepath.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}
