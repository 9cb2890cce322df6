package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Writable is the real folders that commands write, at once or through an apply.
// The host runs no program from them unasked.
type Writable []string

// Writable returns the project and the rw paths.
func (p Policy) Writable(project string) Writable {
	folders := Writable{project}
	for _, grant := range p.RW {
		folders = append(folders, hostpath.Real(grant.Path))
	}
	return folders
}

// Reaches reports whether a command could have chosen what a path leads to, also by a link on the way.
func (w Writable) Reaches(path string) (reached bool) {
	if !filepath.IsAbs(path) {
		return true
	}
	_, err := hostpath.Follow(path, func(name string) (string, error) {
		reached = reached || slices.ContainsFunc(w, func(folder string) bool { return relpath.Holds(folder, name) })
		text, _ := os.Readlink(name)
		return text, nil
	})
	return reached || err != nil
}

// CleanPATH returns a PATH without the folders that a command reaches. It is never empty, which would mean the current folder.
func (w Writable) CleanPATH(path string) string {
	folders := slices.DeleteFunc(filepath.SplitList(path), w.Reaches)
	if len(folders) == 0 {
		folders = []string{"/usr/bin", "/bin"}
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}

// FindProgram returns the file that a name runs under a PATH, or "". A name with a slash stands for itself.
func FindProgram(name, path string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(path) {
		program := filepath.Join(folder, name)
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program
		}
	}
	return ""
}
