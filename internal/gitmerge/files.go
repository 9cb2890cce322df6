package gitmerge

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const sharedIndex = "sharedindex."

// hasOwnRules reports a path in a git folder that is not merged as a whole file.
func hasOwnRules(name string) bool {
	// On a filesystem that ignores case, another spelling would reach the same file.
	top, _, _ := strings.Cut(relpath.Fold(name), "/")
	return strings.HasPrefix(top, relpath.Fold(sharedIndex)) || slices.ContainsFunc(ownRules, func(own string) bool { return top == relpath.Fold(own) })
}

var ownRules = []string{"HEAD", "refs", "logs", "packed-refs", "reftable", "index", "config", "config.worktree", "shallow", "objects", "modules", "worktrees"}

// goesWithHead reports a path in a repository's folder that belongs to its checkout.
func goesWithHead(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return gitfile.IsRootName(top) || name == "info/sparse-checkout" || slices.Contains([]string{"rebase-merge", "rebase-apply", "sequencer"}, top)
}

// mergeFiles merges all that has no rules of its own.
func (k *checkout) mergeFiles() error {
	names := slices.DeleteFunc(slices.Clone(k.files), func(name string) bool { return hasOwnRules(name) || !k.together() && goesWithHead(name) })
	// Backwards, a folder is emptied before it is removed.
	for _, name := range slices.Backward(names) {
		if err := k.repo.sides.mergeFile(k.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// mergeFile takes the clone's version of a path, if only the clone changed it.
func (s *sides) mergeFile(name string) error {
	if same, err := s.same(base, clone, name); same || err != nil {
		return err
	}
	if same, err := s.same(base, host, name); !same || err != nil {
		return err
	}
	return s.take(name)
}

// take gives the host's copy the clone's version of a path, unless something of the host's is in the way.
func (s *sides) take(name string) error {
	dir, version := s[host].dir, s[clone].version(name)
	for folder := range relpath.Above(name) {
		if s[host].files[folder].HasContent() {
			return nil
		}
	}
	if s[host].files[name].IsFolder() && (version.Stamp.IsFolder() || dir.Rmdir(name) != nil) {
		return nil
	}
	err := gitfile.RemoveFiles(dir, name)
	switch {
	case err != nil:
	case version.Stamp.IsFolder():
		_, err = gitfile.MakeFolder(dir, name)
	case version.Stamp.HasContent():
		_, err = gitfile.MakeFolder(dir, path.Dir(name))
		err = cmp.Or(err, version.CopyTo(dir, name, version.Stamp.Permissions()))
	}
	return err
}

// takeAll makes the host's copy of a checkout's folder as the clone's is, or removes it.
// The folders of submodules in it are left.
func (k *checkout) takeAll() error {
	for _, name := range slices.Backward(append([]string{"."}, k.files...)) {
		if err := k.repo.sides.take(k.path(name)); err != nil {
			return err
		}
	}
	return nil
}
