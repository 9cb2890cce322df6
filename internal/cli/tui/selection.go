package tui

import (
	"fmt"
	"hash/fnv"
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// A selection is some changes as they were shown.
type selection struct {
	name string
	// paths are absolute. None means all.
	paths [][]byte
	// changes is all at and below them, in tree order.
	changes []*parcaiv1.Change
}

// selectPaths takes both ends of a rename that it is given one of.
func (m *model) selectPaths(name string, paths ...string) selection {
	s := selection{name: name}
	add := func(path []byte) []*parcaiv1.Change {
		changes := below(m.status.GetChanges(), path)
		s.paths, s.changes = append(s.paths, []byte(filepath.Join(string(m.status.GetProject()), string(path)))), append(s.changes, changes...)
		return changes
	}
	for _, path := range paths {
		if changes := add([]byte(path)); len(changes) == 1 && string(changes[0].GetPath()) == path {
			if other := slices.Concat(changes[0].GetRenamedFrom(), changes[0].GetRenamedTo()); len(other) > 0 {
				add(other)
			}
		}
	}
	if len(s.paths) > 1 {
		s.changes = slices.Compact(inTreeOrder(s.changes))
	}
	return s
}

func (m *model) selectRow(r *row) selection {
	if r.folder {
		return m.selectPaths(termsafe.Name(r.path+"/"), r.path)
	}
	return m.selectPaths(termsafe.Name(r.path), r.path)
}

func (m *model) selectMarked() selection {
	return m.selectPaths("the "+render.Count(len(m.marked), "marked path"), slices.Sorted(maps.Keys(m.marked))...)
}

func (m *model) selectAll() selection {
	return selection{name: "everything", changes: m.status.GetChanges()}
}

// digest changes whenever one of the changes does.
func digest(changes []*parcaiv1.Change) string {
	hash := fnv.New128a()
	for _, change := range changes {
		hash.Write(change.GetPath())
		hash.Write([]byte(change.GetRevision()))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// counted takes a git folder for one change, as a step does.
func counted(changes []*parcaiv1.Change) (n int) {
	folders := map[string]bool{}
	for _, change := range changes {
		if len(change.GetGitFolder()) == 0 || isHeld(change) {
			n++
		} else {
			folders[string(change.GetGitFolder())] = true
		}
	}
	return n + len(folders)
}

func (s selection) count(matches func(*parcaiv1.Change) bool) (n int) {
	for _, change := range s.changes {
		if matches(change) {
			n++
		}
	}
	return n
}

// picks names each change, so that the daemon refuses to bring along any other.
func (s selection) picks() (picks []*parcaiv1.Pick) {
	const most = 10_000 // More would not fit in a request.
	if s.paths == nil || len(s.changes) > most {
		return nil
	}
	for _, change := range s.changes {
		pick := &parcaiv1.Pick{Path: change.GetPath()}
		if len(change.GetGitFolder()) > 0 && !isHeld(change) {
			pick.Path = change.GetGitFolder()
		}
		picks = append(picks, pick)
	}
	return picks
}
