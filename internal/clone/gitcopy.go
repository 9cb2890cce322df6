package clone

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// copyGitFolder makes an overlay hold the whole of a git folder, and reports whether that took any work.
func (s *scanner) copyGitFolder(gitFolder string, staged bool) (worked bool, err error) {
	root := s.ledger.Root.Find(gitFolder)
	if root.Covers {
		root.Sealed = true
		return false, nil
	}
	err = s.host.Walk(gitFolder, func(name string, host stamp) error {
		switch {
		case s.git.IsObject(name) || s.hidden.MayHave(name):
			return fs.SkipDir
		case !host.HasContent() || gitdir.IsLock(name) || s.ledger.Root.Find(name) != nil:
			return nil
		}
		worked, s.dirty = true, true
		if root.Sealed && staged && !s.listsTable(name) {
			return s.hideAddition(name)
		}
		return s.copyUp(name, host, staged)
	})
	s.dirty = s.dirty || !root.Sealed
	root.Sealed = root.Sealed || err == nil
	return worked, err
}

// listsTable reports a table that the view's reftable names. It was frozen while the host
// replaced its tables, and is no use without this one, whose content never changes.
func (a *area) listsTable(name string) bool {
	folder, table := path.Split(name)
	return path.Base(folder) == "reftable" && slices.Contains(strings.Fields(string(a.view.ReadSmall(folder+"tables.list"))), table)
}

// hideAddition keeps a file that the host added out of a frozen git folder.
func (s *scanner) hideAddition(name string) error {
	if own, err := s.own.Stat(name); err != nil || own.Exists() {
		return err
	}
	if err := s.view.Unlink(name); err != nil {
		return layer.IgnoreOutOfReach(err)
	}
	s.ledger.Root.Ensure(name).MarkSynced(stamp{}, stamp{})
	return nil
}

func (s *scanner) copyUp(name string, host stamp, staged bool) error {
	if err := s.layer.CopyUp(name); err != nil {
		return layer.IgnoreOutOfReach(err)
	}
	own, err := s.own.Stat(name)
	if err == nil && own.Like(host) {
		e := s.ledger.Root.Ensure(name)
		e.MarkSynced(own, host)
		e.Doubt = staged && s.mayHaveMissed(&item{path: name, host: host})
	}
	return err
}

// An overlay goes on showing the version of a file that it first looked up, until it is remounted. Where the
// host commits between a command's first write and the copying, that is how the index and the branch stay a pair.

// lookUpCheckout makes an overlay look up the project's index and its branch at one moment.
func (a *area) lookUpCheckout() {
	gitDir, inside := relpath.Within(a.path, a.config.Git.GitDir)
	common, _ := relpath.Within(a.path, a.config.Git.CommonDir)
	if !inside || a.config.Git.GitDir == "" || !a.layer.ShowsHost() {
		return
	}
	if ref, ok := strings.CutPrefix(string(a.view.ReadSmall(path.Join(gitDir, "HEAD"))), "ref: "); ok {
		a.view.Version(path.Join(common, strings.TrimSpace(ref)))
	}
	a.view.Version(path.Join(gitDir, "index"))
}

// keepWhatGitRead comes before a remount. If a command's git is writing the index or has written it, this copies
// the files that the host has just replaced as the view still shows them. A reftable's old list may name tables that are gone.
func (a *area) keepWhatGitRead(gitFolder string) {
	gitDir, inside := relpath.Within(a.path, a.config.Git.GitDir)
	index := path.Join(gitDir, "index")
	if !inside || !a.layer.ShowsHost() || !a.own.Version(index).Stamp.Exists() && !a.own.Version(index+".lock").Stamp.Exists() {
		return
	}
	for name := range a.unhandled.Paths {
		if !relpath.Holds(gitFolder, name) || a.lockFor(name) != name+".lock" || strings.Contains(name, "reftable/") || a.own.Version(name).Stamp.Exists() {
			continue
		}
		shown := a.view.Version(name).Stamp
		if shown.Type != nofollow.File || shown.Like(a.host.Version(name).Stamp) || a.layer.CopyUp(name) != nil {
			continue
		}
		if own := a.own.Version(name).Stamp; own.Like(shown) {
			a.markTakenOver(&write{path: name, to: shown, result: own})
		}
	}
}

// gitFolderToCopy returns the project's git folder if a command has just begun to write it.
func (a *area) gitFolderToCopy() (gitFolder string, found bool) {
	gitFolder = gitdir.Name
	if a.git.IsGitDir {
		gitFolder = "."
	}
	if e := a.ledger.Root.Find(gitFolder); e != nil && e.Sealed {
		return "", false
	}
	own, _ := a.own.Stat(gitFolder)
	// The top of a layer is there from the start.
	return gitFolder, own.IsFolder() && (!a.git.IsGitDir || len(a.own.Entries(".", 1)) > 0)
}
