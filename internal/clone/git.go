package clone

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/nofollow"
	"github.com/parcai/parcai/internal/relpath"
)

// A git folder is one database. Mixing the clone's index with the host's newer
// branch would make the next commit revert the host's, so from its first write
// the clone holds all of it and stops following, until it is settled as a whole.

const (
	gitName      = ".git"
	maxIndexSize = 1 << 30
	maxSmallFile = 16 << 20
)

func isIndex(it *item) bool {
	return it.gitFolder != "" && path.Base(it.path) == "index" && it.host.Type == nofollow.File
}

func isLock(name string) bool { return strings.HasSuffix(name, ".lock") }

// inObjectStore reports whether a path, relative to its git folder, is or lies in a
// store of files that are named by their content, and so never conflict.
func inObjectStore(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		switch element {
		case "objects", "lfs":
			return true
		case "refs", "logs", "hooks":
			return false
		}
	}
	return false
}

// isObject is inObjectStore for a path relative to the area.
func (a *area) isObject(name string) bool {
	if a.isGit {
		return inObjectStore(name)
	}
	_, inside, found := strings.Cut("/"+name, "/"+gitName+"/")
	return found && inObjectStore(inside)
}

func indexDigest(version nofollow.Version) string {
	data, err := version.Bytes(maxIndexSize)
	if err != nil {
		return ""
	}
	digest, _ := gitfile.IndexDigest(data)
	return digest
}

func (s *scanner) hostIndexDigest(it *item) string {
	if it.entry.Index != "" && it.host.Same(it.entry.Base) {
		return it.entry.Index
	}
	return indexDigest(it.hostVersion())
}

// forgiveIndexRefresh keeps either side's `git status` from counting as a change.
func (s *scanner) forgiveIndexRefresh(it *item) {
	e := it.entry
	if !isIndex(it) || e.Doubt {
		return
	}
	if same := it.host.Same(e.Base); same && e.Index == "" {
		e.Index, s.dirty = indexDigest(it.hostVersion()), true
	} else if !same && e.Index != "" && indexDigest(it.hostVersion()) == e.Index {
		e.Base, s.dirty = it.host, true
	}
	// The host's index has moved on, so only the digest can tell that the clone's has not.
	if e.Index != "" && e.hostChanged(it.host) && e.cloneChanged(it.own) && it.own.Type == nofollow.File {
		if s.outwait(it.own.ChangeTime); indexDigest(it.ownVersion()) == e.Index {
			e.Synced, e.Own, s.dirty = true, it.own, true
		}
	}
}

// readSmall returns a file's content, or nil.
func readSmall(dir *nofollow.Dir, name string) []byte {
	version, _ := dir.Stat(name)
	if version.Type != nofollow.File {
		return nil
	}
	data, err := nofollow.Version{Dir: dir, Name: name, Stamp: version, Growing: true}.Bytes(maxSmallFile)
	if err != nil {
		return nil
	}
	return data
}

// checkoutDir is where a git folder keeps this checkout's HEAD and index.
func (a *area) checkoutDir(gitFolder string) string {
	if inside, ok := relpath.Within(path.Join(a.path, gitFolder), a.gitDir); ok {
		return path.Join(gitFolder, inside)
	}
	return gitFolder
}

// footing is the files that the clone's work in a git folder stands on. If the
// host changes others, such as another branch, nothing is at odds.
func (a *area) footing(gitFolder string) relpath.Set {
	checkout := a.checkoutDir(gitFolder)
	head := path.Join(checkout, "HEAD")
	set := relpath.Set{
		head: true, path.Join(checkout, "index"): true, path.Join(checkout, "reftable"): true,
		path.Join(gitFolder, "packed-refs"): true, path.Join(gitFolder, "reftable"): true,
	}
	if ref := gitfile.HeadRef(readSmall(a.view, head)); ref != "" {
		set[path.Join(gitFolder, ref)] = true
	}
	return set
}

// byGitFolder yields the runs of items that share a git folder.
func byGitFolder(items []*item) [][]*item {
	var runs [][]*item
	for start := 0; start < len(items); {
		end := start + 1
		for end < len(items) && items[end].area == items[start].area && items[end].gitFolder == items[start].gitFolder {
			end++
		}
		if items[start].gitFolder != "" {
			runs = append(runs, items[start:end])
		}
		start = end
	}
	return runs
}

// judgeGitFolder turns the states of single files into those of a whole, and
// reports whether it has staged changes. Held files stand alone, since they may
// wait for a long time.
func (a *area) judgeGitFolder(members []*item) bool {
	for _, it := range members {
		it.state = stateInGitFolder(it)
	}
	inWhole := func(it *item) bool { return it.staged() && it.heldReason() == "" }
	if !slices.ContainsFunc(members, func(it *item) bool { return inWhole(it) && !it.own.IsFolder() }) {
		return false
	}
	footing, contested := a.footing(members[0].gitFolder), false
	for _, it := range members {
		if it.gitStaged = true; it.state == behind && !a.isObject(it.path) {
			it.state = frozen
			if footing.Covers(it.path) {
				it.state = conflict
			}
		}
		contested = contested || it.state == conflict && inWhole(it)
	}
	for _, it := range members {
		if contested && inWhole(it) {
			it.state = conflict
		}
	}
	return true
}

// stateInGitFolder makes the exceptions for locks and objects.
func stateInGitFolder(it *item) state {
	switch {
	case isLock(it.path) && it.own.Exists():
		return touched
	case isLock(it.path) && it.state == behind:
		return frozen
	case it.state == conflict && it.own.HasContent() && it.host.HasContent() && it.area.isObject(it.path):
		return behind
	}
	return it.state
}

// seal makes an overlay hold the whole of a git folder, and reports whether that took any work.
func (s *scanner) seal(gitFolder string, staged bool) (worked bool, err error) {
	root := s.ledger.Root.find(gitFolder)
	if s.kind == Copy || root.Covers {
		root.Sealed = true
		return false, nil
	}
	err = s.host.Walk(gitFolder, func(name string, host stamp) error {
		switch {
		case s.isObject(name) || s.hidden[name]:
			return fs.SkipDir
		case !host.HasContent() || isLock(name) || s.ledger.Root.find(name) != nil:
			return nil
		}
		worked, s.dirty = true, true
		if root.Sealed && staged {
			return s.hideAddition(name)
		}
		return s.copyUp(name, host, staged)
	})
	s.dirty = s.dirty || !root.Sealed
	root.Sealed = root.Sealed || err == nil
	return worked, err
}

// hideAddition keeps a file that the host added out of a frozen git folder.
func (s *scanner) hideAddition(name string) error {
	if own, err := s.own.Stat(name); err != nil || own.Exists() {
		return err
	}
	if err := s.view.Unlink(name); err != nil {
		return ignoreOutOfReach(err)
	}
	s.ledger.Root.ensure(name).markSynced(stamp{}, stamp{})
	return nil
}

func (s *scanner) copyUp(name string, host stamp, staged bool) error {
	// Changing nothing is enough to make the overlay copy it.
	if err := s.view.Chown(name, -1, -1); err != nil {
		return ignoreOutOfReach(err)
	}
	own, err := s.own.Stat(name)
	if err == nil && own.Like(host) {
		e := s.ledger.Root.ensure(name)
		e.markSynced(own, host)
		e.Doubt = staged && s.mayHaveMissed(&item{path: name, host: host})
	}
	return err
}

// ignoreOutOfReach passes over a file that went away, or that commands cannot use either.
func ignoreOutOfReach(err error) error {
	if nofollow.IsGone(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errForeignOwner) {
		return nil
	}
	return err
}

// unsealed returns the project's git folder if a command has just begun to write it.
func (a *area) unsealed() (gitFolder string, found bool) {
	if a.kind == Copy {
		return "", false
	}
	if a.isGit {
		if a.ledger.Root.Sealed {
			return "", false
		}
		names, _ := a.own.Names()
		return ".", len(names) > 0
	}
	if e := a.ledger.Root.Kids[gitName]; e != nil && e.Sealed {
		return "", false
	}
	own, _ := a.own.Stat(gitName)
	return gitName, own.IsFolder()
}
