// Package projectdir says which folder is the project. The daemon and an agent's hook
// must agree on that, and the hook is part of parcaictl, so this imports nothing heavy.
//
// All paths are real, and homes are the folders that no project may be or hold.
package projectdir

import (
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// ConfigFile marks a project that is no repository.
const ConfigFile = ".parcai.json"

// Nearest returns the nearest folder at or above start with .git, else with ConfigFile,
// else start. It stops below an unfit folder, so a home that is a dotfiles repository
// does not claim everything in it.
func Nearest(start string, homes []string) string {
	for _, marker := range []string{".git", ConfigFile} {
		for folder := start; Unfit(folder, homes) == ""; folder = filepath.Dir(folder) {
			if hostpath.Exists(filepath.Join(folder, marker)) {
				return folder
			}
		}
	}
	return start
}

// Unfit says why an absolute path cannot be a project, or returns "".
func Unfit(folder string, homes []string) string {
	switch {
	case hostpath.IsRoot(folder):
		return "it is the whole filesystem"
	case slices.Contains(homes, folder):
		return "it is your home folder"
	case slices.ContainsFunc(homes, func(home string) bool { return relpath.Holds(folder, home) }):
		return "it holds your home folder"
	case slices.Contains(systemFolders, folder), slices.ContainsFunc(kernelFolders, func(top string) bool { return relpath.Holds(top, folder) }):
		return "it is a system folder"
	}
	return ""
}
