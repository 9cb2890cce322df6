// Package hostpath follows the links in the host's absolute paths.
package hostpath

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// MaxLinks is how many links the kernel follows in one path.
const MaxLinks = 40

// Separator parts the names of a path.
const Separator = string(filepath.Separator)

// SplitRoot cuts an absolute path into its root and the rest.
func SplitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + Separator, strings.TrimPrefix(path[len(volume):], Separator)
}

// IsRoot reports whether a clean path has no folder above it.
func IsRoot(path string) bool { return filepath.Dir(path) == path }

// Real returns the file that a path leads to, which need not exist yet.
// A relative path, and one whose links go round, is only cleaned.
func Real(path string) string {
	resolved, err := Follow(path, func(name string) (string, error) {
		text, _ := os.Readlink(name)
		return text, nil
	})
	if err != nil || !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return resolved
}

// Follow walks an absolute path as the kernel would. readLink returns "" for what is no link.
func Follow(path string, readLink func(string) (string, error)) (string, error) {
	at, path := SplitRoot(path)
	rest := strings.Split(path, Separator)
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		text, err := readLink(next)
		switch {
		case err != nil:
			return "", err
		case text == "":
			at = next
			continue
		case links == MaxLinks:
			return "", syscall.ELOOP
		case filepath.IsAbs(text):
			at, text = SplitRoot(text)
		}
		links++
		rest = append(strings.Split(text, Separator), rest...)
	}
	return at, nil
}

// Exists reports whether anything lies at a path, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
