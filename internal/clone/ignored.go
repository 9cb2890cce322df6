package clone

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitfile/ignore"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Fold says why a review may pass over a change. It is zero for one that is always shown.
type Fold struct {
	// Top is the outermost ignored path that the change is or lies in. A folder's ends in a slash.
	Top string
	// ByItself says that no rule of the host's covers Top, which is a tool's new folder with rules of its own.
	ByItself bool
	// Named says that the user asked for the change, so that it is shown all the same.
	Named bool
}

func (f Fold) hides() bool { return f.Top != "" && !f.Named }

// ignoring finds what git ignores. Only the host's rules count, so that no command can hide its work by changing them.
type ignoring struct {
	*Clone
	project *area
	folders map[string]ignoreFolder
}

// ignoreFolder is what holds for the paths in one folder.
type ignoreFolder struct {
	// tree is nil outside any of the host's work trees.
	tree *workTree
	// cache is the outermost folder at or above it that a tool fills and can fill again, by the host's own marks.
	cache string
	// tool is the new folder at or above it that ignores itself.
	tool string
}

type workTree struct {
	top   string
	rules *ignore.Rules
	// tracks reports whether the host's index or the clone's has a path, or may have it.
	tracks func(name string) bool
}

// folds returns the items that git ignores and that need no review. paths are those that the user named.
func (c *Clone) folds(items []*item, paths []string) map[*item]Fold {
	g := ignoring{c, c.areas[0], map[string]ignoreFolder{}}
	folds := map[*item]Fold{}
	// shownIn has the folders that hold a change which is shown anyway.
	shownIn, named := relpath.Set{".": true}, relpath.Set{}
	for _, it := range items {
		if fold := g.fold(it); fold.Top != "" {
			folds[it] = fold
		} else if len(paths) > 0 && it.area == g.project && (it.own.HasContent() || it.host.HasContent()) {
			shownIn.AddAbove(it.path)
		}
	}
	for _, name := range paths {
		if inside, ok := relpath.Within(c.config.Project, name); ok {
			named[inside] = true
		}
	}
	for it, fold := range folds {
		top := strings.TrimSuffix(fold.Top, "/")
		for name := it.path; len(named) > 0 && name != "."; name = path.Dir(name) {
			if named[name] && (len(name) >= len(top) || !shownIn[name]) {
				fold.Named = true
				folds[it] = fold
			}
		}
	}
	return folds
}

// isOrdinary reports a working file's change that apply takes by itself and without a question.
func (c *Clone) isOrdinary(it *item) bool {
	return it.area == c.areas[0] && it.gitFolder == "" && it.state == track.Changed && !it.denied && it.heldReason() == ""
}

func (g ignoring) fold(it *item) Fold {
	if it.area != g.project || it.gitFolder != "" {
		return Fold{}
	}
	in := g.folder(path.Dir(it.path))
	// Git could not restore what the host has.
	if in.tree == nil || it.host.HasContent() && in.cache == "" {
		return Fold{}
	}
	name, _ := relpath.Within(in.tree.top, it.path)
	isFolder := !it.own.HasContent() && !it.host.HasContent()
	var fold Fold
	switch top := in.tree.rules.Top(name, isFolder); {
	case top == "" && in.tool == "":
		return Fold{}
	case top == "" || in.tool != "" && len(relpath.Join(in.tree.top, top)) > len(in.tool):
		fold = Fold{Top: in.tool + "/", ByItself: true}
	case top != name || isFolder:
		fold.Top = relpath.Join(in.tree.top, top) + "/"
	case path.Base(name) == ignore.FileName && in.cache == "":
		return Fold{} // It says what the next review passes over.
	default:
		fold.Top = it.path
	}
	// A cache's own rules cover each of its files, and not the folder.
	if in.cache != "" && len(in.cache) < len(fold.Top) {
		fold.Top = in.cache + "/"
	}
	if in.tree.tracks(name) || !g.isOrdinary(it) {
		return Fold{}
	}
	return fold
}

func (g ignoring) folder(name string) ignoreFolder {
	in, known := g.folders[name]
	if known {
		return in
	}
	if name != "." {
		in = g.folder(path.Dir(name))
	}
	host := g.project.host
	switch onHost := name == "." || host.Version(name).Stamp.IsFolder(); {
	case onHost && host.Version(path.Join(name, gitdir.Name)).Stamp.Exists():
		in = ignoreFolder{tree: g.workTree(name)}
	case name == "." || in.cache != "" || in.tool != "":
	case onHost && (slices.Contains([]string{"node_modules", "__pycache__"}, path.Base(name)) || hasToolMark(host, name)):
		in.cache = name
	case !onHost && ignoresItself(g.project.own, name):
		in.tool = name
	}
	g.folders[name] = in
	return in
}

func hasToolMark(side *nofollow.Dir, folder string) bool {
	return side.Version(folder+"/CACHEDIR.TAG").Stamp.HasContent() || side.Version(folder+"/pyvenv.cfg").Stamp.HasContent()
}

// ignoresItself knows a folder such as uv's .venv or .pytest_cache. Any command can make one,
// so its name must not be that of a folder of source code, and a review always names it.
func ignoresItself(own *nofollow.Dir, folder string) bool {
	name := path.Base(folder)
	return (name[0] == '.' || name == "venv") && hasToolMark(own, folder) && ignore.Everything(own.ReadSmall(folder+"/"+ignore.FileName))
}

// workTree returns nil if git's files cannot be found.
func (g ignoring) workTree(top string) *workTree {
	git, err := gitdir.WorkTreeAt(g.project.path, top)
	if err != nil {
		return nil
	}
	tree := &workTree{top: top, rules: git.Rules(g.project.host)}
	// The indexes are read at the first question, which most reviews never ask.
	tree.tracks = func(name string) bool {
		tree.tracks = g.trackedBy(git.GitDir)
		return tree.tracks(name)
	}
	return tree
}

// trackedBy takes every path for tracked if an index cannot be read.
func (c *Clone) trackedBy(gitDir string) func(string) bool {
	var indexes []*gitfile.Index
	unknown := true
	for _, a := range c.inside() {
		inside, ok := relpath.Within(a.path, gitDir)
		if !ok {
			continue
		}
		unknown = false
		for _, side := range []*nofollow.Dir{a.host, a.own} {
			if file := side.Version(path.Join(inside, "index")); file.Stamp.HasContent() {
				index, err := gitfile.ReadIndex(file, a.own, a.host)
				indexes, unknown = append(indexes, index), unknown || err != nil
			}
		}
		break
	}
	return func(name string) bool {
		return unknown || slices.ContainsFunc(indexes, func(index *gitfile.Index) bool { return index.Covers(name) })
	}
}
