package clone

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// checkout is a work tree in the project: its own, a submodule, or another repository's.
type checkout struct {
	// top is the work tree, relative to project.
	top     string
	project *area
	// gitDir has its index and HEAD, and commonDir its objects. Both are relative to area.
	gitDir, commonDir string
	area              *area
}

func (k checkout) index() string { return path.Join(k.gitDir, "index") }

// inProject turns a path as the checkout's git spells it into one relative to the project.
func (k checkout) inProject(name string) string { return relpath.Join(k.top, name) }

// checkoutsAt returns the folders among tops that are work trees, as commands see them.
func (c *Clone) checkoutsAt(tops relpath.Set) (found []checkout) {
	project := c.areas[0]
	for _, top := range slices.Sorted(maps.Keys(tops)) {
		folder := path.Join(project.path, top)
		gitDir := path.Join(folder, gitName)
		if top == "." && project.gitDir != "" {
			gitDir = project.gitDir
		} else if named, ok := gitfile.GitDirOf(readSmall(project.view, path.Join(top, gitName))); ok {
			gitDir = pathFrom(folder, named)
		}
		for _, a := range c.inside() {
			inside, ok := relpath.Within(a.path, gitDir)
			if !ok {
				continue
			}
			if head, _ := a.view.Stat(path.Join(inside, "HEAD")); head.HasContent() {
				common := strings.TrimSpace(string(readSmall(a.view, path.Join(inside, "commondir"))))
				if common, ok := relpath.Within(a.path, pathFrom(gitDir, common)); ok {
					found = append(found, checkout{top: top, project: project, gitDir: inside, commonDir: common, area: a})
				}
			}
		}
	}
	return found
}

func pathFrom(folder, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// aboveConcealed returns the folders that hold a denied path or a masked secret.
func (a *area) aboveConcealed() relpath.Set {
	folders := relpath.Set{}
	for _, name := range a.concealed() {
		folders["."] = true
		folders.AddAbove(name)
	}
	return folders
}

// concealed lists the paths that commands do not see as the host has them.
func (a *area) concealed() []string {
	names := slices.Collect(maps.Keys(a.hidden))
	if a.masks != nil {
		names = append(names, slices.DeleteFunc(slices.Collect(maps.Keys(a.masks.files)), func(name string) bool { return !a.masks.alters(name) })...)
	}
	slices.Sort(names)
	return names
}

// addWorkTrees adds the folders at or below an entry that have a .git.
func (e *entry) addWorkTrees(folder string, tops relpath.Set) {
	for name, kid := range e.Kids {
		if name == gitName {
			tops[folder] = true
		} else if len(kid.Kids) > 0 {
			kid.addWorkTrees(relpath.Join(folder, name), tops)
		}
	}
}

// inGitDir returns a path as it is named within the innermost git folder that holds it, which may be
// a submodule's or a linked worktree's. It returns "" for any other path, also for one
// that only leads to such a folder.
func (a *area) inGitDir(name string) string {
	inside, found := name, a.isGit
	if !found {
		_, inside, found = strings.Cut("/"+name, "/"+gitName+"/")
	}
	if !found {
		return ""
	}
	return gitfile.InGitDir(inside, func(folder string) bool {
		// By path, since the watchers ask from their own goroutines, and a survey has opened nothing.
		head := path.Join(strings.TrimSuffix(name, inside), folder, "HEAD")
		return slices.ContainsFunc([]string{a.path, a.layer.Path()}, func(side string) bool {
			info, err := os.Lstat(path.Join(side, head))
			return err == nil && info.Mode().IsRegular()
		})
	})
}

func (it *item) inGitDir() string { return it.area.inGitDir(it.path) }

// isObject reports whether a path is or lies in a store of files that are named by
// their content, and so never conflict.
func (a *area) isObject(name string) bool {
	if !strings.Contains(name, "objects") && !strings.Contains(name, "lfs") {
		return false
	}
	store, _, _ := strings.Cut(a.inGitDir(name), "/")
	return store == "objects" || store == "lfs"
}
