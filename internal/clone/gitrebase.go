package clone

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Between commands, a staged git folder is built anew on the host's, so that apply has nothing to merge.
// While a checkout is apart from the host's, it stays on its old base, and so do the working files.

// gits is what an area knows of its git folders.
type gits struct {
	// staged has each that had changes when it was last scanned.
	staged map[string]*stagedGit
	// clear has those that are known to have no kept bases.
	clear relpath.Set
	// pins is the pinned working files, or nil until the ledger is searched.
	pins relpath.Set
	// files is the area's own folder.
	files *nofollow.Dir
}

type stagedGit struct {
	// diverged says that the host's has changed since the base, and stamps identifies both sides.
	diverged bool
	stamps   string
	// overruled says that it counts as diverged, since it must not land as it is. allowed is the stamps at which it may.
	overruled bool
	allowed   string
	// tried is the stamps at which it could not be rebased: it is apart, or there was a failure.
	tried, apart string
	failure      error
	// pins is the working files that it needs pinned.
	pins []string
	// review is for the stamps in reviewed.
	review   []gitmerge.Change
	reviewed string
}

func (g *stagedGit) isContested() bool {
	return g.diverged && g.failure != nil && !errors.As(g.failure, &gitAtWork{})
}

// RebaseGit brings the host's commits into the staged git folders. It comes after a Refresh, and
// costs nothing unless both sides have changed one.
func (c *Clone) RebaseGit() {
	if _, err := c.rebaseGit(false); err != nil && !errors.Is(err, ErrGaveWay) && !errors.Is(err, context.Canceled) {
		c.notify(problem.HintOf(err), "git in the sandbox could not catch up with the host's: %v", err)
	}
}

// rebaseGit reports whether an earlier scan is out of date. With asOne, an automatic
// apply follows, whose step is to have all that the command did.
func (c *Clone) rebaseGit(asOne bool) (worked bool, err error) {
	if c.lending {
		return false, nil
	}
	for _, a := range c.inside() {
		for _, folder := range slices.Sorted(maps.Keys(a.gits.staged)) {
			if g := a.gits.staged[folder]; g != nil && g.diverged && (g.tried != g.stamps || !c.areas[0].hasPins(g.pins)) {
				worked, err = true, cmp.Or(err, c.rebaseFolder(a, folder, asOne))
			}
		}
	}
	if c.releasePins() || worked {
		_, errSync := c.sync(unrecorded)
		return true, cmp.Or(err, errSync)
	}
	return false, nil
}

// rebased returns a scan, after which no git folder is left to rebase.
func (c *Clone) rebased(asOne bool, scan func() ([]*item, error)) ([]*item, error) {
	items, err := scan()
	if err != nil {
		return nil, err
	}
	for _, members := range byGitFolder(items) {
		c.overrule(members)
	}
	if worked, err := c.rebaseGit(asOne); err != nil || !worked {
		return items, err
	}
	return scan()
}

// overrule has a git folder rebased although the host's is unchanged, if it would move the
// branch of a checkout outside the project, or cut off history that the host has.
func (c *Clone) overrule(members []*item) {
	g := members[0].area.gits.staged[members[0].gitFolder]
	if g == nil || g.diverged || c.lending || !slices.ContainsFunc(members, func(it *item) bool { return it.isHeadOutside() || it.changesShallow() }) {
		return
	}
	stamps := stampsOf(members)
	if g.allowed == stamps {
		return
	}
	k, err := c.compareGit(members, question{refsOnly: true})
	if err == nil {
		defer k.close()
		if !slices.ContainsFunc(k.Changes, mustNotLand) {
			g.allowed = stamps
			return
		}
	}
	// What waits for consent stays as the user will see it.
	if c.unfitForHistory(members) == "" {
		g.overruled, g.diverged, g.stamps = true, true, stamps
	}
}

func mustNotLand(change gitmerge.Change) bool {
	return change.Ref != "" && change.Outcome != "" || change.Text == gitmerge.HistoryCut
}

func (it *item) changesShallow() bool {
	return path.Base(it.path) == "shallow" && it.staged() && it.area.host.Version(path.Join(path.Dir(it.path), "HEAD")).Stamp.Exists()
}

func (c *Clone) rebaseFolder(a *area, folder string, asOne bool) error {
	const attempts, pause = 5, 20 * time.Millisecond
	for attempt := 1; ; attempt++ {
		a.written.Add(folder)
		items, err := c.sync(unrecorded)
		if err != nil {
			return err
		}
		members, g := a.membersOf(items, folder), a.gits.staged[folder]
		if len(members) == 0 {
			delete(a.gits.staged, folder)
		}
		if len(members) == 0 || g == nil || !g.diverged {
			return nil
		}
		g.failure = c.rebaseOnce(g, items, members, asOne)
		a.written.Add(folder)
		var atWork gitAtWork
		switch {
		case errors.Is(g.failure, ErrGaveWay) || errors.Is(g.failure, context.Canceled):
			err, g.failure = g.failure, nil
			return err
		case !errors.As(g.failure, &atWork):
			g.tried = g.stamps
			return nil
		case !atWork.brief || attempt == attempts:
			return nil
		}
		time.Sleep(pause)
	}
}

func (a *area) membersOf(items []*item, gitFolder string) []*item {
	return filter(items, func(it *item) bool { return it.area == a && it.gitFolder == gitFolder })
}

// isGitAtWork reports a lock or an open file in the view's git folder.
func isGitAtWork(members []*item) bool {
	a := members[0].area
	open := a.openFiles()
	return a.live && slices.ContainsFunc(members, func(it *item) bool { return gitdir.IsLock(it.path) && it.own.Exists() || open[it.path] })
}

var errGitAtWork = gitAtWork{detail: "git is still at work"}

func (c *Clone) rebaseOnce(g *stagedGit, items, members []*item, asOne bool) error {
	if isGitAtWork(members) {
		return errGitAtWork
	}
	k, err := c.compareGit(members, question{})
	if err != nil {
		return err
	}
	defer k.close()
	g.apart, g.review, g.reviewed = k.Apart(), k.forReview(), g.stamps
	asOne = asOne && g.apart == ""
	if !asOne {
		if err := c.recordItems(items, atStart); err != nil {
			return err
		}
	}
	if g.apart != "" {
		g.pins, err = c.pin(k)
		return err
	}
	g.pins = nil
	lead := "the host has changed git too, so in the sandbox"
	if g.overruled {
		lead = "a branch that is checked out elsewhere cannot move, so in the sandbox"
	}
	placements, err := k.build()
	if err != nil {
		return err
	}
	c.tellOfLandings(k.Changes, lead)
	if err := c.placeQuietly(k.area, placements); err != nil {
		return err
	}
	k.unlock()
	for _, p := range placements {
		if asOne {
			k.area.head.Set(k.area.path, p.path, history.Version{})
			k.area.unrecorded.Add(p.path)
		}
	}
	return c.settleReplayed(k)
}

// tellOfLandings names what does not land under its own name.
func (c *Clone) tellOfLandings(changes []gitmerge.Change, lead string) {
	for _, change := range changes {
		if change.LandsOn != "" {
			c.notify("`git merge` or `git cherry-pick` takes it from there", "%s %s", lead, change)
		}
		if change.LeftBehind {
			c.notify("move it to the replayed commit with `git tag -f`", "a tag stays on a commit that was replayed on the host's: %s", change)
		}
	}
}

// build merges the folder, and returns what gives the view the result, on the host's files as its base.
// The new objects are in the view by then, and git's locks are held there until unlock or close.
func (k *comparison) build() ([]placement, error) {
	if err := k.Build(); err != nil {
		return nil, err
	}
	a := k.area
	objects, placements, err := k.additions()
	var restored []*item
	for _, it := range k.members {
		switch {
		case it.isMerged() && !it.standsAlone():
			placements = k.addPlacement(placements, it)
		case it.state == track.Frozen && a.git.IsObject(it.path):
			it.state, restored = track.Behind, append(restored, it) // The host's refs may need what a command has pruned.
		}
	}
	if err == nil && isGitAtWork(k.members) {
		err = errGitAtWork
	}
	if err == nil {
		err = k.lock(placements)
	}
	if err == nil {
		err = a.catchUp(restored, false)
	}
	if err == nil {
		objects, err = a.placeAll(objects)
	}
	if err != nil {
		return nil, err
	}
	for i := range objects {
		objects[i].stays = true
	}
	if g := a.gits.staged[k.folder]; g != nil {
		g.overruled = false
	}
	a.dropBases(k.folder)
	for _, p := range placements {
		if !p.unchanged {
			a.keepBase(k.folder, p.path, p.base, p.baseContent)
		}
	}
	return append(objects, placements...), nil
}

func (k *comparison) lock(placements []placement) error {
	ends := map[string]stamp{}
	for _, p := range placements {
		if !p.stays {
			ends[p.path] = p.to.Stamp
		}
	}
	unlock, err := k.area.lockView(k.members, ends)
	if err == nil {
		k.unlock = unlock
	}
	return err
}

func (k *comparison) addPlacement(placements []placement, it *item) []placement {
	merged, seen := k.dir.Version(k.at(hostSide, it.path)), k.dir.Version(k.at(seenSide, it.path))
	p := placement{path: it.path, from: it.own, to: merged, base: it.host, baseContent: seen, unchanged: sameVersion(merged, seen)}
	if p.unchanged && it.state == track.InSync {
		return placements
	}
	if p.unchanged {
		p.to.Stamp.Mode = it.host.Mode
	}
	p.stays = it.own.Mode == p.to.Stamp.Mode && !it.isOwnIndex() && sameVersion(p.to, it.ownVersion())
	return append(placements, p)
}

func sameVersion(x, y nofollow.Version) bool {
	if !x.Stamp.HasContent() || !y.Stamp.HasContent() {
		return x.Stamp.Type == y.Stamp.Type
	}
	if x.Dir == y.Dir && x.Stamp.Inode == y.Stamp.Inode {
		return true
	}
	same, _ := x.Equal(y)
	return same && gitMode(x.Stamp) == gitMode(y.Stamp)
}

// settleReplayed gives the working files that both sides have committed, and neither has edited since,
// the version of the replayed commits. Git merges some files that package merge does not.
func (c *Clone) settleReplayed(k *comparison) error {
	var placements []placement
	for _, t := range k.trees() {
		if t.Merged == t.Clone || t.Merged == t.Host {
			continue
		}
		names, err := t.between(t.Clone, t.Merged)
		if err != nil {
			return err
		}
		for _, name := range names {
			if p, found := t.replayedFile(name); found {
				placements = append(placements, p)
			}
		}
	}
	return c.placeQuietly(k.project, placements)
}

func (t gitTree) replayedFile(name string) (p placement, found bool) {
	a := t.project
	if !a.isStaged(name) || a.isConcealed(name) {
		return p, false
	}
	shown, host := a.view.Version(name), a.host.Version(name)
	mine, errMine := t.committed(t.Clone, name)
	theirs, errTheirs := t.committed(t.Host, name)
	replayed, err := t.committed(t.Merged, name)
	if cmp.Or(errMine, errTheirs, err) != nil || shown.Stamp.Type != nofollow.File || !t.has(name, shown, mine) || !t.has(name, host, theirs) {
		return p, false
	}
	file, err := t.file(replayed)
	if gitMode(file.Stamp) == gitMode(shown.Stamp) {
		file.Stamp.Mode = shown.Stamp.Mode
	}
	return placement{path: name, from: shown.Stamp, to: file, base: host.Stamp, baseContent: host, unchanged: sameVersion(file, host)}, err == nil
}

// isStaged reports whether the clone holds a version of a path that a command has written.
func (a *area) isStaged(name string) bool {
	e := a.ledger.Root.Find(name)
	own, _ := a.own.Stat(name)
	return e != nil && e.Known && e.CloneChanged(a.layer.Decode(own))
}

// isConcealed reports a path at which git's content must not be written into the view.
func (a *area) isConcealed(name string) bool {
	return a.hidden.MayCover(name) || a.masks.Guards(name) || gitdir.Holds(name)
}

func stampsOf(members []*item) string {
	digest := sha256.New()
	for _, it := range members {
		if it.own.HasContent() || it.host.HasContent() {
			fmt.Fprintf(digest, "%s\x00%v%v%v", it.path, it.own, it.host, it.entry.Base)
		}
	}
	return string(digest.Sum(nil))
}

// additions returns what the merged folder has and the view lacks.
func (k *comparison) additions() (objects, placements []placement, err error) {
	a, members := k.area, map[string]*item{}
	for _, it := range k.members {
		members[it.path] = it
	}
	err = k.dir.Walk(hostSide, func(name string, _ stamp) error {
		inside, _ := relpath.Within(hostSide, name)
		it := &item{area: a, path: path.Join(k.folder, inside), gitFolder: k.folder}
		switch shown := a.view.Version(it.path).Stamp; {
		case a.git.IsObject(it.path) && !shown.Exists():
			objects = append(objects, placement{path: it.path, to: k.dir.Version(name), base: a.host.Version(it.path).Stamp})
		case !a.git.IsObject(it.path) && members[it.path] == nil && !shown.Exists() && !a.hidden.MayCover(it.path):
			placements = append(placements, placement{path: it.path, to: k.dir.Version(name)})
		}
		return nil
	})
	return objects, placements, err
}
