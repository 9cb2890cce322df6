package clone

import (
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// An overlay tells nobody of a change below it, so a dev server would never reload.
// Doing the host's change again through the mount makes the kernel tell.

// wakeWatchers repeats what the host has just done, where the view shows the host's own files.
func (s *scanner) wakeWatchers() error {
	if !s.live || s.ledger.Root.Covers || s.git.IsGitDir || s.unhandled.Incomplete {
		clear(s.unannounced)
		return nil
	}
	names := s.takeUnheard()
	if len(names) == 0 || !s.config.Sandboxes.Watching() {
		return nil
	}
	var writes []write
	var writers inuse.Writers
	budget := int64(1 << 30)
	for _, name := range slices.SortedFunc(maps.Keys(names), relpath.Compare) {
		host, _ := s.host.Stat(name)
		shown, _ := s.view.Stat(name)
		_, held := s.open()[name]
		switch {
		case !shown.Like(host) || !s.host.Writable(path.Dir(name)):
		case !host.Exists():
			s.announceDeletion(name)
		case host.IsFolder() && s.unhandled.Paths[name]&watch.Came != 0:
			// A folder cannot be made again, but any event makes a watcher look at it.
			if s.view.Chown(name, -1, int(host.GID)) == nil {
				s.markFoldersTakenOver(path.Join(name, "any"))
			}
		case host.HasContent() && !held && host.Size <= budget && s.isWorthCopying(name, host, &writers):
			budget -= host.Size
			s.outwait(host.ChangeTime)
			writes = append(writes, write{path: name, from: host, to: host, unowned: true, source: s.masks.Shown(nofollow.Version{Dir: s.host, Name: name, Stamp: host})})
		}
	}
	return layer.IgnoreOutOfReach(s.rewrite(writes))
}

// takeUnheard returns the paths in the host's news that the clone does not hold itself.
func (s *scanner) takeUnheard() relpath.Set {
	names := relpath.Set{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.unhandled.Paths)), maps.Keys(s.unhandled.Details)) {
		if e := s.ledger.Root.Find(name); !gitdir.Holds(name) && (e == nil || !e.Known) {
			names[name] = true
		}
		delete(s.unannounced, name)
	}
	return names
}

// isWorthCopying puts a large file off while it is being written, and passes over one in a build's cache.
func (s *scanner) isWorthCopying(name string, host stamp, writers *inuse.Writers) bool {
	const large = 1 << 20
	if host.Size <= large {
		return true
	}
	for folder := range relpath.Above(name) {
		if tag, _ := s.host.Stat(path.Join(folder, "CACHEDIR.TAG")); tag.Exists() {
			return false
		}
	}
	if writers.Of(s.host, name) == "" {
		return true
	}
	s.unannounced[name] = true
	return false
}

// announceDeletion makes the path for a moment. In a folder that went too, that fails.
func (s *scanner) announceDeletion(name string) {
	create, remove := func() error { return s.view.MakeLink(name, "leads/nowhere") }, s.view.Unlink
	if s.unhandled.Details[name]&watch.Folder != 0 {
		create, remove = func() error { return s.view.Mkdir(name, 0o700) }, s.view.Rmdir
	}
	if create() != nil {
		return
	}
	// A command may have put its own file there since.
	if made, _ := s.view.Stat(name); made.Type != nofollow.File {
		_ = remove(name)
	}
	s.markFoldersTakenOver(name)
}
