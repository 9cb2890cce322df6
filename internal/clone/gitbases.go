package clone

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The history has a file's base only if the host still had that when a command wrote the file. A
// frozen file may be written long after, so its base is kept here while the git folder is staged.

// pinnedBases stands in place of a git folder for the bases of pinned files.
const pinnedBases = ""

// basesOf is the folder, in the area's own, that has the bases of a git folder's files at their paths.
func basesOf(gitFolder string) string {
	return fmt.Sprintf("bases/%.8x", sha256.Sum256([]byte(gitFolder)))
}

func (a *area) openBases() *nofollow.Dir {
	if a.gits.files == nil {
		a.gits.files, _ = nofollow.Open(a.dir)
	}
	return a.gits.files
}

// keptBase returns the copy of a base, which is known by its time.
func (a *area) keptBase(gitFolder, name string, base stamp) (nofollow.Version, bool) {
	if a.openBases() == nil || !base.HasContent() {
		return nofollow.Version{}, false
	}
	kept := a.gits.files.Version(path.Join(basesOf(gitFolder), name))
	return kept, kept.Stamp.Type == base.Type && kept.Stamp.ModTime == base.ModTime
}

// keepBase may fail, which leaves the base unknown. A merge then keeps both sides.
func (a *area) keepBase(gitFolder, name string, base stamp, content nofollow.Version) {
	dir, name := a.openBases(), path.Join(basesOf(gitFolder), name)
	if dir == nil || !content.Stamp.HasContent() || os.MkdirAll(a.file(path.Dir(name)), 0o700) != nil {
		return
	}
	if gitfile.RemoveFiles(dir, name) == nil && content.CopyTo(dir, name, base.Permissions()|0o400) == nil {
		_ = dir.SetModTime(name, base.ModTime)
	}
}

func (a *area) dropBases(gitFolder string) {
	_ = nofollow.RemoveTree(a.file(basesOf(gitFolder))) // What stays is replaced, or goes the next time.
}

// keepBaseOf keeps the base of a file in a git folder while one side still has it.
func (a *area) keepBaseOf(it *item) {
	e := it.entry
	cloneChanged := e.CloneChanged(it.own)
	if !e.Base.HasContent() || cloneChanged == e.HostChanged(it.host) {
		return
	}
	if _, kept := a.keptBase(it.gitFolder, it.path, e.Base); kept {
		return
	}
	if cloneChanged {
		a.keepBase(it.gitFolder, it.path, e.Base, it.hostVersion())
	} else if own, err := it.unmarked(); err == nil {
		a.keepBase(it.gitFolder, it.path, e.Base, own)
		a.release(own)
	}
}

// release removes a version if that is a scratch file.
func (a *area) release(version nofollow.Version) {
	if version.Dir == a.scratch {
		_ = a.scratch.Unlink(version.Name)
	}
}
