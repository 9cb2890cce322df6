package clone

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/shellword"
)

// commitGroups returns, for each git folder, its changes with the working files that its commits
// touch. Half of that would show on the host as work that nobody did.
func (c *Clone) commitGroups(items []*item, s staging) (groups [][]int) {
	for _, members := range byGitFolder(items) {
		a, folder := members[0].area, members[0].gitFolder
		if g := a.gits.staged[folder]; g == nil || !a.host.Version(path.Join(folder, "HEAD")).Stamp.Exists() {
			continue
		}
		touched := c.committedFiles(members)
		var group []int
		for i, it := range s.items {
			inFolder := it.area == a && it.gitFolder == folder
			if (inFolder || it.area == c.areas[0] && touched[it.path]) && it.heldReason() == "" && !s.implied(i) {
				group = append(group, i)
			}
		}
		groups = append(groups, group)
	}
	return groups
}

// committedFiles returns the working files in which the clone's checkouts differ from their base.
func (c *Clone) committedFiles(members []*item) relpath.Set {
	touched := relpath.Set{}
	k, err := c.compareGit(members, question{refsOnly: true})
	if err != nil {
		return c.differentlyIndexed(members)
	}
	defer k.close()
	for _, t := range k.trees() {
		names, _ := t.between(t.Base, t.Clone)
		maps.Copy(touched, relpath.SetOf(names))
	}
	return touched
}

// differentlyIndexed stands in for committedFiles where the commits cannot be read.
func (c *Clone) differentlyIndexed(members []*item) relpath.Set {
	names := relpath.Set{}
	for _, it := range filter(members, func(it *item) bool { return it.staged() && it.isOwnIndex() }) {
		gitDir, _ := relpath.Within(it.gitFolder, path.Dir(it.path))
		top, inside := relpath.Within(c.config.Project, it.area.filesOf(it.gitFolder, gitDir))
		own, host := gitdir.HostIndex(it.ownVersion(), it.area.host), gitdir.HostIndex(it.hostVersion(), it.area.own)
		for _, e := range slices.Concat(own.Entries, host.Entries) {
			if mine := own.Find(e.Path); inside && (mine == nil || !gitdir.SameFile(mine, host.Find(e.Path))) {
				names[relpath.Join(top, e.Path)] = true
			}
		}
	}
	return names
}

const partingLabel = "the checkout whose commits land on a branch"

// parting is what an apply has done so far about checkouts that are apart.
type parting struct {
	branched bool
	// tops is their work trees, whose files are not applied, and folders their git folders, which are.
	tops    relpath.Set
	folders []place
	changes []gitmerge.Change
	left    []Left
}

// spares reports a working file that the apply leaves alone, since its checkout is apart. Nobody reviews an automatic one's.
func (p *parting) spares(it *item, options ApplyOptions) bool {
	return !options.Automatic && it.gitFolder == "" && it.area.outside == nil && p.tops.Covers(it.path)
}

// wanted is what the apply takes.
func (p *parting) wanted(picked picker, options ApplyOptions) func(*item) bool {
	return func(it *item) bool {
		if slices.Contains(p.folders, place{it.area, it.gitFolder}) {
			return picked.has(it) || it.heldReason() == ""
		}
		return picked.has(it) && !p.spares(it, options) && options.AsBranch == ""
	}
}

// retryGit forgets failures, whose cause the user may have mended.
func (c *Clone) retryGit() {
	for _, a := range c.inside() {
		for _, g := range a.gits.staged {
			if g.failure != nil {
				g.tried = ""
			}
		}
	}
}

// part readies one picked git folder that is apart for its apply, and reports whether the apply has to look again.
func (c *Clone) part(items []*item, picked picker, options *ApplyOptions, p *parting) (again bool, err error) {
	switch {
	case options.AsBranch == "":
		again, err = c.partOne(items, picked, *options, p)
	case !p.branched:
		again, err = true, c.partAsBranch(picked, *options, p)
		p.branched = true
	}
	if again {
		options.Revision = ""
	}
	return again, err
}

func (c *Clone) partOne(items []*item, picked picker, options ApplyOptions, p *parting) (bool, error) {
	for _, members := range byGitFolder(items) {
		a := members[0].area
		g := a.gits.staged[members[0].gitFolder]
		if g == nil || g.apart == "" || g.failure != nil || c.gitObstacle(members, options).Reason != 0 {
			continue
		}
		wanted := slices.ContainsFunc(members, func(it *item) bool { return it.staged() && picked.has(it) && it.heldReason() == "" })
		if !wanted && !picked.hasAny(c.areas[0], c.committedFiles(members)) {
			continue
		}
		k, err := c.compareGit(members, question{})
		if err == nil {
			err = c.leaveCheckouts(k, items, nil, p)
			k.close()
		}
		if errors.As(err, &gitAtWork{}) || errors.As(err, &unbuilt{}) {
			g.failure, g.tried = err, ""
			continue
		}
		return err == nil, err
	}
	return false, nil
}

// unbuilt is a failure before anything was changed.
type unbuilt struct{ error }

func (u unbuilt) Unwrap() error { return u.error }

// leaveCheckouts lets the view go back to the host's side of the checkouts that are apart, with the clone's
// refs staged on that. The files that are in the commits follow the host, as do those in committed. It is recorded as a discard.
func (c *Clone) leaveCheckouts(k *comparison, items []*item, committed relpath.Set, p *parting) error {
	for _, checkout := range k.Checkouts {
		if checkout.HostBusy != "" && committed == nil && checkout.Apart != "" {
			return gitAtWork{detail: "a " + checkout.HostBusy + " is under way on the host; finish or abort it, and apply again"}
		} else if checkout.CloneBusy != "" && checkout.CloneBusy != checkout.BaseBusy {
			return gitAtWork{detail: "a " + checkout.CloneBusy + " is under way in the sandbox; finish or abort it there"}
		}
	}
	going, uncommitted, err := k.sortFiles(items, committed)
	if err != nil {
		return unbuilt{err}
	}
	if err := c.recordItems(items, exact); err != nil {
		return err
	}
	entry := history.Entry{Step: timeline.Step{Kind: timeline.Discard, Label: partingLabel, Count: countListed(going) + 1}}
	before, err := c.versionsBefore(slices.Concat(going, filter(k.members, func(it *item) bool { return it.isMerged() && it.state != track.InSync })), uncommitted)
	if err != nil {
		return err
	}
	placements, err := k.build()
	if err != nil {
		return unbuilt{err}
	}
	if err := c.placeInStep(k.area, placements, before, &entry); err != nil {
		return err
	}
	k.unlock()
	if err := c.placeInStep(k.project, uncommitted, before, &entry); err != nil {
		return err
	}
	for _, it := range going {
		entry.View = append(entry.View, history.Change{Place: it.place(), Before: *before[it.place().Full()], After: history.Version{Stamp: it.host}})
	}
	if _, err := c.append(&entry); err != nil {
		return err
	}
	for _, t := range k.trees() {
		p.tops[t.top] = t.isApart()
	}
	p.folders, p.changes, c.knownChange = append(p.folders, place{k.area, k.folder}), append(p.changes, k.Changes...), nil
	was := map[string]stamp{}
	for _, it := range going {
		was[it.path] = it.own
	}
	defer c.retimeView(items, was)()
	for _, it := range k.members {
		it.gitStaged, it.state = true, track.Frozen // The scan is out of date for them.
	}
	return c.follow(items, going)
}

// sortFiles splits the staged files that the commits of checkouts that are apart touch. Those that are as committed
// go. The others are uncommitted work, and from now on stand on the committed version.
func (k *comparison) sortFiles(items []*item, committed relpath.Set) (going []*item, uncommitted []placement, err error) {
	s, goes := newStaging(items), maps.Clone(committed)
	if goes == nil {
		goes = relpath.Set{}
	}
	for _, t := range slices.DeleteFunc(k.trees(), func(t gitTree) bool { return !t.isApart() }) {
		names, err := t.between(t.Base, t.Clone)
		if err != nil {
			return nil, nil, err
		}
		touched := relpath.SetOf(names)
		for _, it := range filter(s.items, func(it *item) bool { return it.area == k.project && touched[it.path] && !goes[it.path] }) {
			e, err := t.committed(t.Clone, it.path)
			if err != nil {
				return nil, nil, err
			}
			goes[it.path] = t.has(it.path, it.ownVersion(), e)
			if goes[it.path] || k.project.isConcealed(it.path) {
				continue
			}
			if base, err := t.file(e); err == nil {
				uncommitted = append(uncommitted, placement{path: it.path, from: it.own, stays: true, base: base.Stamp, baseContent: base})
			}
		}
	}
	return s.chooseToDiscard(func(it *item) bool { return it.area == k.project && goes[it.path] }), uncommitted, nil
}

// versionsBefore keeps what the view has of some items and placements, by real path.
func (c *Clone) versionsBefore(items []*item, placements []placement) (map[string]*history.Version, error) {
	before := map[string]*history.Version{}
	var copies []*history.Copy
	for _, it := range items {
		version := it.version()
		before[it.place().Full()] = &version
		if !version.IsKept() {
			copies = append(copies, &history.Copy{From: it.ownVersion(), Into: &version})
		}
		if base, found := it.area.keptBase(it.gitFolder, it.path, it.entry.Base); found && !version.Base.IsKept() {
			copies = append(copies, &history.Copy{From: base, Into: &version.Base.Version})
		}
	}
	for _, p := range placements {
		before[path.Join(c.config.Project, p.path)] = c.history.Head.Get(c.config.Project, p.path)
	}
	return before, c.history.Keep(copies, false)
}

// placeInStep is placeAll for a step, to which it adds the changes.
func (c *Clone) placeInStep(a *area, placements []placement, before map[string]*history.Version, entry *history.Entry) error {
	placed, errPlace := a.placeAll(placements)
	changes, err := c.versionsOf(a, placed)
	for i, change := range changes {
		change.Before = *cmp.Or(before[change.Full()], &history.Version{Stamp: placed[i].base})
		entry.View = append(entry.View, change)
	}
	return cmp.Or(errPlace, err)
}

// afterParting says where the commits are, and what of the picked items is in none.
func (c *Clone) afterParting(p *parting, outcome *Outcome, picked []*item, options ApplyOptions) {
	outcome.Left = append(outcome.Left, p.left...)
	if len(p.folders) == 0 {
		return
	}
	spared := filter(picked, func(it *item) bool { return p.spares(it, options) })
	lines, hint := p.landings(options.AsBranch)
	c.notify(hint, "%s", strings.Join(append(lines, p.checkouts()+" is as it was, and the sandbox is back on it"), "; "))
	if count := countListed(spared); count > 0 {
		c.notify("see `parcaictl status`; `parcaictl apply` brings that to your checkout", "what is in no commit stays staged (%d)", count)
	}
}

// landings says where the commits are, and how to get at those of the project's own repository.
func (p *parting) landings(asBranch string) (lines []string, hint string) {
	for _, change := range p.changes {
		// The line of the branch that was asked for counts all that lands on it.
		if len(change.Commits) == 0 && change.LandsOn == "" || change.GitDir == "." && change.LandsOn == "refs/heads/"+asBranch {
			continue
		}
		lines = append(lines, change.String())
		if branch, ok := strings.CutPrefix(cmp.Or(change.LandsOn, change.Ref), "refs/heads/"); ok && change.GitDir == "." && p.tops["."] {
			hint = "`git merge " + shellword.QuoteIfNeeded(branch) + "` brings its commits in"
		}
	}
	return lines, hint
}

// checkouts names what stays as it was. That may be a submodule alone.
func (p *parting) checkouts() string {
	apart := slices.DeleteFunc(slices.Sorted(maps.Keys(p.tops)), func(top string) bool { return !p.tops[top] })
	if p.tops["."] || len(apart) == 0 {
		return "your checkout"
	}
	return "your checkout of " + history.ListSome(apart)
}
