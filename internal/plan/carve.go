package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// maxMounts bounds the time that a sandbox takes to start.
const maxMounts = 4096

// carve splits each folder of the host's that holds something which must stay
// out. A mount over the thing would not do: it falls off when the host saves by
// rename, and cannot cover what is made later.
func (b *builder) carve() error {
	var private []string
	for target, m := range b.mounts {
		if m.Private {
			private = append(private, target)
		}
	}
	for _, target := range b.mounts.targets() {
		m := b.mounts[target]
		if !m.showsHost() || b.inProject(target) {
			continue
		}
		if obstacles := b.obstaclesIn(target, private); len(obstacles) > 0 || hostpath.IsRoot(target) {
			if err := b.split(m, obstacles); err != nil {
				return err
			}
			if m.Kind == Writable {
				b.noticeSplit(target)
			}
		}
	}
	maps.DeleteFunc(b.mounts, func(target string, _ Mount) bool { return hostpath.IsRoot(target) })
	return nil
}

// obstaclesIn returns the paths that keep a folder from being shown whole.
func (b *builder) obstaclesIn(folder string, private []string) (obstacles []string) {
	for _, s := range b.secrets {
		if !below(s.path, folder) || b.inProject(s.path) {
			continue
		}
		coveredByPrivate := slices.ContainsFunc(private, func(p string) bool { return below(p, folder) && within(s.path, p) })
		holdsPrivate := slices.ContainsFunc(private, func(p string) bool { return below(p, s.path) })
		canBeCovered := !s.protected() && b.host.lstat(s.path).isDir() && !holdsPrivate
		if !coveredByPrivate && !canBeCovered {
			obstacles = append(obstacles, s.path)
		}
	}
	// No mount point is made in the user's folders, so a missing one needs a Skeleton.
	for _, target := range private {
		if below(target, folder) && !b.host.lstat(target).isDir() {
			obstacles = append(obstacles, target)
		}
	}
	return obstacles
}

// split replaces a folder's mount with a Skeleton of its permitted children.
func (b *builder) split(m Mount, obstacles []string) error {
	if !b.host.lstat(m.Target).isDir() {
		return nil
	}
	b.mounts[m.Target] = Mount{Kind: Skeleton, Target: m.Target, Role: m.Role, Why: m.Why}
	entries := b.host.list(m.Target)
	if len(b.mounts)+len(entries) > maxMounts {
		return problem.New("cannot show %s entry by entry, as a hidden path in it requires: that takes more than %d mounts",
			termsafe.Name(m.Target), maxMounts).Hint("grant a narrower folder, or deny a whole folder that exists")
	}
	for _, entry := range entries {
		path := filepath.Join(m.Target, entry.Name())
		if _, taken := b.mounts[path]; taken || b.secrets.hide(path) || hostpath.IsRoot(m.Target) && isMachinery(path) {
			continue
		}
		f := b.host.lstat(path)
		blocked := slices.ContainsFunc(obstacles, func(obstacle string) bool { return below(obstacle, path) })
		switch {
		case blocked && f.isDir():
			if err := b.split(Mount{Kind: m.Kind, Target: path, Role: m.Role, Why: m.Why}, obstacles); err != nil {
				return err
			}
		case f.isLink() && !blocked:
			b.mounts[path] = Mount{Kind: Link, Target: path, Source: f.link, Role: m.Role, Why: m.Why}
		case f.isOrdinary():
			b.bind(path, m)
		}
	}
	return nil
}

func (b *builder) noticeSplit(folder string) {
	if b.mounts[folder].Kind == Skeleton {
		b.notice(termsafe.Name(folder)+" holds a hidden path, so entries cannot be made, renamed or removed directly in it, or in the folders on the way to that path",
			"what is in them now is writable; to avoid this, grant a narrower folder")
	}
}

// dropRedundant removes the mounts that show nothing new.
func (b *builder) dropRedundant() {
	for target, m := range b.mounts {
		outer, ok := b.mounts.above(target)
		if !ok || !m.showsHost() || m.Role == RoleInPlaceGuard || target == b.in.Project {
			continue
		}
		if outer.showsHost() && outer.Kind == m.Kind || m.Kind == ReadOnly && outer.isCache() {
			delete(b.mounts, target)
		}
	}
}

// coverSecrets hides what carve left shown: denied folders, and whatever is in
// the real project, which cannot be split without making it read-only.
func (b *builder) coverSecrets() {
	for _, path := range b.secrets.outermost() {
		f := b.host.lstat(path)
		if outer, ok := b.mounts.at(path); ok && outer.showsHost() && !f.isLink() {
			s, _ := b.secrets.covering(path)
			b.mounts[path] = Mount{Kind: Hidden, Target: path, Inode: f.inode, Why: s.rule()}
		}
	}
}

// pinFolders makes a mount of each writable folder of the host's that has one
// below it. Otherwise a command could rename the folder, and the next sandbox
// would find what was covered lying open at its new path.
func (b *builder) pinFolders() {
	for _, target := range b.mounts.targets() {
		outer, ok := b.mounts.above(target)
		if !ok || outer.Kind != Writable || outer.Private {
			continue
		}
		for folder := filepath.Dir(target); folder != outer.Target; folder = filepath.Dir(folder) {
			if b.host.lstat(folder).isDir() {
				b.bind(folder, outer)
			}
		}
	}
}
