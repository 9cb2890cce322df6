package gitfile

import "strings"

// InGitDir takes a path below a git folder, and returns its name within the innermost
// one: those of submodules and linked worktrees lie below "modules" and "worktrees".
// They may have any name, with slashes too, so isGitDir is asked about each folder on
// the way. The result is "" for a path below those two that lies in no git folder there.
func InGitDir(path string, isGitDir func(folder string) bool) string {
	inside := path
	for strings.HasPrefix(inside, "modules/") || strings.HasPrefix(inside, "worktrees/") {
		_, inside, _ = strings.Cut(inside, "/")
		for more := true; more; more = inside != "" && !isGitDir(path[:len(path)-len(inside)-1]) {
			_, inside, _ = strings.Cut(inside, "/")
		}
	}
	return inside
}
