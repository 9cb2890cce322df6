package gitmerge

import (
	"iter"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// staged is what an index has for one path: nothing, one entry, or the sides of a conflict.
type staged []gitfile.Entry

func (s staged) same(other staged) bool {
	return slices.EqualFunc(s, other, func(a, b gitfile.Entry) bool { return a.SameContent(&b) })
}

func (s staged) skip() gitfile.Skip {
	if len(s) == 0 {
		return 0
	}
	return s[0].Skip()
}

func (s staged) isPlainFile() bool { return len(s) == 1 && s[0].IsFile() && s[0].Mode != ModeLink }

// byPath goes through sorted lists side by side.
func byPath(lists [3][]gitfile.Entry) iter.Seq2[string, [3]staged] {
	return func(yield func(string, [3]staged) bool) {
		for {
			path, more := "", false
			for _, list := range lists {
				if len(list) > 0 && (!more || list[0].Path < path) {
					path, more = list[0].Path, true
				}
			}
			var at [3]staged
			for i, list := range lists {
				n := 0
				for n < len(list) && list[n].Path == path {
					n++
				}
				at[i], lists[i] = list[:n], list[n:]
			}
			if !more || !yield(path, at) {
				return
			}
		}
	}
}

// threeWay returns the value of the side that changed it, and the host's if both did.
func threeWay[T comparable](b, c, h T) T {
	if h == b {
		return c
	}
	return h
}

// oneSided returns a path's version, unless the sides changed it in different ways.
func oneSided(s [3]staged) (staged, bool) {
	if s[clone].same(s[base]) || s[clone].same(s[host]) {
		return s[host], true
	}
	return s[clone], s[host].same(s[base])
}

// mergeEntries asks settle about each path that both sides changed, or that moves in either's
// HEAD. It returns the first that cannot be merged, if any.
func mergeEntries(lists [3][]gitfile.Entry, moves relpath.Set, settle func(path string, sides [3]staged) (staged, bool)) (merged []gitfile.Entry, clash string) {
	merged = make([]gitfile.Entry, 0, len(lists[host]))
	var brought []string
	for path, s := range byPath(lists) {
		result, ok := oneSided(s)
		if !ok || moves[path] {
			result, ok = settle(path, s)
		}
		if !ok {
			return nil, path
		}
		isHosts := result.same(s[host])
		if isHosts {
			result = s[host]
		} else if len(result) > 0 {
			brought = append(brought, path)
		}
		for _, e := range result {
			if !isHosts {
				e.Stat = gitfile.Stat{} // So git reads the file.
			}
			e.SetSkip(threeWay(s[base].skip(), s[clone].skip(), s[host].skip()))
			merged = append(merged, e)
		}
	}
	for _, path := range brought {
		if overlaps(merged, path) {
			return nil, path
		}
	}
	return merged, ""
}

// overlaps reports whether another entry lies above or below a path.
func overlaps(entries []gitfile.Entry, path string) bool {
	search := func(path string) (int, bool) {
		return slices.BinarySearchFunc(entries, path, func(e gitfile.Entry, path string) int { return strings.Compare(e.Path, path) })
	}
	for i := range len(path) {
		if path[i] == '/' {
			_, isFile := search(path[:i])
			_, isFolder := search(path[:i+1])
			if isFile || isFolder && i+1 < len(path) {
				return true
			}
		}
	}
	folder := strings.TrimSuffix(path, "/") + "/"
	at, found := search(folder)
	if found && folder == path {
		at++
	}
	return at < len(entries) && strings.HasPrefix(entries[at].Path, folder)
}

// settleEntry decides a path, given its version in each HEAD.
func settleEntry(s [3]staged, cloneHead, hostHead, mergedHead staged, mergeBlobs func(b, c, h gitfile.ObjectID) gitfile.ObjectID) (staged, bool) {
	hostStaged := !s[host].same(hostHead)
	if !hostStaged && s[clone].same(cloneHead) {
		return mergedHead, true
	}
	if result, ok := oneSided(s); ok {
		return result, true
	}
	if s[base].isPlainFile() && s[clone].isPlainFile() && s[host].isPlainFile() {
		b, c, e := s[base][0], s[clone][0], s[host][0]
		if b.ID == c.ID || b.ID == e.ID || c.ID == e.ID {
			e.ID = threeWay(b.ID, c.ID, e.ID)
		} else {
			e.ID = mergeBlobs(b.ID, c.ID, e.ID)
		}
		e.Mode = threeWay(b.Mode, c.Mode, e.Mode)
		if e.ID != "" {
			return staged{e}, true
		}
	}
	// What the clone staged is then only in its working file. The person's must not be lost so.
	return mergedHead, !hostStaged
}
