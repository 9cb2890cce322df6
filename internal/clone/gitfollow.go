package clone

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Git may be running on either side while a git folder follows the host. So the folder is taken from one
// moment of the host's, and is written as a second git would write it: under git's locks, and in git's order.

// viewLockText makes a lock known as the clone's own, after a crash too. The lock is a link with this text.
const viewLockText = layer.TemporaryPrefix + "lock"

var errViewMoved = gitAtWork{errGitAtWork.detail, true}

// followGitFolders makes those without staged changes follow the host, each as a whole or not at all.
// It returns the other items, and whether a new scan may get further.
func (s *scanner) followGitFolders(items []*item) (rest []*item, again bool, err error) {
	whole := relpath.Set{}
	for _, members := range byGitFolder(items) {
		top := members[0]
		behind := filter(members, func(it *item) bool { return it.state == track.Behind })
		if len(behind) == 0 || top.gitStaged || top.path == top.gitFolder && (!top.own.IsFolder() || !top.host.IsFolder()) {
			continue
		}
		whole[top.gitFolder] = true
		followed, err := s.followGitFolder(members, behind)
		if atWork, ok := errors.AsType[gitAtWork](err); ok {
			s.putOff.Add(top.gitFolder)
			followed = atWork.brief
		} else if err != nil {
			return nil, false, err
		}
		again = again || followed
	}
	return filter(items, func(it *item) bool { return !whole[it.gitFolder] }), again, nil
}

func (s *scanner) followGitFolder(members, behind []*item) (followed bool, err error) {
	// New objects change nothing until a ref names them, and may be too large to wait for.
	isNewObject := func(it *item) bool { return s.git.IsObject(it.path) && it.host.Exists() }
	followed, err = s.copyFromHost(filter(behind, isNewObject), nil)
	behind = slices.DeleteFunc(behind, isNewObject)
	if err != nil || len(behind) == 0 {
		return followed, err
	}
	copies := map[*item]nofollow.Version{}
	defer func() {
		for _, copied := range copies {
			s.release(copied)
		}
	}()
	if err := s.copyOneMoment(members, behind, copies); err != nil {
		return followed, err
	}
	ends := map[string]stamp{}
	for _, it := range behind {
		if s.open()[it.path] {
			return followed, errGitAtWork
		}
		ends[it.path] = it.host
	}
	unlock, err := s.lockView(members, ends)
	if err != nil {
		return followed, err
	}
	defer unlock()
	rest, err := s.copyFromHost(behind, copies)
	return followed || rest, err
}

// copyOneMoment puts the host's versions of the files that are behind in scratch. It fails unless the
// host's git was in the middle of nothing, such as a commit that has moved the branch but not yet the index.
func (s *scanner) copyOneMoment(members, behind []*item, copies map[*item]nofollow.Version) error {
	const pause = 10 * time.Millisecond
	var newest int64
	for _, it := range behind {
		newest = max(newest, it.host.ChangeTime)
	}
	nofollow.Outwait(newest)
	for _, it := range filter(behind, func(it *item) bool { return it.host.Type == nofollow.File }) {
		name := layer.TemporaryName()
		// What fails for another reason than a change fails again when it is placed.
		if it.hostVersion().CopyTo(s.scratch, name, it.host.Mode) == nil {
			copies[it] = s.scratch.Version(name)
		}
	}
	// The locks come first: once they are gone, all that they covered has changed.
	if time.Since(time.Unix(0, newest)).Abs() < cmp.Or(s.config.midway, time.Second) && s.hasLock(s.host, members[0].gitFolder, nil) {
		time.Sleep(pause)
		return errHostMoved
	}
	if s.changedSince(s.began, s.host, members, func(it *item) stamp { return it.host }) != "" {
		return errHostMoved
	}
	return nil
}

// lockView takes git's locks in the view for some paths, which are to end as the stamps say. It
// fails with gitAtWork if git holds a lock there, or has changed the folder since the scan.
func (a *area) lockView(members []*item, ends map[string]stamp) (unlock func(), err error) {
	taken := relpath.Set{}
	release := func() {
		for name := range taken {
			a.dropViewLock(name)
		}
		clear(taken)
	}
	if !a.live {
		return release, nil
	}
	// First without locks, so that git is not kept from work that is under way.
	if a.hasLock(a.own, members[0].gitFolder, nil) {
		return nil, errGitAtWork
	}
	for _, name := range slices.Sorted(maps.Keys(ends)) {
		lock := a.lockFor(name)
		if lock == "" || taken[lock] || ends[name].IsFolder() || losesItsFolder(lock, ends) {
			continue
		}
		if err = a.view.MakeLink(lock, viewLockText); errors.Is(err, fs.ErrExist) {
			release()
			return nil, errViewMoved
		}
		taken[lock] = err == nil // Where none can be made, git cannot make one either.
	}
	if a.hasLock(a.own, members[0].gitFolder, taken) || a.changedSince(0, a.own, members, func(it *item) stamp { return it.own }) != "" {
		release()
		return nil, errViewMoved
	}
	return release, nil
}

func losesItsFolder(lock string, ends map[string]stamp) bool {
	for folder := range relpath.Above(lock) {
		if end, changes := ends[folder]; changes && !end.IsFolder() {
			return true
		}
	}
	return false
}

// lockFor returns the lock that git holds while it writes a path, or "".
func (a *area) lockFor(name string) string {
	inside := a.git.InGitDir(name)
	locked := history.LockedFor(inside)
	if locked == "" {
		return ""
	}
	return strings.TrimSuffix(name, inside) + locked + ".lock"
}

// hasLock reports a lock on the index, a ref or the like in one side's git folder, other than those in except.
func (a *area) hasLock(side *nofollow.Dir, gitFolder string, except relpath.Set) (found bool) {
	_ = side.Walk(gitFolder, func(name string, now stamp) error {
		if a.git.IsObject(name) || now.IsFolder() && side.CheckReadable(name) != nil {
			return fs.SkipDir
		}
		found = found || now.HasContent() && gitdir.IsLock(name) && !except[name] && a.lockFor(strings.TrimSuffix(name, ".lock")) == name
		return nil
	})
	return found
}

// dropViewLock removes a lock if it is the clone's own, and reports whether it was.
func (a *area) dropViewLock(name string) bool {
	text, _ := a.own.Readlink(name)
	return text == viewLockText && a.view.Unlink(name) == nil
}

// inGitOrder splits the writes to a git folder into the passes in which a running git may see them.
// Any others are one pass, as are those that put a file in place of a folder or the other way round.
func (a *area) inGitOrder(writes []write) (passes [][]*write) {
	ranked := a.live && !slices.ContainsFunc(writes, func(w write) bool {
		return a.git.InGitDir(w.path) == "" || w.from.Exists() && w.to.Exists() && w.from.IsFolder() != w.to.IsFolder()
	})
	byRank := map[int][]*write{}
	for i, w := range writes {
		rank := 0
		if ranked {
			rank = history.GitRank(a.git.InGitDir(w.path), w.to)
		}
		byRank[rank] = append(byRank[rank], &writes[i])
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		passes = append(passes, byRank[rank])
	}
	return passes
}
