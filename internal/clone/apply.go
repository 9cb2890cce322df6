package clone

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"syscall"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Side is one of the versions in a conflict.
type Side uint8

// The sides; the zero value prefers neither.
const (
	CloneSide Side = iota + 1
	HostSide
	// BaseSide can only be read.
	BaseSide
)

// ApplyOptions says what to apply.
type ApplyOptions struct {
	// Paths are absolute; none means all.
	Paths       []string
	Prefer      Side
	IncludeHeld bool
	// AsBranch, if set, is the branch that gets the commits and the uncommitted work, in place of the checkout.
	AsBranch string
	// Revision, if set, must still be that of the changes at Paths.
	Revision string
	// Markers writes the text files in conflict with both sides' edits, marked where they clash.
	Markers bool
	// Picks, if set, narrows the apply to some paths relative to the project, and each to some of its Hunks or with none to all.
	Picks map[string][]uint32
	// Resolution, if set, is applied in place of the one file at Paths.
	Resolution []byte
	// Automatic marks the apply at the end of a command, and Cwd is the folder that its caller named paths from.
	Automatic bool
	Cwd       string
}

// Outcome is what an apply, discard, undo or checkpoint did.
type Outcome struct {
	// Step was recorded or undone; nil if there was nothing to do.
	Step *timeline.Step
	// Discarded came first, under an apply that prefers the host. It stands even if that failed.
	Discarded *timeline.Step
	Left      []Left
	// Reversal is an undo's own step, and ChangedHome says that it reached the private home.
	Reversal    *timeline.Step
	ChangedHome bool
	// Staged says that an undo has staged something.
	Staged bool
}

// Apply brings changes to the host, all of them or none, as one step of the timeline.
func (c *Clone) Apply(options ApplyOptions) (result Outcome, err error) {
	const attempts = 5
	var discarded *timeline.Step
	defer func() {
		result.Discarded = discarded
		if err != nil && discarded != nil {
			err = problem.New("%w; before that, --prefer host discarded the clone's side of each conflict, which `parcaictl undo %d` brings back", err, discarded.ID)
		}
	}()
	// Paths that changed under an earlier attempt, and how often.
	restless, parted := map[string]int{}, &parting{tops: relpath.Set{}}
	git := newHostGit()
	c.retryGit()
	for attempt := 1; ; attempt++ {
		git.beforeScan()
		items, picked, err := c.findToChange("applied", options.Paths, options.Revision, options.Automatic)
		if err != nil {
			return Outcome{}, err
		}
		awaited := attempt == 1 && slices.ContainsFunc(items, func(it *item) bool { return it.awaitsStep })
		if !options.Automatic || awaited {
			c.tellIfUnrecorded(c.recordItems(items, exact))
		}
		if awaited {
			continue
		}
		if options.Prefer == HostSide {
			options.Prefer, options.Revision = 0, ""
			losers := newStaging(items).chooseToDiscard(func(it *item) bool { return picked.has(it) && it.contested() })
			if discarded, err = c.discard(items, losers, timeline.Step{Label: "--prefer host"}); err != nil {
				return Outcome{}, err
			}
			continue
		}
		if again, err := c.part(items, options.mayPart(items, picked), &options, parted); err != nil {
			return Outcome{}, history.ExplainFailure("applied", err)
		} else if again {
			continue
		}
		outcome, err := c.applyOnce(items, parted.wanted(picked, options), options, restless, git)
		if git.gaveWay(items, err) || attempt < attempts && isWorthRetrying(err) {
			continue
		}
		if err != nil {
			return Outcome{}, history.ExplainFailure("applied", err)
		}
		if outcome.Step == nil {
			outcome.Step = discarded
		}
		c.afterParting(parted, &outcome, filter(filter(items, (*item).staged), picked.has), options)
		c.afterStep()
		return outcome, nil
	}
}

// isWorthRetrying reports a failure that changed nothing, and that a new scan may mend.
func isWorthRetrying(err error) bool {
	var sources journal.SourcesChanged
	return !errors.Is(err, journal.ErrStranded) && (errors.As(err, &sources) || errors.Is(err, journal.ErrTargetChanged))
}

// contested leaves out a deleted folder that is in conflict only for what it holds.
func (it *item) contested() bool {
	return it.state == track.Conflict && (!it.removesFolder() || it.entry.HostChanged(it.host))
}

func (c *Clone) applyOnce(items []*item, named func(*item) bool, options ApplyOptions, restless map[string]int, git *hostGit) (Outcome, error) {
	wanted, releaseOffers, err := c.makeOffers(items, named, options)
	defer releaseOffers()
	if err != nil {
		return Outcome{}, err
	}
	staging := newStaging(items)
	commits := sync.OnceValue(func() [][]int { return c.commitGroups(items, staging) })
	chosen, left := staging.chooseToApply(wanted, git.orBusy(c.obstacles(items, staging.host, options, restless)), commits)
	if err := options.checkPicked(chosen, wanted, staging, commits); err != nil {
		return Outcome{}, err
	}
	explainUnmarked(staging.items, left)
	c.adviseOnOpenFiles(staging, left, options)
	outcome := Outcome{Left: left}
	retouched := filter(items, func(it *item) bool { return it.state == track.Touched && it.entry.Touched && wanted(it) })
	times := c.timesForHost(slices.Concat(chosen, retouched), options.Automatic)
	if len(chosen) > 0 {
		edits, release, err := editsOf(chosen, times)
		defer release()
		if err != nil {
			return outcome, err
		}
		linked, losses := hardLinked(chosen), c.lossesIn(items, chosen, options)
		outcome.Step, err = c.recordApply(items, chosen, history.Entry{Edits: edits, Check: git.check(items, chosen)}, options.Automatic)
		if sources := journal.SourcesChanged(nil); errors.As(err, &sources) {
			for _, i := range sources {
				restless[chosen[i].shown()]++
			}
		}
		if err != nil {
			return outcome, err
		}
		for i, it := range chosen {
			it.markEdited(edits[i])
		}
		c.tellOfMarkers(chosen, options)
		if len(linked) > 0 {
			c.notify("`parcaictl undo` joins them again", "%s had other hard links, which keep the earlier content", history.ListSome(linked))
		}
		for _, members := range byGitFolder(chosen) {
			members[0].area.rememberOperations(members)
		}
		if len(losses) > 0 {
			c.notify("`parcaictl undo` brings that back", "in the host's git: %s", history.ListSome(losses))
		}
	}
	for _, it := range retouched {
		it.applyModTime(cmp.Or(times[it.shown()], it.own.ModTime))
	}
	return outcome, nil
}

// hardLinked lists the host's files that an apply parts from their other names.
func hardLinked(chosen []*item) (names []string) {
	for _, it := range chosen {
		if it.host.Type == nofollow.File && it.own.Exists() && it.gitFolder == "" {
			if _, links, _ := it.area.host.Usage(it.path); links > 1 {
				names = append(names, it.shown())
			}
		}
	}
	return names
}

// editsOf returns the edits that apply the items, and what releases their sources, also after a failure.
func editsOf(chosen []*item, times map[string]int64) (edits []journal.Edit, release func(), err error) {
	edits = make([]journal.Edit, len(chosen))
	release = func() {
		for i, edit := range edits {
			if scratch := chosen[i].area.scratch; edit.Source.Dir == scratch {
				_ = scratch.Unlink(edit.Source.Name)
			}
		}
	}
	for i, it := range chosen {
		a, after := it.area, it.own
		source, err := it.unmasked()
		if err != nil {
			return edits, release, err
		}
		after.Size = source.Stamp.Size
		after.Mode = it.own.Permissions()
		if it.own.IsFolder() && it.host.IsFolder() {
			after.Mode |= it.host.Mode & syscall.S_ISGID
		}
		after.ModTime = cmp.Or(times[it.shown()], after.ModTime)
		if it.offer != nil {
			after = source.Stamp
		}
		edits[i] = journal.Edit{Root: a.path, Path: it.path, Before: it.host, After: after, Source: source}
		if it.addsFolder() {
			edits[i].AfterAttributes = a.folderAttributes(it.path)
		}
		a.outwait(it.own.ChangeTime)
		// A process that holds a new folder will never see the host's under it, and its
		// deletions would leave no trace. So the folder goes on hiding the host's.
		if a.live && it.addsFolder() && !it.entry.Covers {
			if err := a.own.SetOpaque(it.path); err != nil && !nofollow.IsGone(err) {
				return edits, release, err
			}
			it.entry.Covers, a.dirty = true, true
		}
	}
	return edits, release, nil
}

func (a *area) folderAttributes(name string) nofollow.Attributes {
	attributes := a.own.Attributes(name)
	source, marked := attributes[nofollow.ACLSource]
	delete(attributes, nofollow.ACLSource)
	if inside, ok := relpath.Within(a.path, source); marked && ok {
		for key, value := range a.host.Attributes(inside) {
			if key == nofollow.AccessACL || key == nofollow.DefaultACL {
				attributes[key] = value
			}
		}
	}
	return attributes
}

// countListed counts as status shows them: a git folder is one.
func countListed(items []*item) int {
	staging, lines := newStaging(items), map[string]bool{}
	for i, it := range staging.items {
		if !staging.implied(i) {
			lines[it.line()] = true
		}
	}
	return len(lines)
}

func (it *item) markEdited(edit journal.Edit) {
	if it.offer != nil {
		it.markOffered(edit.After)
		return
	}
	it.markApplied(edit.After)
	// The clone's own file has to follow, or a later rename of it would drop the ACL.
	if it.own.Type == nofollow.File && edit.AfterAttributes[nofollow.AccessACL] != "" && it.area.outside == nil {
		it.entry.Doubt = true
	}
}

// asApplied returns the stamp that moving a version into place gave it, unless the host has edited it already.
func (it *item) asApplied(applied stamp) stamp {
	if now, err := it.area.host.Stat(it.path); err == nil && (now.Like(applied) || now.IsFolder() && applied.IsFolder()) {
		return now
	}
	return applied
}

func (it *item) markApplied(applied stamp) {
	it.area.dirty = true
	own := it.own
	// Reading an unreadable file moved its change time.
	if now, _ := it.area.own.Stat(it.path); own.Mode&0o400 == 0 && now.Like(own) {
		own = now
	}
	it.entry.MarkSynced(own, it.asApplied(applied))
	it.entry.Content = ""
}

// applyModTime carries over a `touch`, or a rebuild with the same result, so that builds stay fresh.
func (it *item) applyModTime(nanos int64) {
	host := it.area.host
	if now, _ := host.Stat(it.path); !now.Same(it.host) || host.SetModTime(it.path, nanos) != nil {
		return
	}
	it.host.ModTime = nanos
	it.markApplied(it.host)
}
