package plan

import (
	"path/filepath"
	"slices"
)

// alsoNamed notes that a real path was asked for by a name that has links in it.
func (b *builder) alsoNamed(name, path string) {
	if home := filepath.Clean(b.in.Home); b.home != "" && within(name, home) {
		name = rebase(name, home, b.home)
	}
	if name != path {
		b.names = append(b.names, name)
	}
}

// addAliases makes each such name lead where it does on the host. HOME comes
// last, because the others may lie in it.
func (b *builder) addAliases() {
	slices.Sort(b.names)
	for _, name := range slices.Compact(b.names) {
		b.alias(name)
	}
	if b.home != "" {
		b.alias(b.in.Home)
	}
}

func (b *builder) alias(name string) {
	for _, hop := range b.host.hops(name) {
		outer, ok := b.mounts.at(hop.link)
		switch {
		case b.secrets.hide(hop.link):
			return
		case !ok:
			b.mounts[hop.link] = Mount{Kind: Link, Target: hop.link, Source: b.host.lstat(hop.link).link, Why: "link"}
		case outer.Role == RoleHome || outer.Role == RoleTemporary:
			// A link made there would outlive this plan, so the mounts are repeated.
			if target := filepath.Join(hop.link, hop.rest); within(target, hop.link) {
				path, _ := b.host.resolve(name)
				b.repeat(path, target)
			}
			return
		}
	}
}

// repeat shows at target exactly what shows at path, with all that covers it.
func (b *builder) repeat(path, target string) {
	top, ok := b.mounts.at(path)
	if !ok {
		return
	}
	if top.Target != path {
		if _, f := b.host.resolve(path); !f.isOrdinary() || !top.showsHost() && !top.isCache() {
			return
		}
		if top.Kind == CopyOnWrite {
			top.Kind = ReadOnly // A part of an overlay cannot be named.
		}
		top.Target, top.Source, top.Inode = path, path, b.host.lstat(path).inode
	}
	repeated := []Mount{top}
	for _, m := range b.mounts {
		switch {
		case within(m.Target, target):
			delete(b.mounts, m.Target)
		case below(m.Target, path):
			repeated = append(repeated, m)
		}
	}
	for _, m := range repeated {
		m.Target = rebase(m.Target, path, target)
		b.mounts[m.Target] = m
	}
}
