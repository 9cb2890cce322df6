package command

import (
	"path/filepath"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Target is a request's project and session, and where its caller stands.
type Target struct {
	// Cwd and Project are real paths.
	Cwd, Project, Home, Session string
}

// ResolveLinks resolves as much of an absolute path as exists, and spells it as the disk does.
func ResolveLinks(path string) string { return relpath.OnDisk(hostpath.Real(filepath.Clean(path))) }

// Abs reads a path as the caller's shell would. Links on the way to the project
// are resolved; those in it are not, since the clone may have others.
func (t Target) Abs(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Cwd, path)
	}
	path = filepath.Clean(path)
	if relpath.Holds(t.Project, path) {
		return path
	}
	inFolder := filepath.Join(t.absFolder(filepath.Dir(path)), filepath.Base(path))
	if !relpath.Holds(t.Project, inFolder) && relpath.Holds(ResolveLinks(path), t.Project) {
		return ResolveLinks(path)
	}
	return inFolder
}

func (t Target) absFolder(folder string) string {
	if filepath.Dir(folder) != folder {
		if inside := t.Abs(folder); relpath.Holds(t.Project, inside) {
			return inside
		}
	}
	return ResolveLinks(folder)
}
