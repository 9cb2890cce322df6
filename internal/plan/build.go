package plan

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	whySystem = "system folder"

	// spareHome is where the private home goes when it cannot be at HOME.
	spareHome = "/run/parcai-home"

	typicalMounts = 56
)

// mountTree is mounts by target.
type mountTree map[string]Mount

// at returns the mount that shows a path: the deepest at or above it.
func (v mountTree) at(path string) (Mount, bool) {
	for ; ; path = filepath.Dir(path) {
		if m, ok := v[path]; ok || hostpath.IsRoot(path) {
			return m, ok
		}
	}
}

// above returns the mount that one at target would be made in.
func (v mountTree) above(target string) (Mount, bool) {
	if hostpath.IsRoot(target) {
		return Mount{}, false
	}
	return v.at(filepath.Dir(target))
}

func (v mountTree) targets() []string { return slices.Sorted(maps.Keys(v)) }

func (v mountTree) sorted() []Mount {
	mounts := make([]Mount, 0, len(v))
	for _, target := range v.targets() {
		mounts = append(mounts, v[target])
	}
	return mounts
}

// showsHost reports whether a mount shows the user's own files, not the session's.
func (m Mount) showsHost() bool { return m.Kind == ReadOnly || m.Kind == Writable && !m.Private }

// builder works on real paths, so that a mount of the host's has its Source as
// its Target, and only at the end adds the names that lead there through links.
type builder struct {
	in      Input
	host    *host
	secrets secrets
	// home is the real path of HOME, or "" if that cannot serve as a home.
	home   string
	mounts mountTree
	// grants are the mounts that the policy asks for.
	grants mountTree
	// names are the paths, with links, by which something was asked for.
	names   []string
	notices []problem.Notice
}

// Build decides what a command sees.
func Build(in Input) (Plan, []problem.Notice, error) { return build(in, in.host()) }

func build(in Input, h *host) (Plan, []problem.Notice, error) {
	if err := CheckMasking(in); err != nil {
		return Plan{}, nil, err
	}
	h = in.named(h)
	project := in.Project
	in.Project = in.spelled(h, project)
	b := &builder{in: in, host: h, secrets: findSecrets(h, in), home: usableHome(h, in.Home), mounts: make(mountTree, typicalMounts), grants: mountTree{}}
	if err := b.checkDenials(); err != nil {
		return Plan{}, nil, err
	}
	p := Plan{Project: project, OwnPaths: in.Capabilities.OwnPaths, NoNetwork: in.Policy.NoNetwork}
	fill := b.fillWithMounts
	if p.OwnPaths {
		fill = b.fillAtOwnPaths
	}
	if err := fill(&p); err != nil {
		return Plan{}, nil, err
	}
	b.noticeUnseen(p)
	return p, b.notices, nil
}

// usableHome returns HOME's real path, unless it is such as / or /dev/null, which
// containers and service accounts have.
func usableHome(h *host, home string) string {
	if !filepath.IsAbs(home) {
		return ""
	}
	path, f := h.resolve(home)
	if hostpath.IsRoot(path) || f.exists && !f.isDir() || withinAny(path, kernelFolders) ||
		slices.Contains(systemPaths, path) || slices.Contains(systemPATH, path) {
		return ""
	}
	return path
}

func (b *builder) checkDenials() error {
	if s, ok := b.secrets.covering(b.in.Project); ok {
		err := problem.New("cannot run in %s: it is %s", termsafe.Name(b.in.Project), s.rule())
		if s.protected() {
			return err.Hint("move the project out of %s", termsafe.Name(s.path))
		}
		return err.Hint("deny something narrower than %s", termsafe.Name(s.name))
	}
	for _, s := range b.secrets {
		if !s.protected() && (within(s.path, "/proc") || within(s.path, "/dev")) && (s.path == s.name) {
			return problem.New("%s: cannot deny %s: the sandbox has its own /proc and /dev", termsafe.Name(s.deniedBy), termsafe.Name(s.name)).
				Hint("remove it; the host's processes and devices are hidden already")
		}
	}
	return nil
}

// addPrivate shows the session's folder m.Source, and returns where.
func (b *builder) addPrivate(m Mount) string {
	m.Kind, m.Private = Writable, true
	m.Source, _ = b.host.resolve(m.Source)
	if b.in.Capabilities.OwnPaths {
		m.Target = m.Source
	}
	b.mounts[m.Target] = m
	return m.Target
}

func (b *builder) addProject() {
	if !b.in.inPlace() {
		for _, m := range b.in.Clone {
			if s, ok := b.secrets.covering(m.Target); ok {
				b.notice("git will not work: its folder "+termsafe.Name(m.Target)+" is "+s.rule(), "")
				continue
			}
			m.Why = cmp.Or(m.Why, "clone")
			b.mounts[m.Target] = m
		}
		return
	}
	b.bind(b.in.Project, Mount{Kind: Writable, Why: "the project, with --in-place"})
	for _, name := range b.in.InPlaceReadOnly {
		path, f := b.host.resolve(name)
		// A link in a repository must not show what it leads to outside.
		ledOutside := path != name && !within(path, b.in.Project) && b.host.followsLink(name, func(link string) bool { return !b.host.lstat(link).respelled })
		if f.isOrdinary() && !ledOutside && !b.secrets.hide(path) && b.grants[path].Kind != Writable {
			b.bind(path, Mount{Kind: ReadOnly, Role: RoleInPlaceGuard})
		}
	}
}

// bind shows a real path at its own name, with the kind and the reason of another mount.
func (b *builder) bind(path string, like Mount) {
	b.mounts[path] = Mount{Kind: like.Kind, Target: path, Source: path, Inode: b.host.lstat(path).inode, Role: like.Role, Why: like.Why}
}

// inProject reports whether a real path belongs to the project or its clone.
func (b *builder) inProject(path string) bool {
	return within(path, b.in.Project) ||
		!b.in.inPlace() && slices.ContainsFunc(b.in.Clone, func(m Mount) bool { return within(path, m.Target) })
}

func (b *builder) notice(message, hint string) {
	if n := (problem.Notice{Message: message, Hint: hint}); !slices.Contains(b.notices, n) {
		b.notices = append(b.notices, n)
	}
}
