package clone

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/nofollow"
	"github.com/parcai/parcai/internal/relpath"
)

// wakeWatchers writes the files that the host has just saved through the mount. An
// overlay tells nobody of a change below it, so a dev server would never reload.
func (s *scanner) wakeWatchers() error {
	const maxFiles, maxSize = 500, 1 << 20
	if !s.live || s.kind == Copy || s.isGit || s.unhandled.Incomplete {
		return nil
	}
	var writes []write
	for _, name := range slices.SortedFunc(maps.Keys(s.unhandled.Paths), relpath.Compare) {
		if len(writes) == maxFiles || strings.Contains("/"+name, "/"+gitName+"/") || s.ledger.Root.find(name) != nil {
			continue
		}
		host, _ := s.host.Stat(name)
		shown, _ := s.view.Stat(name)
		if host.Type == nofollow.File && host.Size <= maxSize && shown.Like(host) && s.host.Writable(path.Dir(name)) {
			writes = append(writes, write{path: name, from: host, to: host, unowned: true, source: s.shownVersion(name, host)})
		}
	}
	if len(writes) == 0 || !s.sandboxes.Watching() {
		return nil
	}
	writes = slices.DeleteFunc(writes, func(w write) bool { _, held := s.open()[w.path]; return held })
	for _, w := range writes {
		s.outwait(w.to.ChangeTime)
	}
	err := s.rewrite(writes)
	for _, w := range writes {
		if w.done {
			s.markTakenOver(w)
		}
	}
	return ignoreOutOfReach(err)
}
