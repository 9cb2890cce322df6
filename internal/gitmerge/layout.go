package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The three sides, as places in an array.
const (
	base = iota
	clone
	host
)

var sideNames = [3]string{"the base", "the clone", "the host"}

const (
	maxFiles   = 1 << 20
	maxGitDirs = 4096
)

// side is one copy of the git folder.
type side struct {
	dir   *nofollow.Dir
	files map[string]nofollow.Stamp
}

type sides [3]side

func (s *side) open(folder string) (err error) {
	if s.dir, err = nofollow.Open(folder); err != nil {
		return err
	}
	s.files = map[string]nofollow.Stamp{}
	return s.dir.Walk(".", func(name string, stamp nofollow.Stamp) error {
		if len(s.files) >= maxFiles {
			return errors.New("it has too many files")
		}
		if Omits(name) {
			return fs.SkipDir
		}
		s.files[name] = stamp
		return nil
	})
}

func (s side) version(name string) nofollow.Version {
	return nofollow.Version{Dir: s.dir, Name: name, Stamp: s.files[name]}
}

func (s side) isGitDir(folder string) bool { return s.files[path.Join(folder, "HEAD")].HasContent() }

func (s *sides) isGitDir(folder string) bool {
	return slices.ContainsFunc(s[:], func(one side) bool { return one.isGitDir(folder) })
}

// same reports whether two sides have the same at a path.
func (s *sides) same(a, b int, name string) (bool, error) {
	x, y := s[a].version(name), s[b].version(name)
	if !x.Stamp.HasContent() || !y.Stamp.HasContent() {
		return x.Stamp.Type == y.Stamp.Type, nil
	}
	if (x.Stamp.Mode^y.Stamp.Mode)&0o100 != 0 {
		return false, nil
	}
	return x.Equal(y)
}

// byGitDir lists in order what any side has in each git folder, as it is named within that.
func (s *sides) byGitDir() (map[string][]string, error) {
	all := map[string]nofollow.Stamp{}
	for _, one := range s {
		maps.Copy(all, one.files)
	}
	found := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		inside := gitfile.InGitDir(name, s.isGitDir)
		// Or the host's refs there would pass for plain files of the outer folder.
		if own := gitfile.InGitDir(name, s[host].isGitDir); own == "HEAD" && inside != own && s[host].files[name].Exists() {
			return nil, fmt.Errorf("the clone has a git folder around the host's %q", path.Dir(name))
		}
		if inside != "" && inside != "." && !Omits(inside) {
			gitDir := path.Clean(name[:len(name)-len(inside)])
			found[gitDir] = append(found[gitDir], inside)
		}
	}
	if len(found) > maxGitDirs {
		return nil, errors.New("there are too many submodules and worktrees")
	}
	return found, nil
}

// commonDir returns the folder of a checkout's repository. It goes by place, and not by what a file claims.
func (s *sides) commonDir(gitDir string) string {
	if above := path.Dir(gitDir); path.Base(above) == "worktrees" && s.isGitDir(path.Dir(above)) {
		return path.Dir(above)
	}
	return gitDir
}

// outerFirst puts a git folder before those that lie in it.
func outerFirst(a, b string) int {
	if a == "." || b == "." {
		return cmp.Compare(len(a), len(b))
	}
	return cmp.Compare(a, b)
}
