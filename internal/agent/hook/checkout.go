package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Pin is what a conversation works on: its first project, and that repository's other checkouts.
type Pin struct {
	Project string
	// Repository is the git folder that the checkouts share. It outlasts a subagent's worktree.
	Repository string
}

// PinOf returns the pin of a conversation that begins in a project.
func PinOf(project string) Pin {
	layout, _ := gitfile.Locate(project) // The daemon reports a broken .git.
	return Pin{project, cmp.Or(layout.CommonDir, filepath.Join(project, ".git"))}
}

// Checkout returns the project of a command that the agent starts in cwd: the nearest
// checkout of the pinned repository, or else the pinned project.
func (p Pin) Checkout(cwd string) string {
	folder, _ := filepath.EvalSymlinks(cwd)
	for ; filepath.IsAbs(folder) && !hostpath.IsRoot(folder) && folder != p.Project; folder = filepath.Dir(folder) {
		layout, err := gitfile.Locate(folder)
		// A command can make .claude or .vscode a worktree, at whose top nothing would be held.
		disguised := layout.GitDir != layout.CommonDir && strings.HasPrefix(filepath.Base(folder), ".")
		if err == nil && layout.CommonDir == p.Repository && !disguised {
			return folder
		}
	}
	return p.Project
}

// Shell is the shell of one run of Claude Code, whose folder carries over from command to
// command. The agent may move it to another checkout. A `cd` changes no project.
type Shell struct {
	Route
	Pin
	Conversation string
}

// enteredFrom is the file that names the project from which a `cd` led into a checkout.
func (s Shell) enteredFrom(checkout string) string {
	return s.State.Join("hooks", "pins", digest("cd", s.Conversation, checkout))
}

// ProjectAt returns the project of a command that starts in cwd.
func (s Shell) ProjectAt(cwd string) string {
	checkout := s.Checkout(cwd)
	outer, _ := os.ReadFile(s.enteredFrom(checkout))
	return cmp.Or(string(outer), checkout)
}

// Follow lets a command of a project end in cwd, unless the next would then get another project.
func (s Shell) Follow(project, cwd string) error {
	checkout := s.Checkout(cwd)
	switch {
	case checkout == project || !isFolder(cwd):
		return nil
	case relpath.Holds(project, checkout) && relpath.Holds(project, cwd):
		return writeFile(s.enteredFrom(checkout), []byte(project), 0o600)
	}
	return problem.New("a `cd` cannot leave the checkout %s", termsafe.Name(project))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return filepath.IsAbs(path) && err == nil && info.IsDir()
}
