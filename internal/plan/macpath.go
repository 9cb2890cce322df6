package plan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// dataVolume has a second name for each of firmlinks, and no link says so.
const dataVolume = "/System/Volumes/Data"

var (
	firmlinks = []string{"Applications", "Library", "System", "Users", "Volumes", "cores", "opt", "private", "usr"}
	// privateLinks lead into /private.
	privateLinks = []string{"/etc", "/tmp", "/var"}
)

// foldPath is equal for clean paths that macOS takes for the same, existing or not.
func foldPath(path string) string {
	path = relpath.Fold(path)
	if volume := relpath.Fold(dataVolume); below(path, volume) {
		path = path[len(volume):]
	}
	if withinAny(path, privateLinks) {
		return "/private" + path
	}
	return path
}

// macFiles presents every other spelling of a path as a link to the one on disk.
// Resolving then gives the name that the kernel matches a profile against.
type macFiles struct{ *host }

func (m macFiles) lstat(path string) file {
	if proper := m.properName(path); proper != "" {
		return file{exists: true, mode: fs.ModeSymlink, link: proper, respelled: true}
	}
	f := m.host.lstat(path)
	if !f.exists && within(dataVolume, path) {
		return someFolder // so that firmlinks lead the same way on Linux
	}
	return f
}

// properName returns what a path's last name stands for, or "" if it is as on disk.
func (m macFiles) properName(path string) string {
	folder, name := filepath.Dir(path), filepath.Base(path)
	folded := relpath.Fold(name)
	same := func(other string) bool { return relpath.Fold(other) == folded }
	if at := slices.IndexFunc(firmlinks, same); folder == dataVolume && at >= 0 {
		return "/" + firmlinks[at]
	}
	entries := m.list(folder)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name }) {
		return ""
	}
	if at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return same(entry.Name()) }); at >= 0 {
		return entries[at].Name()
	}
	return ""
}

// asMac returns the same files under the names that macOS gives them.
func (h *host) asMac() *host {
	if h.mac == nil {
		h.mac = newHost(macFiles{h})
		h.mac.mac = h.mac
	}
	return h.mac
}

// Speller returns a function that spells a clean, absolute path as the plan's
// mounts and the disk do. It follows no link, and is safe for concurrent use.
func (p Plan) Speller() func(path string) string {
	if !p.OwnPaths {
		return func(path string) string { return path }
	}
	var mu sync.Mutex
	h := newHost(disk{}).asMac()
	return func(path string) string {
		mu.Lock()
		defer mu.Unlock()
		path, _ = walk(path, 0, func(name string) file {
			if f := h.lstat(name); !f.isLink() || f.respelled {
				return f
			}
			return file{}
		}, nil)
		return path
	}
}
