package plan

import (
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
)

// condition returns an includeIf's condition for the copy, or "" if it always holds. Git judges
// it there, since a command can switch branches, add a remote or make another repository.
func (r *gitReader) condition(condition, configPath string) string {
	kind, pattern, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return urlUser().ReplaceAllString(condition, "://*@")
	}
	home, _ := r.host.resolve(r.in.Home)
	pattern = gitfile.GitDirPattern(pattern, home, configPath)
	// With sandbox-exec the clone has another path than the one that the user meant.
	if r.in.Capabilities.OwnPaths && gitfile.MatchGitDir(kind, pattern, r.in.gitLayout(r.host).GitDir) {
		return ""
	}
	return kind + ":" + pattern
}

var urlUser = lazy.Regexp(`://[^/]*:[^/]*@|://[^/]{16,}@`)

// gitLayout is the project's git folder, or where `git init` will put it.
func (in Input) gitLayout(h *host) gitfile.Layout {
	dotGit := in.Project + "/.git"
	if f := h.lstat(dotGit); f.exists && !f.isDir() {
		if layout, err := gitfile.Locate(in.Project); err == nil {
			return layout
		}
	}
	return gitfile.Layout{GitDir: dotGit, CommonDir: dotGit}
}
