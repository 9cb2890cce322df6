package held

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
)

var (
	hookName = lazy.Regexp(`^((pre|post|p4|fsmonitor|sendemail)-.*|.*-msg|update|proc-receive|push-to-checkout|reference-transaction)$`)
	// A ref or a reflog. Read as a config, it is malformed or sets nothing.
	refContent   = lazy.Regexp(`^([0-9a-f]{40,64}( [0-9a-f]|\n$)|ref: refs/)`)
	todoExec     = lazy.Regexp(`(?m)^\s*(x|exec)\s`)
	ownStrategy  = lazy.Regexp(`^(ort|recursive|resolve|octopus|ours|subtree)\n?$`)
	managedByGit = lazy.Regexp(`^(/|(\.\./)*)(\.?[^./][^/]*/)*\.git/(modules|worktrees)(/\.?[^./][^/]*)+$`)
)

// gitReason judges a .git, or the path below it that parts spell.
func gitReason(c Change, parts []string) string {
	switch {
	case c.Deleted || c.Folder:
		return ""
	case len(parts) == 0 && c.Link:
		return "a link in place of a git folder"
	case fold(c.Path) == ".git":
		return "gives the project another git folder, whose remotes your git logins would then go to"
	case len(parts) == 0:
		return inspect(c, dotGitFileReason)
	case isHook(c, parts):
		return "a git hook"
	case c.Link:
		return "a link inside a git folder"
	}
	return gitFileReason(c, parts)
}

// gitFileReason judges a regular file in a git folder.
func gitFileReason(c Change, parts []string) string {
	// A submodule's name may hold slashes, so below these two any folder may be a git folder.
	nested := parts[0] == "modules" || parts[0] == "worktrees"
	is := func(tail ...string) bool {
		start := len(parts) - len(tail)
		return (start == 0 || nested && start > 0) && slices.Equal(parts[start:], tail)
	}
	switch {
	case is("config"), is("config.worktree"), is("sequencer", "opts"):
		return inspect(c, func(content []byte) string {
			if slices.Contains(parts, "refs") && refContent().Match(content) {
				return ""
			}
			return configReason(c, content)
		})
	case is("commondir"):
		return inspect(c, func(content []byte) string {
			usual := len(parts) >= 3 && parts[len(parts)-3] == "worktrees" && strings.TrimRight(string(content), "\r\n") == "../.."
			return unless(usual, "points git at another folder's hooks and settings")
		})
	case is("objects", "info", "alternates"):
		return "points git at another folder's objects"
	case is("info", "grafts"):
		return "changes which commits git sees and keeps"
	case is("rebase-merge", "git-rebase-todo"), is("sequencer", "todo"):
		return inspect(c, func(content []byte) string {
			return unless(!todoExec().Match(content), "a rebase that will run a command")
		})
	case is("rebase-merge", "strategy"):
		return inspect(c, func(content []byte) string {
			return unless(ownStrategy().Match(content), "a rebase that will run a merge program")
		})
	}
	return ""
}

func isHook(c Change, parts []string) bool {
	last := len(parts) - 1
	switch {
	case strings.HasSuffix(parts[last], ".sample"):
		return false
	case parts[0] != "modules" && parts[0] != "worktrees":
		return parts[0] == "hooks"
	case !slices.Contains(parts[:last], "hooks"):
		return false
	case c.InGitDir == nil, parts[last-1] == "hooks" && hookName().MatchString(parts[last]):
		return true // Whatever the folder is now, it may yet become a git folder.
	}
	// Here "hooks" may also be in the name of a submodule, a worktree or a branch.
	inside := fold(c.InGitDir())
	return inside == "" || strings.HasPrefix(inside, "hooks/")
}

// dotGitFileReason accepts only folders whose hooks and settings are held in turn.
func dotGitFileReason(content []byte) string {
	gitDir, ok := gitfile.GitDirOf(content)
	// An empty one only stops git's search for a repository; uv marks its cache so.
	return unless(len(content) == 0 || ok && managedByGit().MatchString(gitDir), "points git at another folder's hooks and settings")
}

// inspect judges the new content, and holds what it cannot read.
func inspect(c Change, judge func(content []byte) string) string {
	if c.New != nil {
		if content, err := c.New(); err == nil {
			return judge(content)
		}
	}
	return "one of git's control files, which could not be read"
}

func unless(harmless bool, reason string) string {
	if harmless {
		return ""
	}
	return reason
}
