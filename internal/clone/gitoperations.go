package clone

import (
	"path"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// hostOperation names a rebase or the like that is under way in one of the host's checkouts,
// unless an apply of this session has put it there.
func (a *area) hostOperation(members []*item) (name string) {
	var applied map[string]stamp
	for _, it := range members {
		operation := it.operation()
		if operation == "" || !it.host.HasContent() {
			continue
		}
		gitDir, _ := relpath.Within(it.gitFolder, path.Clean(strings.TrimSuffix(it.path, a.git.InGitDir(it.path))))
		if a.isOutside(it.gitFolder, gitDir) {
			continue
		}
		if applied == nil {
			applied = a.appliedOperations()
		}
		if it.host.Same(applied[it.path]) {
			return ""
		}
		name = operation
	}
	return name
}

// operation names the one that a file in a git folder is part of, or is "".
func (it *item) operation() string {
	top, _, _ := strings.Cut(it.area.git.InGitDir(it.path), "/")
	return operationFiles[top]
}

var operationFiles = map[string]string{
	"rebase-merge": "rebase", "rebase-apply": "rebase", "MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick",
	"REVERT_HEAD": "revert", "sequencer": "cherry-pick", "BISECT_LOG": "bisect",
}

// appliedOperations returns the files of operations that applies have brought to the host.
func (a *area) appliedOperations() map[string]stamp {
	applied := map[string]stamp{}
	_ = statefile.Read(a.file("operations"), &applied) // Without it, the operation is the user's.
	return applied
}

// rememberOperations follows the apply of some members of a git folder.
func (a *area) rememberOperations(members []*item) {
	members = filter(members, func(it *item) bool { return it.own.HasContent() && it.operation() != "" })
	if len(members) == 0 {
		return
	}
	applied := a.appliedOperations()
	for _, it := range members {
		applied[it.path] = it.entry.Base
	}
	_ = statefile.Write(a.file("operations"), applied)
}
