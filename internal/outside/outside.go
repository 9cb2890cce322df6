// Package outside decides which of a command's writes outside the project are work
// that must be listed, and which are a tool's own state.
package outside

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// Reason ends the reason of every change that is held for the sake of such a write.
const Reason = "outside the project"

// UnseenFolder follows the path of a folder that a command would have written into, had it seen it.
const UnseenFolder = " is a folder on the host, which commands do not see"

// Kind says what a Folder is to commands. The values are stored, so they never change.
type Kind uint8

// The kinds of Folder.
const (
	Home Kind = iota + 1
	Temporary
	Cache
)

// Folder is a folder of the session's that takes the writes meant for one of the host's.
type Folder struct {
	Kind Kind
	// Own is relative to the session's folder, and Host is a real path.
	Own, Host string
}

// Layout is where a session's commands can write outside the project.
type Layout struct {
	Folders []Folder
	// Tools is the folders, relative to the home, that tools keep their state in.
	Tools []string
	// Closed is the real paths that are protected or denied.
	Closed []string
}

// With returns the layout after one more command. What earlier ones wrote is still there.
func (l Layout) With(next Layout) Layout {
	merged := Layout{Folders: slices.Clone(l.Folders), Closed: next.Closed}
	for _, folder := range next.Folders {
		if i := slices.IndexFunc(merged.Folders, func(known Folder) bool { return known.Own == folder.Own }); i >= 0 {
			merged.Folders[i] = folder
		} else {
			merged.Folders = append(merged.Folders, folder)
		}
	}
	merged.Tools = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Tools, next.Tools))))
	return merged
}

// Equal reports whether two layouts are the same.
func (l Layout) Equal(other Layout) bool {
	return slices.Equal(l.Folders, other.Folders) && slices.Equal(l.Tools, other.Tools) && slices.Equal(l.Closed, other.Closed)
}

// Rules judges the paths in one Folder, which are relative to it. It never changes.
type Rules struct {
	kind Kind
	// listed has the paths that decide for what lies in them. The deepest one wins.
	listed map[string]bool
	// above is the folders on the way to a listed path.
	above       relpath.Set
	closed      relpath.Set
	aboveClosed relpath.Set
	// TakesMoves is false where a move counts only for what git cannot restore, as in /tmp.
	TakesMoves bool
}

// Rules returns the rules of one of the layout's folders. kept is real paths that
// hold the project's work wherever they lie, such as a worktree.
func (l Layout) Rules(folder Folder, project string, kept []string) *Rules {
	r := &Rules{kind: folder.Kind, listed: map[string]bool{}, above: relpath.Set{}, closed: relpath.Set{}, aboveClosed: relpath.Set{}}
	if folder.Kind == Home {
		for _, name := range slices.Concat(toolFolders, l.Tools) {
			r.listed[name] = false
		}
	}
	inHome := slices.ContainsFunc(l.Folders, func(f Folder) bool { return f.Kind == Home && relpath.Holds(f.Host, project) })
	inside, holdsProject := relpath.Within(folder.Host, project)
	parent := path.Dir(inside)
	switch {
	case !holdsProject || parent == ".":
	case folder.Kind == Temporary && !inHome:
		top, _, _ := strings.Cut(parent, "/")
		r.list(top)
	case folder.Kind == Home && !strings.HasPrefix(parent, "."):
		r.list(parent) // Also in a tool's folder, such as ~/go/src.
	}
	r.TakesMoves = folder.Kind != Temporary || holdsProject && parent == "." && !inHome
	for _, name := range kept {
		if name, ok := relpath.Within(folder.Host, name); ok && name != "." && !r.Lists(name, false) {
			r.list(name)
		}
	}
	for _, name := range l.Closed {
		if relpath.MayHold(name, folder.Host) {
			r.closed["."] = true
		} else if name, ok := relpath.Within(folder.Host, name); ok {
			r.closed[name] = true
			r.aboveClosed.AddAbove(name)
		}
	}
	return r
}

func (r *Rules) list(name string) {
	r.listed[name] = true
	r.above.AddAbove(name)
}

// Lists reports whether a write to the path is work.
func (r *Rules) Lists(name string, isFolder bool) bool {
	if listed, decided := r.listed[name]; decided {
		return listed
	}
	for folder := range relpath.Above(name) {
		if listed, decided := r.listed[folder]; decided {
			return listed
		}
		isFolder = true
	}
	if r.kind != Home {
		return false
	}
	return !strings.HasPrefix(name, ".") || !isFolder && !isToolFile(name) && !r.closed[name]
}

// Enters reports whether anything in a folder may be listed. "." is the top.
func (r *Rules) Enters(folder string) bool {
	if folder == "." {
		return r.kind == Home || len(r.listed) > 0
	}
	return r.above[folder] || r.Lists(folder, true)
}

// Closes reports whether the host must never get this from a session.
func (r *Rules) Closes(name string, isFolder bool) bool {
	return r.closed.MayCover(name) || !isFolder && r.aboveClosed.MayHave(name)
}

// toolFolders is what tools make in the home without a leading dot, and share with no sandbox.
var toolFolders = []string{"Library", "R", "nltk_data", "perl5", "sdk", "snap"}

// toolFiles is the files that tools keep up to date by themselves, directly in the home.
var toolFiles = []string{
	".*hist*", ".*hst", ".*-hsts", ".*cache*", ".*.lock", ".*.log", ".*.pid", ".*.tmp*",
	".babel.*json", ".claude.json*", ".dbshell", ".DS_Store", ".CFUserTextEncoding", ".flutter*", ".ICEauthority", ".rnd",
	".selected_editor", ".sudo_as_admin_successful", ".v8flags*", ".viminf*", ".Xauthority", ".yarnrc", ".zcompdump*",
}

func isToolFile(name string) bool {
	return slices.ContainsFunc(toolFiles, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
