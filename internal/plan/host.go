package plan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// filesystem is all that deciding needs to know of the host.
type filesystem interface {
	// lstat describes a path without following a link at its end.
	lstat(path string) file
	// list returns a folder's entries, or none if it cannot be read.
	list(folder string) []fs.DirEntry
	// read returns the bytes of a regular file of modest size, or nil.
	read(path string) []byte
}

// file describes a path. The zero file does not exist, or is out of the user's reach.
type file struct {
	exists bool
	// respelled marks a link that only stands for another spelling of a name.
	respelled     bool
	mode          fs.FileMode
	inode         uint64
	link          string
	size, modTime int64
}

func (f file) isDir() bool  { return f.mode.IsDir() }
func (f file) isLink() bool { return f.link != "" }

// isOrdinary reports a folder or a regular file: no socket, device or pipe.
func (f file) isOrdinary() bool { return f.isDir() || f.exists && f.mode.IsRegular() }

// host remembers each answer for the length of one command's start, and no longer.
type host struct {
	filesystem
	seen     map[string]file
	listed   map[string][]fs.DirEntry
	contents map[string][]byte
	// protected is by the homes and the state folder.
	protected map[string]secrets
	// settings is by whether tools' own proxies are left out.
	settings map[string]*settings
	mac      *host
}

func newHost(files filesystem) *host {
	return &host{files, map[string]file{}, map[string][]fs.DirEntry{}, map[string][]byte{}, map[string]secrets{}, map[string]*settings{}, nil}
}

func (h *host) lstat(path string) file { return remember(h.seen, path, h.filesystem.lstat) }

func (h *host) list(folder string) []fs.DirEntry {
	return remember(h.listed, folder, h.filesystem.list)
}

func (h *host) read(path string) []byte { return remember(h.contents, path, h.filesystem.read) }

func remember[T any](answers map[string]T, path string, ask func(string) T) T {
	answer, ok := answers[path]
	if !ok {
		answer = ask(path)
		answers[path] = answer
	}
	return answer
}

// hop is a link on the way to a path, and what is left of the path after it.
type hop struct{ link, rest string }

// resolve returns an absolute path without links, and what is there. What does
// not exist is kept as written, so the result is where it would be made.
func (h *host) resolve(path string) (string, file) { return walk(path, 0, h.lstat, nil) }

// resolveIn is resolve for a relative path in a folder that is already resolved.
func (h *host) resolveIn(folder, path string) (string, file) {
	folder = strings.TrimSuffix(folder, hostpath.Separator)
	return walk(folder+hostpath.Separator+path, len(folder), h.lstat, nil)
}

func (h *host) hops(path string) (hops []hop) {
	walk(path, 0, h.lstat, func(each hop) { hops = append(hops, each) })
	return hops
}

// followsLink reports whether any link on the way to a path matches.
func (h *host) followsLink(path string, matches func(link string) bool) bool {
	return slices.ContainsFunc(h.hops(path), func(each hop) bool { return matches(each.link) })
}

// walk follows an absolute path as the kernel does, in any tree. Its first known
// bytes are a folder without links.
func walk(path string, known int, lstat func(string) file, visit func(hop)) (string, file) {
	known = max(known, len(filepath.VolumeName(path)))
	for links := 0; known < len(path); {
		name, rest, _ := strings.Cut(path[known+1:], hostpath.Separator)
		folder, next := path[:known], path[:known+1+len(name)]
		if name == "" || name == "." || name == ".." {
			if name == ".." {
				folder = strings.TrimSuffix(filepath.Clean(next), hostpath.Separator)
			}
			path, known = folder+path[len(next):], len(folder)
			continue
		}
		switch f := lstat(next); {
		case f.isLink() && links < hostpath.MaxLinks:
			links++
			if visit != nil {
				visit(hop{next, rest})
			}
			if filepath.IsAbs(f.link) {
				path, known = f.link+path[len(next):], len(filepath.VolumeName(f.link))
			} else {
				path = folder + hostpath.Separator + f.link + path[len(next):]
			}
		case rest == "" && !f.isLink():
			return next, f
		case !f.isDir():
			return filepath.Clean(path), file{}
		default:
			known = len(next)
		}
	}
	path = filepath.Clean(path + hostpath.Separator)
	return path, lstat(path)
}

func within(path, folder string) bool { return relpath.Holds(folder, path) }

func below(path, folder string) bool { return path != folder && within(path, folder) }

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

// rebase moves a path that is within from to the same place within to.
func rebase(path, from, to string) string {
	return filepath.Join(to, path[len(from):])
}
