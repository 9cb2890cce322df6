package sandboxfs

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// RealPaths returns where a command can change the user's own files, by the sandbox's names.
func RealPaths(shown plan.Plan) []string {
	var targets []string
	for _, m := range shown.Mounts {
		if m.Kind == plan.Writable && !m.Private {
			targets = append(targets, m.Target)
		}
	}
	return relpath.Outermost(targets)
}

// Scope returns what a checkpoint must save for a command that may destroy targets,
// which are the sandbox's paths. A real folder that holds anything hidden, read-only
// or of the session's is named by its other entries.
func Scope(shown plan.Plan, sessionHome, project string, targets []string) clone.CheckpointOptions {
	s := scope{mounts: newMounts(shown, sessionHome), project: project, shownAt: cmp.Or(shown.Project, project), divided: relpath.Set{}}
	named := relpath.Set{}
	for _, target := range targets {
		target = path.Clean(target)
		if path.IsAbs(target) {
			named[s.spell(target)] = true
		}
	}
	tops := maps.Clone(named)
	for target, m := range s.byTarget {
		if named["/"] || named.Covers(target) {
			tops[target] = true
		}
		if m.place != risk.Real {
			s.divided.AddAbove(target)
		}
	}
	for top := range tops {
		s.add(top)
	}
	return clone.CheckpointOptions{Clone: relpath.Outermost(s.found.Clone), Home: relpath.Outermost(s.found.Home), Real: relpath.Outermost(s.found.Real)}
}

type scope struct {
	mounts
	// project is the real one, which commands find at shownAt.
	project, shownAt string
	// divided is the folders above a mount that is not Real.
	divided relpath.Set
	found   clone.CheckpointOptions
}

// add takes in a path, as far as its own mount shows it.
func (s *scope) add(name string) {
	switch m, inside := s.at(name); m.place {
	case risk.Clone:
		s.found.Clone = append(s.found.Clone, path.Join(s.clonedFolder(m), inside))
	case risk.PrivateHome:
		s.found.Home = append(s.found.Home, inside)
	case risk.Real:
		s.addReal(name, path.Join(m.Source, inside))
	case risk.Closed, risk.Scratch:
	}
}

// clonedFolder is the host's folder, which a mount may show under another name too.
func (s *scope) clonedFolder(m mount) string {
	if m.Source == s.byTarget[s.shownAt].Source {
		return s.project
	}
	if resolved, err := filepath.EvalSymlinks(m.Target); err == nil {
		return resolved
	}
	return m.Target
}

func (s *scope) addReal(name, onHost string) {
	if !s.divided[name] {
		s.found.Real = append(s.found.Real, onHost)
		return
	}
	dir, err := nofollow.OpenReal(onHost)
	if nofollow.IsGone(err) {
		return
	}
	var children []string
	if err == nil {
		defer dir.Close()
		children, err = dir.Names()
	}
	if err != nil {
		// The checkpoint cannot list it either, and will say so.
		s.found.Real = append(s.found.Real, onHost)
	}
	for _, child := range children {
		if _, isMount := s.byTarget[path.Join(name, child)]; !isMount {
			s.addReal(path.Join(name, child), path.Join(onHost, child))
		}
	}
}
