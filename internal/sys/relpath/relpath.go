// Package relpath compares clean, slash-separated paths by their elements.
package relpath

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Join appends a name to a folder; "." is the top.
func Join(folder, name string) string {
	if folder == "." {
		return name
	}
	return folder + "/" + name
}

// Within returns path relative to folder, if it is or lies below it.
func Within(folder, path string) (string, bool) {
	switch {
	case path == folder:
		return ".", true
	case folder == ".":
		return path, true
	case folder == "/":
		return strings.CutPrefix(path, "/")
	case len(path) > len(folder) && path[len(folder)] == '/' && strings.HasPrefix(path, folder):
		return path[len(folder)+1:], true
	}
	return "", false
}

// Holds reports whether path is or lies below folder.
func Holds(folder, path string) bool {
	_, ok := Within(folder, path)
	return ok
}

// Above yields the folders above a relative path, nearest first, without ".".
func Above(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndexByte(path, '/'); end > 0 && yield(path[:end]); {
			end = strings.LastIndexByte(path[:end], '/')
		}
	}
}

// Compare orders paths so that a folder is followed at once by what it holds.
func Compare[Path string | []byte](a, b Path) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Set is a set of relative paths.
type Set map[string]bool

// Covers reports whether path, or a folder above it, is in the set.
func (s Set) Covers(path string) bool {
	if len(s) == 0 || s[path] || s["."] {
		return len(s) > 0
	}
	for folder := range Above(path) {
		if s[folder] {
			return true
		}
	}
	return false
}

// AddAbove adds the folders above path.
func (s Set) AddAbove(path string) {
	for folder := range Above(path) {
		s[folder] = true
	}
}

// SetOf returns the set of some paths.
func SetOf(paths []string) Set {
	set := Set{}
	for _, name := range paths {
		set[name] = true
	}
	return set
}

// Outermost sorts paths, and drops those that lie in others.
func Outermost(paths []string) []string {
	if slices.Contains(paths, ".") {
		return []string{"."}
	}
	var tops []string
	for _, name := range slices.SortedFunc(slices.Values(paths), Compare) {
		if len(tops) == 0 || !Holds(tops[len(tops)-1], name) {
			tops = append(tops, name)
		}
	}
	return tops
}
