package clone

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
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
		gitDir := path.Join(folder, gitdir.Name)
		if top == "." && c.config.Git.GitDir != "" {
			gitDir = c.config.Git.GitDir
		} else if named, ok := gitfile.GitDirOf(project.view.ReadSmall(path.Join(top, gitdir.Name))); ok {
			gitDir = gitdir.Resolve(folder, named)
		}
		for _, a := range c.inside() {
			inside, ok := relpath.Within(a.path, gitDir)
			if !ok {
				continue
			}
			if head, _ := a.view.Stat(path.Join(inside, "HEAD")); head.HasContent() {
				common := strings.TrimSpace(string(a.view.ReadSmall(path.Join(inside, "commondir"))))
				if common, ok := relpath.Within(a.path, gitdir.Resolve(gitDir, common)); ok {
					found = append(found, checkout{top: top, project: project, gitDir: inside, commonDir: common, area: a})
				}
			}
		}
	}
	return found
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
	names := slices.DeleteFunc(a.masks.Files(), func(name string) bool { return !a.masks.Alters(name) })
	names = slices.AppendSeq(names, maps.Keys(a.hidden))
	slices.Sort(names)
	return names
}
