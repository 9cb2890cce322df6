package plan

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

// sandbox answers questions about the tree that a plan makes.
type sandbox struct {
	plan Plan
	host *host
}

func (p Plan) inside(h *host) sandbox {
	if p.OwnPaths {
		h = h.asMac()
	}
	return sandbox{p, h}
}

func (s sandbox) shows(path string) bool {
	_, f := s.resolve(path)
	return f.exists
}

func (s sandbox) resolve(path string) (string, file) {
	if !filepath.IsAbs(path) {
		return hostpath.Separator, file{}
	}
	if !s.plan.OwnPaths {
		return walk(path, 0, s.lstat, nil)
	}
	path, f := s.host.resolve(path)
	if m := s.plan.MountAt(path); m.Kind == NotShown || m.Kind == Hidden {
		return path, file{}
	}
	return path, f
}

var someFolder = file{exists: true, mode: fs.ModeDir}

func (s sandbox) lstat(path string) file {
	m := s.plan.MountAt(path)
	switch {
	case m.Kind == Link:
		return file{exists: true, mode: fs.ModeSymlink, link: m.Source}
	case m.Kind == Hidden:
		return file{}
	case m.Target == path && (m.Role == RoleHome || m.Role == RoleTemporary):
		return someFolder // A session's first plan comes before these are made.
	case m.Kind == Skeleton && m.Target == path, hostpath.IsRoot(path), within(path, "/proc"), within(path, "/dev"):
		return someFolder
	case m.Target != path && slices.ContainsFunc(s.plan.Mounts, func(other Mount) bool { return other.Kind != Hidden && below(other.Target, path) }):
		return someFolder
	case m.Kind == ReadOnly, m.Kind == Writable, m.Kind == Socket:
		return s.host.lstat(rebase(path, m.Target, m.Source))
	case m.Kind == CopyOnWrite:
		return s.lstatOverlay(m, path)
	}
	return file{}
}

func (s sandbox) lstatOverlay(m Mount, path string) file {
	at := slices.IndexFunc(s.plan.Overlays, func(o Overlay) bool { return o.Name == m.Source })
	if at < 0 || path == m.Target {
		return someFolder
	}
	overlay := s.plan.Overlays[at]
	for _, layer := range append([]string{overlay.Upper}, overlay.Lower...) {
		if f := s.host.lstat(rebase(path, m.Target, layer)); f.exists {
			if f.isOrdinary() || f.isLink() {
				return f
			}
			break // a deletion
		}
	}
	return file{}
}

// canWrite reports whether a command could write at a path, or make it.
func (s sandbox) canWrite(path string) bool {
	path, _ = s.resolve(path)
	m := s.plan.MountAt(path)
	return m.Kind == Writable || m.Kind == CopyOnWrite || !s.plan.OwnPaths && within(path, "/dev/shm")
}

// privateHome returns where the session's home is mounted.
func (s sandbox) privateHome() string {
	for _, m := range s.plan.Mounts {
		if m.Role == RoleHome {
			return m.Target
		}
	}
	return spareHome
}
