package held

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/relpath"
)

// Indirect is the ordinary-looking paths of a project that the host runs because
// something held names them. It maps each, relative to the project, to the reason.
type Indirect map[string]string

// FindIndirect follows the links among the held files at the top of the project
// and among git's hooks, and git's hooksPath and includes. Both are real paths;
// gitDir may be "".
func FindIndirect(project, gitDir string) Indirect {
	found := Indirect{}
	add := func(path, reason string) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		inside, ok := relpath.Within(project, relpath.OnDisk(filepath.Clean(path)))
		if ok && inside != "." && Reason(Change{Path: inside}) == "" && !slices.Contains(strings.Split(inside, "/"), ".git") {
			found[inside] = reason
		}
	}
	for _, path := range find(project, topPatterns()) {
		add(path, "the target of a link that the host runs or loads")
	}
	if gitDir == "" {
		return found
	}
	hookFolders := []string{filepath.Join(gitDir, "hooks")}
	for _, s := range gitfile.ReadConfig(filepath.Join(gitDir, "config")) {
		switch {
		case s.Name() == "core.hookspath":
			hookFolders = append(hookFolders, from(project, s.Value))
		case isInclude(s):
			add(from(gitDir, s.Value), "included in git's settings")
		}
	}
	for _, folder := range hookFolders {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
		for _, name := range hookNames {
			add(filepath.Join(folder, name), "a git hook")
		}
	}
	return found
}

var hookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman post-index-change`)

func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// Reason says why the change is held, or returns "".
func (indirect Indirect) Reason(c Change) string {
	if c.Deleted || c.Folder {
		return ""
	}
	for path, reason := range indirect {
		if relpath.MayHold(path, c.Path) || c.Link && relpath.MayHold(c.Path, path) {
			return reason
		}
	}
	return ""
}
