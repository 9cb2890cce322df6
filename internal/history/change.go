package history

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The types in this file are stored.

type stamp = nofollow.Stamp

// Version is what lay at a path.
type Version struct {
	Stamp stamp
	Blob  blob.Ref
	// Kept is the file itself, moved or linked into a step's folder, as "12/old-0".
	Kept string
	// Index is the digest of a git index, which stays the same when git only refreshes it.
	Index      string
	Attributes nofollow.Attributes
	// Masked says that the content has fakes for the host's secrets.
	Masked bool
	// Base is set for a version that was staged. Without it, the clone followed the host.
	Base *Base
}

// Base is the host's version that a staged one came from.
type Base struct {
	Version
	// Doubt says that it may have come from an earlier one.
	Doubt bool
	// Content is the digest of what a database held.
	Content string
}

// Equal reports whether two versions have the same type, permissions and content. Where
// the content of either is not known, size and time stand for it.
func (v Version) Equal(other Version) bool {
	switch {
	case v.Stamp.Type != other.Stamp.Type || v.Stamp.Permissions() != other.Stamp.Permissions():
		return false
	case v.Index != "" && other.Index != "":
		return v.Index == other.Index
	case v.Blob.Sum != "" && other.Blob.Sum != "":
		return v.Blob.Sum == other.Blob.Sum
	}
	return !v.Stamp.HasContent() || v.Stamp.Like(other.Stamp)
}

// IsKept reports whether the history was given all that it takes to bring the version back.
func (v Version) IsKept() bool { return !v.Stamp.HasContent() || v.Blob.File != "" || v.Kept != "" }

// On returns the version as staged on a base, or with nil as the host's own.
func (v Version) On(base *Base) Version {
	v.Base = base
	return v
}

// Place is a path, with what history has to know of it.
type Place struct {
	// Root is a real folder, or "" for the private home. Path lies below it.
	Root, Path string
	// Unit is the git folder or database, below Root, that the path is part of. Its files are never merged.
	Unit string
	// Object marks a path in git's store of objects.
	Object bool
	// Rebuildable marks what a tool can make again, such as node_modules.
	Rebuildable bool
	// Outside marks the clone of a folder outside the project, which never follows the host.
	Outside bool
}

// Full is the real path, or for the private home a relative one.
func (p Place) Full() string { return filepath.Join(p.Root, p.Path) }

// liesIn reports whether a tree has the path. A unit goes as a whole with its name.
func (p Place) liesIn(tree string) bool {
	return relpath.Holds(tree, p.Full()) || p.Unit != "" && tree == p.Line().Full()
}

// Shown names the path for a person in a project.
func (p Place) Shown(project string) string {
	if p.Root == "" {
		return path.Join("~", p.Path)
	}
	shown, _ := filepath.Rel(project, p.Full())
	return shown
}

// Line is the place that stands for this one in a list: its unit, if it has one.
func (p Place) Line() Place {
	if p.Unit != "" {
		return Place{Root: p.Root, Path: p.Unit}
	}
	return Place{Root: p.Root, Path: p.Path}
}

// Change is what a step did to one path.
type Change struct {
	Place
	Before, After Version
}

// Contents is what a step did. In a checkpoint, each change has one version before and after.
type Contents struct {
	// View is the changes to what commands see of the clone.
	View []Change
	// Real is those to real files, and to the private home.
	Real []Change
	// Scope is what a checkpoint covers.
	Scope Scope
	// Grounds is the files in real git folders that the step left alone, and that its changes there stand on.
	Grounds []Ground
}

// Ground is a version of a real file. Its content is not kept.
type Ground struct {
	Place
	Version
	// Packed is, for packed-refs, what that said of the step's other refs.
	Packed map[string]string
}

// Scope is some trees. Those of the clone and the real ones are absolute, and those of the private home relative to it.
type Scope struct{ Clone, Home, Real []string }

// covers reports whether the scope has a place, which is real or of the view.
func (s Scope) covers(place Place, isReal bool) bool {
	trees := s.Clone
	if place.Root == "" {
		trees = s.Home
	} else if isReal {
		trees = s.Real
	}
	return slices.ContainsFunc(trees, place.liesIn)
}

// All returns the real changes, and those of the view at other paths.
func (c Contents) All() []Change {
	isReal := make(map[string]bool, len(c.Real))
	for _, change := range c.Real {
		isReal[change.Full()] = true
	}
	return append(slices.DeleteFunc(slices.Clone(c.View), func(change Change) bool { return isReal[change.Full()] }), c.Real...)
}

// Lines names the changed paths as status does: a unit is one, and a folder is left out if a path in it is named.
func (c Contents) Lines(project string) []string {
	names := relpath.Set{}
	for _, change := range slices.Concat(c.View, c.Real) {
		names[change.Line().Shown(project)] = true
	}
	var lines []string
	sorted := sortedPaths(names)
	for i, name := range sorted {
		if i+1 == len(sorted) || !strings.HasPrefix(sorted[i+1], name+"/") {
			lines = append(lines, name)
		}
	}
	return lines
}
