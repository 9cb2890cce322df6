package supervisor

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/sys/procfs"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// usage gathers the paths in use below some folders.
type usage struct {
	below   []string
	writing map[string]bool
}

func (s *system) openFiles(below []string) map[string]bool {
	u := usage{writing: map[string]bool{}}
	for _, folder := range below {
		u.below = append(u.below, path.Clean(folder))
	}
	for _, pid := range s.processes() {
		u.addLink(procfs.Path(pid, "cwd"), false)
		u.addLink(procfs.Path(pid, "exe"), false)
		for link, writing := range procfs.Descriptors(pid) {
			u.addLink(link, writing)
		}
		for _, m := range procfs.Mappings(pid) {
			u.add(m.Name, m.Writing)
		}
	}
	return u.writing
}

func (u usage) addLink(link string, writing bool) {
	if name, err := os.Readlink(link); err == nil {
		u.add(name, writing)
	}
}

func (u usage) add(name string, writing bool) {
	if !path.IsAbs(name) && name != protocol.FileWatcher || !slices.ContainsFunc(u.below, func(folder string) bool { return relpath.Holds(folder, name) }) {
		return
	}
	// The kernel marks a deleted file so, but a real name may end that way too.
	if strings.HasSuffix(name, " (deleted)") {
		if _, err := os.Lstat(name); err != nil {
			return
		}
	}
	u.writing[name] = u.writing[name] || writing
}
