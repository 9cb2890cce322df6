package held

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var topPatterns = sync.OnceValue(func() (patterns [][]glob) {
	for _, rules := range rulesByInitial() {
		for _, r := range rules {
			patterns = append(patterns, r.pattern)
		}
	}
	for _, name := range []string{"hooks", "config", "config.worktree"} {
		patterns = append(patterns, []glob{newGlob(".git"), newGlob(name)})
	}
	return patterns
})

// Existing returns the held files and folders at the top of the project, sorted.
// They are real paths inside it, so mounting them opens nothing else: a link
// stands for its target, and is left out if that lies elsewhere.
func Existing(project string) []string {
	project, err := filepath.EvalSymlinks(project)
	if err != nil {
		return nil
	}
	var paths []string
	for _, found := range find(project, topPatterns()) {
		if path, err := filepath.EvalSymlinks(found); err == nil && strings.HasPrefix(path, project+"/") {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// find lists folders, since trying each name would miss other letter cases.
func find(dir string, patterns [][]glob) (found []string) {
	entries, _ := os.ReadDir(dir) // a file holds nothing
	for _, entry := range entries {
		name := fold(entry.Name())
		var below [][]glob
		for _, pattern := range patterns {
			switch {
			case !pattern[0].matches(name):
			case len(pattern) == 1:
				found = append(found, filepath.Join(dir, entry.Name()))
			default:
				below = append(below, pattern[1:])
			}
		}
		if below != nil {
			found = append(found, find(filepath.Join(dir, entry.Name()), below)...)
		}
	}
	return found
}
