package session

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Location is where the host keeps what commands see at a path.
type Location struct {
	Path, HostPath string
	// Area is "clone", "home", "tmp", "cache" or "host".
	Area   string
	Exists bool
	// Note is what to know before writing there.
	Note string
}

const (
	noteOverlay = "this has only what commands changed. Read it, but write through a command: the overlay may miss or lose a write from the host"
	noteCopy    = "this is the session's copy, with fakes for secrets. Read it, but write through a command, so that the change gets a step of its own"
	notePrivate = "commands see at once what you write here, and `session rm` and `session prune` delete it"
	noteUnder   = "the sandbox has no version of its own, so this is your file: a write here is real, and is not staged"
	noteReal    = "commands see the host's own file here: a write is real, and is not staged"
	noteMade    = "parcai makes this for commands, and may replace it"
)

// Locate says where the host keeps what a command would see at absolute paths. It starts nothing, and changes no session.
func (m *Manager) Locate(input plan.Input, paths []string) ([]Location, error) {
	v, _, err := m.previewView(Request{Input: input, HostCwd: input.Project})
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		paths = slices.DeleteFunc([]string{input.Project, input.Home, "/tmp"}, func(path string) bool { return !filepath.IsAbs(path) })
	}
	locations := make([]Location, len(paths))
	for i, path := range paths {
		if locations[i], err = v.locate(path); err != nil {
			return nil, err
		}
	}
	return locations, nil
}

func (v *view) locate(path string) (Location, error) {
	mount := v.mountAt(path)
	name, _ := relpath.Within(mount.Target, path)
	at := Location{Path: path}
	switch {
	case mount.Kind == plan.CopyOnWrite:
		return v.locateInOverlay(path, mount, name)
	case mount.Kind != plan.ReadOnly && mount.Kind != plan.Writable:
		return at, problem.New("commands see no file of the host's at %s", path).Hint("`parcaictl exec --dry-run -- true` lists what they see")
	case mount.Role == plan.RoleHome && mount.Private:
		at.Area, at.Note = "home", notePrivate
	case mount.Role == plan.RoleTemporary && mount.Private:
		at.Area, at.Note = "tmp", notePrivate
	case mount.Target == v.config.Project && mount.Private:
		at.Area, at.Note = "clone", noteCopy
	case relpath.Holds(v.config.Dir, mount.Source):
		at.Area, at.Note = "cache", noteMade
	default:
		at.Area, at.Note = "host", noteReal
	}
	_, err := at.find(mount.Source, name)
	return at, err
}

// mountAt adds to the plan what the clone hides, and what a backend without mounts shows under other names.
func (v *view) mountAt(path string) plan.Mount {
	project := v.config.Project
	own := func(role plan.Role, target, source string) plan.Mount {
		return plan.Mount{Kind: plan.Writable, Private: true, Role: role, Target: target, Source: source}
	}
	switch {
	case slices.ContainsFunc(v.config.Shape.Hidden, func(name string) bool { return relpath.Holds(filepath.Join(project, name), path) }):
		return plan.Mount{Kind: plan.Hidden}
	case !v.plan.OwnPaths:
	case relpath.Holds(project, path):
		return own(0, project, clone.Path(v.config, v.kind))
	case path == v.input.Home:
		return own(plan.RoleHome, path, filepath.Join(v.config.Dir, "home"))
	case path == "/tmp":
		return own(plan.RoleTemporary, path, filepath.Join(v.config.Dir, "tmp"))
	}
	return v.plan.MountAt(path)
}

func (v *view) locateInOverlay(path string, mount plan.Mount, name string) (Location, error) {
	at := Location{Path: path, Area: "clone", Note: noteOverlay}
	upper, lower := clone.Path(v.config, v.kind), mount.Target
	if i := slices.IndexFunc(v.plan.Overlays, func(cache plan.Overlay) bool { return cache.Name == mount.Source }); i >= 0 {
		cache := v.plan.Overlays[i]
		at.Area, upper, lower = "cache", cache.Upper, cache.Lower[len(cache.Lower)-1]
	} else if mount.Target != v.config.Project {
		return at, problem.New("%s is in the git folder of another checkout", path).Hint("run git in the sandbox to read it")
	}
	deleted, err := at.find(upper, name)
	switch {
	case err != nil:
		return at, err
	case deleted:
		return at, problem.New("a command has deleted %s", path).Hint("`parcaictl status` lists what is staged")
	case at.Exists || name == ".":
		return at, nil
	}
	at = Location{Path: path, HostPath: filepath.Join(lower, name), Area: "host", Note: noteUnder}
	_, err = os.Lstat(at.HostPath)
	at.Exists = err == nil
	return at, nil
}

// find looks for a name below a folder. It refuses a link in the session's folders, since a command
// chose where that leads, and on the host it would lead to a real file.
func (at *Location) find(folder, name string) (deleted bool, _ error) {
	at.HostPath = filepath.Join(folder, name)
	for part := range strings.SplitSeq(name, string(filepath.Separator)) {
		folder = filepath.Join(folder, part)
		info, missing := os.Lstat(folder)
		at.Exists = missing == nil
		switch {
		case !at.Exists || at.Area == "host":
		case info.Mode()&fs.ModeSymlink != 0:
			return false, problem.New("%s is a link, which may lead elsewhere on the host than in the sandbox", folder).
				Hint("ask about the path that `realpath` prints in the sandbox")
		case info.Mode()&fs.ModeCharDevice != 0:
			return true, nil
		}
	}
	return false, nil
}
