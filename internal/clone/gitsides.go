package clone

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The folders of a comparison. Building turns hostSide into the merged folder, and seenSide stays as the host's was.
const (
	baseSide  = "base"
	cloneSide = "clone"
	hostSide  = "host"
	seenSide  = "seen"
)

// comparison is one git folder's three sides, and what package gitmerge makes of them. It must be closed.
type comparison struct {
	*gitmerge.Merge
	area, project *area
	folder        string
	members       []*item
	dir           *nofollow.Dir
	// made is the folders in dir.
	made relpath.Set
	// lost is the files, within the git folder, whose base is not known.
	lost relpath.Set
	// indexes has the clone's, by git folder, once they are read.
	indexes map[string]*gitfile.Index
	// unlock releases the locks that build took in the view.
	unlock func()
}

// question is what a comparison is for.
type question struct {
	// refsOnly spares the copies of the indexes. It cannot be built.
	refsOnly bool
	asBranch *gitmerge.Branch
}

// gitAtWork says that a git folder cannot be read or written just now.
type gitAtWork struct {
	detail string
	// brief says that it may be over in a moment.
	brief bool
}

func (g gitAtWork) Error() string { return g.detail }

var errHostMoved = gitAtWork{"git is at work on the host", true}

// compareGit takes all the members of a git folder.
func (c *Clone) compareGit(members []*item, asked question) (_ *comparison, err error) {
	a, folder := members[0].area, members[0].gitFolder
	k := &comparison{area: a, project: c.areas[0], folder: folder, members: members, made: relpath.Set{}, lost: relpath.Set{}, indexes: map[string]*gitfile.Index{}, unlock: func() {}}
	name := "git-" + rand.Text()
	if err := a.scratch.Mkdir(name, 0o700); err != nil {
		return nil, err
	}
	if k.dir, err = a.scratch.Sub(name); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			k.close()
		}
	}()
	top := path.Join(a.file("scratch"), name)
	input := gitmerge.Input{
		Base: path.Join(top, baseSide), Clone: path.Join(top, cloneSide), Host: path.Join(top, hostSide), Scratch: path.Join(top, "work"),
		Stores: []string{path.Join(a.path, folder), path.Join(a.layer.Path(), folder)}, Session: c.config.Session,
		Outside: k.isOutside, Resume: a.hostOperation(members) == "", AsBranch: asked.asBranch, Lost: k.lost, Sign: c.config.SignCommit,
	}
	input.Git = func(command gitmerge.Command) (gitmerge.Output, error) {
		return c.config.RunGit(input.Scratch, command)
	}
	if err = c.copySides(k, asked); nofollow.IsGone(err) || errors.Is(err, nofollow.ErrChanged) {
		err = errHostMoved
	}
	if err == nil {
		k.Merge, err = gitmerge.Compare(input)
	}
	return k, err
}

func (k *comparison) close() {
	k.unlock()
	if k.Merge != nil {
		k.Close()
	}
	k.dir.Close()
	_ = nofollow.RemoveTree(k.dir.Path()) // Or it goes when the area is next opened.
}

// at is where a side has a path of the area.
func (k *comparison) at(side, name string) string {
	inside, _ := relpath.Within(k.folder, name)
	return path.Join(side, inside)
}

func (c *Clone) copySides(k *comparison, asked question) error {
	if err := k.mkdir(0o700, baseSide, cloneSide, hostSide, seenSide, "work"); err != nil {
		return err
	}
	defer c.history.Release()
	known := relpath.Set{}
	for _, it := range k.members {
		known[it.path] = it.own.Exists() || it.host.Exists()
		if it.isMerged() && (!asked.refsOnly || !it.isOwnIndex() && !isIndex(it)) {
			if err := c.copyMember(k, it); err != nil {
				return err
			}
		}
	}
	if err := k.copyVanished(known); err != nil {
		return err
	}
	if asked.refsOnly {
		return nil
	}
	return k.checkHost()
}

// isMerged reports a member of a git folder that is merged, and not just added or left alone.
func (it *item) isMerged() bool {
	isPlain := func(s stamp) bool { return !s.Exists() || s.IsFolder() || s.HasContent() }
	return !it.denied && isPlain(it.own) && isPlain(it.host) && !gitmerge.Omits(it.area.git.InGitDir(it.path))
}

// standsAlone reports a held file that both sides have changed, which is a conflict of its own.
func (it *item) standsAlone() bool {
	return it.staged() && it.entry.HostChanged(it.host) && !it.own.IsFolder() && path.Base(it.path) != "config" && it.heldReason() != ""
}

func (c *Clone) copyMember(k *comparison, it *item) error {
	e := it.entry
	written := it.staged() && e.CloneChanged(it.own)
	ofHost := []string{seenSide, hostSide}
	switch {
	case !it.own.Exists() && !it.host.Exists():
		return nil
	case it.standsAlone() || !written && (e.CloneChanged(it.own) || !e.HostChanged(it.host)):
		return k.copy(it.path, it.hostVersion(), append(ofHost, baseSide, cloneSide)...)
	case !e.HostChanged(it.host):
		ofHost = append(ofHost, baseSide)
	}
	own, err := it.unmarked()
	if err != nil {
		return err
	}
	defer it.area.release(own)
	ofClone := []string{cloneSide}
	if e.HostChanged(it.host) {
		base, known := c.baseOf(it)
		// Nothing can be said of what changed in these two, and the host's version is the safer.
		isVital := it.isOwnIndex() || it.area.git.InGitDir(it.path) == "HEAD"
		if !written || !known && (isVital || it.own.Like(e.Base)) {
			ofClone = append(ofClone, baseSide)
		} else if !known {
			k.lost[k.at("", it.path)] = true
		} else if err := k.copy(it.path, base, baseSide); err != nil {
			return err
		}
	}
	return cmp.Or(k.copy(it.path, it.hostVersion(), ofHost...), k.copy(it.path, own, ofClone...))
}

// baseOf returns what is known of a version that neither side has any more.
func (c *Clone) baseOf(it *item) (base nofollow.Version, known bool) {
	a, e := it.area, it.entry
	if e.Doubt || !e.Base.HasContent() {
		if e.Base.IsFolder() {
			base.Stamp = e.Base
		}
		return base, !e.Doubt
	}
	if kept, found := a.keptBase(it.gitFolder, it.path, e.Base); found {
		return kept, true
	}
	if last := a.head.Get(a.path, it.path); last != nil {
		if kept, err := c.history.Fetch(last.Base.Version); err == nil {
			return kept, true
		}
	}
	return base, false
}

// copyVanished gives the base the files that both sides have removed, as packing refs does.
func (k *comparison) copyVanished(known relpath.Set) error {
	bases, top := k.area.openBases(), basesOf(k.folder)
	if bases == nil || !bases.Version(top).Stamp.IsFolder() {
		return nil
	}
	return bases.Walk(top, func(name string, kept stamp) error {
		if inside, _ := relpath.Within(top, name); kept.HasContent() && !known[inside] {
			return k.copy(inside, nofollow.Version{Dir: bases, Name: name, Stamp: kept}, baseSide)
		}
		return nil
	})
}

func (k *comparison) mkdir(mode uint32, names ...string) error {
	for _, name := range names {
		if k.made[name] || name == "." {
			continue
		}
		if err := cmp.Or(k.mkdir(mode, path.Dir(name)), k.dir.Mkdir(name, mode|0o700)); err != nil {
			return err
		}
		k.made[name] = true
	}
	return nil
}

// copy gives some sides one version of a path.
func (k *comparison) copy(name string, version nofollow.Version, sides ...string) (err error) {
	for i, side := range sides {
		to := k.at(side, name)
		switch {
		case version.Stamp.IsFolder() && to == side:
			err = k.dir.Chmod(to, version.Stamp.Mode|0o700)
		case version.Stamp.IsFolder():
			err = k.mkdir(version.Stamp.Mode, to)
		case !version.Stamp.HasContent() || to == side:
		case i == 0:
			err = cmp.Or(k.mkdir(0o755, path.Dir(to)), version.CopyTo(k.dir, to, version.Stamp.Permissions()))
		default:
			err = cmp.Or(k.mkdir(0o755, path.Dir(to)), k.dir.HardLink(k.at(sides[0], name), k.dir, to))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkHost makes sure that the copy is of one moment, at which the host's git was in the middle of nothing.
func (k *comparison) checkHost() error {
	a, seen := k.area, map[string]stamp{}
	if !a.host.Version(k.folder).Stamp.IsFolder() {
		return nil
	}
	for _, it := range k.members {
		if it.isMerged() && it.host.HasContent() {
			seen[it.path] = it.host
		}
	}
	err := a.host.Walk(k.folder, func(name string, host stamp) error {
		switch before, isMember := seen[name]; {
		case gitdir.IsLock(name) && host.HasContent():
			return gitAtWork{"git is at work on the host, or has left " + a.shown(name) + " behind", time.Since(time.Unix(0, host.ModTime)) < time.Second}
		case gitmerge.Omits(a.git.InGitDir(name)) || a.hidden.MayHave(name):
			return fs.SkipDir
		case isMember && !host.Same(before):
			return errHostMoved
		case !isMember && host.HasContent():
			// An overlay cannot take in what commands may not write, so both sides have it still.
			if own, _ := a.view.Stat(name); !own.Like(host) || a.host.Writable(name) {
				return errHostMoved
			}
			return k.copy(name, a.host.Version(name), seenSide, hostSide, baseSide, cloneSide)
		}
		delete(seen, name)
		return nil
	})
	if nofollow.IsGone(err) || err == nil && len(seen) > 0 {
		return errHostMoved
	}
	return err
}
