package plan

import (
	"path"
	"path/filepath"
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
	pattern = r.gitDirPattern(pattern, configPath)
	// With sandbox-exec the clone has another path than the one that the user meant.
	if r.in.Capabilities.OwnPaths {
		glob, gitDir := pattern, r.in.gitLayout(r.host).GitDir
		if kind == "gitdir/i" {
			glob, gitDir = strings.ToLower(glob), strings.ToLower(gitDir)
		}
		if matchGlob(glob, gitDir) {
			return ""
		}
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

func (r *gitReader) gitDirPattern(pattern, configPath string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch {
	case strings.HasPrefix(pattern, "~/"):
		home, _ := r.host.resolve(r.in.Home)
		return globQuoter.Replace(home) + pattern[1:]
	case strings.HasPrefix(pattern, "./"):
		return globQuoter.Replace(filepath.Dir(configPath)) + pattern[1:]
	case !filepath.IsAbs(pattern):
		return "**/" + pattern
	}
	return pattern
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// matchGlob matches part by part, where ** stands for any number of parts.
func matchGlob(pattern, text string) bool {
	parts := strings.Split(text, "/")
	reached := make([]bool, len(parts)+1) // whether the pattern so far can take that many parts
	reached[0] = true
	for glob := range strings.SplitSeq(strings.ReplaceAll(pattern, "[!", "[^"), "/") {
		next := make([]bool, len(reached))
		for i := range next {
			if glob == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(glob, parts[i-1])
			}
		}
		reached = next
	}
	return reached[len(parts)]
}
