package sandboxfs

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// What every backend adds to a plan.
var (
	devices = []string{"null", "zero", "full", "random", "urandom", "tty"}
	builtIn = []plan.Mount{
		{Kind: plan.Skeleton, Target: "/"},
		{Kind: plan.Skeleton, Target: "/proc"},
		{Kind: plan.Skeleton, Target: "/dev/pts"},
		{Kind: plan.Skeleton, Target: sharedMemory},
		{Kind: plan.Link, Target: "/dev/ptmx", Source: "pts/ptmx"},
		{Kind: plan.Link, Target: "/dev/fd", Source: "/proc/self/fd"},
		{Kind: plan.Link, Target: "/dev/stdin", Source: "/proc/self/fd/0"},
		{Kind: plan.Link, Target: "/dev/stdout", Source: "/proc/self/fd/1"},
		{Kind: plan.Link, Target: "/dev/stderr", Source: "/proc/self/fd/2"},
	}
)

// builtInAtOwnPaths is for macOS, which has neither /proc nor /dev/shm.
var builtInAtOwnPaths = []plan.Mount{
	{Kind: plan.Skeleton, Target: "/"},
	{Kind: plan.Skeleton, Target: "/dev/fd"},
	{Kind: plan.Link, Target: "/dev/stdin", Source: "fd/0"},
	{Kind: plan.Link, Target: "/dev/stdout", Source: "fd/1"},
	{Kind: plan.Link, Target: "/dev/stderr", Source: "fd/2"},
}

const sharedMemory = "/dev/shm"

// mount is a plan's, with what a write to it would reach.
type mount struct {
	plan.Mount
	place risk.Place
}

// mounts says which mount shows a path. Building it reads no file.
type mounts struct {
	// plan has every mount, the built-in ones too.
	plan     plan.Plan
	byTarget map[string]mount
	// children has, for each folder above a mount, the names that lead to one.
	children map[string][]string
	// spell gives a path the spelling that these maps have.
	spell func(string) string
}

func newMounts(shown plan.Plan, sessionHome string) mounts {
	all := mounts{byTarget: map[string]mount{}, children: map[string][]string{}, spell: shown.Speller()}
	own := builtIn
	if shown.OwnPaths {
		own = builtInAtOwnPaths
	}
	all.plan.Mounts = slices.Concat(own, shown.Mounts)
	for _, name := range devices {
		all.plan.Mounts = append(all.plan.Mounts, plan.Mount{Kind: plan.ReadOnly, Target: "/dev/" + name, Source: "/dev/" + name})
	}
	slices.SortStableFunc(all.plan.Mounts, func(a, b plan.Mount) int { return strings.Compare(a.Target, b.Target) })
	for _, m := range all.plan.Mounts {
		all.add(classify(m, shown.Overlays, sessionHome))
	}
	return all
}

// classify also turns a cache into a bind of its lower folder.
func classify(m plan.Mount, caches []plan.Overlay, sessionHome string) mount {
	cache := slices.IndexFunc(caches, func(o plan.Overlay) bool { return o.Name == m.Source && len(o.Lower) > 0 })
	switch {
	case m.Kind == plan.CopyOnWrite && cache >= 0:
		m.Kind, m.Source = plan.ReadOnly, caches[cache].Lower[0]
		return mount{m, risk.Scratch}
	case m.Kind == plan.Skeleton && m.Target == sharedMemory:
		return mount{m, risk.Scratch}
	case m.Kind == plan.Device:
		return mount{m, risk.Real}
	case m.Kind != plan.Writable && m.Kind != plan.CopyOnWrite:
		return mount{m, risk.Closed}
	case m.Kind == plan.Writable && !m.Private:
		return mount{m, risk.Real}
	case m.Role == plan.RoleHome || m.Source == sessionHome:
		return mount{m, risk.PrivateHome}
	case m.Role == plan.RoleTemporary:
		return mount{m, risk.Scratch}
	}
	return mount{m, risk.Clone}
}

func (all mounts) add(m mount) {
	all.byTarget[m.Target] = m
	if m.Kind == plan.Hidden {
		return
	}
	for at := m.Target; at != "/"; at = path.Dir(at) {
		folder, name := path.Dir(at), path.Base(at)
		if slices.Contains(all.children[folder], name) {
			return
		}
		all.children[folder] = append(all.children[folder], name)
	}
}

// leadingOn returns the names in a folder that lead to a mount.
func (all mounts) leadingOn(folder string) []string {
	if !path.IsAbs(folder) || path.Clean(folder) != folder {
		return nil
	}
	return all.children[all.spell(folder)]
}

// at returns the deepest mount at or above a path, and the path relative to it.
// A path that is not absolute and clean is hidden.
func (all mounts) at(name string) (m mount, inside string) {
	if !path.IsAbs(name) || path.Clean(name) != name {
		return mount{Mount: plan.Mount{Kind: plan.Hidden}}, "."
	}
	name = all.spell(name)
	m = all.byTarget[all.plan.MountAt(name).Target]
	inside, _ = relpath.Within(m.Target, name)
	return m, inside
}
