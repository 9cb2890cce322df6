// Package rootfs builds what a sandbox sees, from an empty root.
package rootfs

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Spec is a plan together with the holder's places.
type Spec struct {
	Plan plan.Plan
	// Scratch is the holder's own tmpfs.
	Scratch string
	// Overlays says where each overlay that the plan names is mounted.
	Overlays map[string]string
}

// owner says whose files a mount shows, and so what may be done to make a mount point.
type owner uint8

const (
	// The host's: nothing.
	host owner = iota
	// The sandbox's, and read-only once built: anything may be made.
	skeleton
	// The session's: what is in the way is also moved aside.
	private
	// An overlay's: anything may be made, but what is there may be the user's.
	overlay
)

// region is a mount in the view.
type region struct {
	target   string
	owner    owner
	writable bool
	// absent marks a path to hide at which nothing exists. It is no mount.
	absent bool
	// source is kept open while the mount is writable, for pinning.
	source int
	// order counts the regions made before, and parent is the one that it lies in.
	order  int
	parent *region
}

// layout records the view as it is built.
type layout struct {
	regions []*region
	// topmost is the last mount made at each target.
	topmost map[string]*region
}

func (l *layout) add(r region) {
	r.order, r.parent = len(l.regions), l.enclosing(r.target)
	l.regions = append(l.regions, &r)
	if l.topmost == nil {
		l.topmost = map[string]*region{}
	}
	if !r.absent {
		l.topmost[r.target] = &r
	}
}

// enclosing returns the mount that shows target: the latest at or above it.
func (l *layout) enclosing(target string) (found *region) {
	for at := target; ; at = path.Dir(at) {
		if r := l.topmost[at]; r != nil && (found == nil || r.order > found.order) {
			found = r
		}
		if at == "/" {
			return found
		}
	}
}

// watches lists what can change under the sandbox. Nobody can change a skeleton.
func (l *layout) watches() (watches []protocol.Watch) {
	made := map[string]bool{}
	for target := range l.topmost {
		for at := target; !made[at]; at = path.Dir(at) {
			made[at] = true
		}
	}
	for _, r := range l.regions {
		if r.parent == nil || r.parent.owner == skeleton || relpath.Holds("/proc", r.target) {
			continue
		}
		if shown := l.enclosing(r.target); shown == r || r.absent && shown == r.parent && !made[r.target] {
			watches = append(watches, protocol.Watch{Path: r.target, Absent: r.absent})
		}
	}
	return watches
}

// pins lists, for each writable mount, the folders in it that lie above a mount
// point: relative, and each before its parent.
func (l *layout) pins() map[*region][]string {
	pins := map[*region][]string{}
	for _, r := range l.regions {
		if r.absent || r.parent == nil || !r.parent.writable {
			continue
		}
		for at := path.Dir(r.target); len(at) > len(r.parent.target); at = path.Dir(at) {
			pins[r.parent] = append(pins[r.parent], at[len(r.parent.target)+1:])
		}
	}
	for r, folders := range pins {
		slices.Sort(folders)
		pins[r] = slices.Compact(folders)
		slices.Reverse(pins[r])
	}
	return pins
}

// mounter is what a builder and a Recipe can both do.
type mounter interface {
	apply(plan.Mount) error
	list(folder string) ([]string, error)
	lstat(target string) (unix.Stat_t, error)
	hide(target string) error
}

func (l *layout) mountAll(v mounter, p plan.Plan) error {
	for _, m := range p.Mounts {
		if err := l.validate(m); err != nil {
			return err
		}
		if err := v.apply(m); err != nil {
			return fmt.Errorf("cannot set up %s in the sandbox: %w", termsafe.Name(m.Target), err)
		}
	}
	return l.hidePrivate(v, p.HidePrivate)
}

func isCleanAbsolute(name string) bool {
	return path.IsAbs(name) && path.Clean(name) == name && !strings.Contains(name, "\x00")
}

func (l *layout) validate(m plan.Mount) error {
	switch {
	case m.Kind < plan.ReadOnly || m.Kind > plan.Device:
		return fmt.Errorf("the plan has an unknown kind of mount, %d", m.Kind)
	case !isCleanAbsolute(m.Target):
		return fmt.Errorf("the plan's target %q is not a clean, absolute path", m.Target)
	case slices.Contains([]plan.Kind{plan.ReadOnly, plan.Writable, plan.Socket, plan.Device}, m.Kind) && !isCleanAbsolute(m.Source):
		return fmt.Errorf("the plan's source %q is not a clean, absolute path", m.Source)
	case m.Target == "/" || m.Target == "/dev" || m.Target == "/proc" || m.Kind != plan.Hidden && relpath.Holds("/proc", m.Target):
		return problem.New("%s is the sandbox's own, and cannot be replaced", termsafe.Name(m.Target)).Hint("name a narrower path")
	case m.Kind == plan.Link && l.enclosing(m.Target).owner != skeleton:
		return fmt.Errorf("cannot set up %s in the sandbox: a link can be made only in the root or a skeleton", termsafe.Name(m.Target))
	}
	return nil
}
