package clone

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A step is cut whenever something begins or ends, so it has the work of just those that ran in between.

// causes is what may have made the changes that have no step yet.
type causes struct {
	running, ended []*history.Activity
	// outside is what the ended ones did outside the clone.
	outside []history.Change
	// lingering has the guards of commands that left a process behind, and when each ended.
	lingering map[*history.Guard]time.Time
	// unwatched says that the changes date from before the clone was opened.
	unwatched bool
	// writers is the commands that have ended while an ongoing file waited for its step.
	writers []string
	// newest is the latest change time that was recorded.
	newest int64
}

// cut says what a step is cut for.
type cut uint8

const (
	// atEnd leaves out what background jobs keep writing, and inPassing is atEnd for a caller who waits.
	atEnd cut = iota
	inPassing
	// atStart takes those files too, unless they are large.
	atStart
	// meanwhile takes nothing but the large ones, now and then.
	meanwhile
	// exact takes everything.
	exact
)

// Guard saves what a command may destroy outside the clone, for its Activity.
func (c *Clone) Guard(scope history.Scope, label string) (guard *history.Guard, err error) {
	guard, err = c.saveScope(scope, label)
	if err == nil {
		err = c.history.Persist(guard)
	}
	if err != nil {
		c.history.Drop(guard)
		return nil, err
	}
	return guard, nil
}

func (c *Clone) saveScope(scope history.Scope, label string) (guard *history.Guard, err error) {
	err = c.lend(func() (err error) {
		guard, err = c.history.Save(scope, label)
		return err
	})
	return guard, err
}

// GuardEdit is Guard for real files that a tool edits, and the new folders that it makes for them.
// It does not outlast a crash, after which nothing would say that the edit was ever allowed.
func (c *Clone) GuardEdit(files, newFolders []string) (*history.Guard, error) {
	guard, err := c.history.Save(history.Scope{Real: files}, "")
	if err == nil {
		guard.Scope.Real = slices.Concat(newFolders, guard.Scope.Real)
	}
	return guard, err
}

// Unguard drops the guard of a command that never began.
func (c *Clone) Unguard(guard *history.Guard) { c.history.Drop(guard) }

// lend lets the clone be read while the history copies real files.
func (c *Clone) lend(work func() error) error {
	if c.config.Lend == nil {
		return work()
	}
	c.lending = true
	defer func() { c.history.Progress, c.lending = c.config.Progress, false }()
	return c.config.Lend(func(progress journal.Progress) error {
		c.history.Progress = progress
		return work()
	})
}

// Enter records what has changed so far, and from now on counts an activity among the causes. Leave must follow.
func (c *Clone) Enter(activity *history.Activity) {
	if activity.Apart {
		return
	}
	c.tellIfUnrecorded(c.recordBeforeStart())
	// The follower may not have heard the latest news before a tool call.
	if activity.Parent != nil && slices.ContainsFunc(c.inside(), func(a *area) bool { return len(a.gits.staged) > 0 }) {
		c.tellIfUnrecorded(c.Refresh())
	}
	c.RebaseGit()
	activity.BesideJob = activity.BesideJob || len(c.running) == 0 && c.config.Sandboxes.Busy()
	activity.Label = c.concealLabel(activity.Label)
	c.running = append(c.running, activity)
	for _, a := range c.inside() {
		a.quiet = false
	}
	nofollow.Outwait(c.newest)
}

// recordBeforeStart cannot be abandoned, since the command would start all the same.
func (c *Clone) recordBeforeStart() error {
	progress := c.config.Progress
	defer func() { c.config.Progress, c.history.Progress = progress, progress }()
	c.config.Progress = func(action string, done, total int) error {
		_ = progress(action, done, total)
		return nil
	}
	c.history.Progress = c.config.Progress
	return c.record(atStart)
}

// End says that an activity is over. The next step has its work: an automatic apply, or else that of Leave.
// With lingers, processes that it began may still write outside the clone.
func (c *Clone) End(activity *history.Activity, lingers bool) {
	if i := slices.Index(c.running, activity); i >= 0 {
		c.running, c.ended = slices.Delete(c.running, i, i+1), append(c.ended, activity)
	}
	guard := activity.Guard
	if guard == nil {
		return
	}
	changes, err := c.history.Compare(guard)
	if activity.Apart && err == nil {
		activity.Label = c.concealLabel(activity.Label)
		activity.Step, err = c.recordOutside(history.Cause([]*history.Activity{activity}), changes)
	} else {
		c.causes.outside = append(c.causes.outside, changes...)
	}
	c.tellIfUnrecorded(err)
	if lingers {
		c.lingering[guard] = time.Now()
	}
	c.forget(changes)
	if activity.Apart {
		c.release(activity)
	}
}

func (c *Clone) release(activity *history.Activity) {
	if _, lingers := c.lingering[activity.Guard]; !lingers {
		c.history.Drop(activity.Guard)
	}
	activity.Guard = nil
}

func (c *Clone) recordOutside(cause timeline.Step, changes []history.Change) (uint64, error) {
	if len(changes) == 0 {
		return 0, nil
	}
	step, err := c.append(&history.Entry{Step: cause, Contents: history.Contents{Real: changes}})
	if err != nil {
		return 0, err
	}
	c.history.Prune(time.Now(), false)
	return step.ID, nil
}

// Leave records the work of the activities that have ended. If that is very much, it only gives
// them the id of their step and returns true: the next call that needs the step makes it, and Record should come soon.
func (c *Clone) Leave() (later bool) {
	const patience = 1000
	for _, a := range c.inside() {
		a.patience = patience
	}
	err := c.record(inPassing)
	for _, a := range c.inside() {
		a.patience = 0
	}
	if !errors.Is(err, errLater) {
		c.tellIfUnrecorded(err)
		return false
	}
	for _, activity := range c.ended {
		activity.Step = c.history.LastID() + 1
	}
	return true
}

// HasUnrecorded reports whether the last scan has left a write without a step.
func (c *Clone) HasUnrecorded() bool {
	return slices.ContainsFunc(c.inside(), func(a *area) bool { return a.unrecorded == nil || len(a.unrecorded) > 0 })
}

// Record makes the steps that are due. What a running command is doing waits for its end.
func (c *Clone) Record() {
	if len(c.ended) > 0 || !c.isCommandRunning() {
		c.tellIfUnrecorded(c.record(atEnd))
	}
	if c.HasWaiting() && len(c.ended) == 0 {
		c.tellIfUnrecorded(c.record(meanwhile))
	}
}

func (c *causes) isCommandRunning() bool {
	return slices.ContainsFunc(c.running, func(a *history.Activity) bool { return !a.Idle })
}

func (c *Clone) tellIfUnrecorded(err error) {
	if err != nil && !errors.Is(err, ErrGaveWay) && !errors.Is(err, context.Canceled) {
		c.notify(problem.HintOf(err), "the latest changes have no step yet, so no undo could bring them back: %v", err)
	}
}

// ErrGaveWay, from Config.Progress, puts work off without a word to the user.
var ErrGaveWay = errors.New("a request is waiting")

// record looks only where commands have written.
func (c *Clone) record(how cut) error {
	var items []*item
	for _, a := range c.inside() {
		a.takeNews()
	}
	if c.HasUnrecorded() {
		var err error
		if items, err = c.sync(unrecorded); err == nil && slices.ContainsFunc(items, (*item).changedOtherNames) {
			items, err = c.sync(whole)
		}
		if err != nil {
			return err
		}
	}
	return c.recordItems(items, how)
}

// recordItems makes the steps for what a sync has just found.
func (c *Clone) recordItems(items []*item, how cut) error {
	entry := history.Entry{Step: c.cause()}
	ongoing, done, err := c.gather(items, how, nil, &entry.Contents)
	if err == nil && !c.history.Headless && len(entry.View)+len(entry.Real) > 0 {
		_, err = c.append(&entry)
	}
	done(&entry, err)
	if err == nil {
		err = c.recordOngoing(ongoing)
	}
	if err != nil {
		return err
	}
	c.compareLingering(entry.Step)
	c.history.Prune(time.Now(), false)
	return nil
}

func (c *Clone) cause() timeline.Step {
	if c.unwatched {
		return timeline.Step{Kind: timeline.Background, Label: "an interrupted command, or a change while the session was stopped"}
	}
	return history.Cause(slices.Concat(c.ended, c.running))
}

// gather fills in the changes that have no step, but for those of the items in skip. It returns those that
// background jobs keep making, and a function that takes the step once that is recorded, or the failure.
func (c *Clone) gather(items []*item, how cut, skip map[*item]bool, into *history.Contents) (ongoing []history.Change, done func(*history.Entry, error), err error) {
	var f findings
	before := map[*area]track.Scope{}
	for _, a := range c.inside() {
		fresh, reverted := a.differences(items, a.unrecorded)
		before[a], a.unrecorded = a.unrecorded, track.Scope{}
		a.find(&f, slices.DeleteFunc(fresh, func(it *item) bool { return skip[it] }), reverted, c.company(), how)
	}
	done = func(entry *history.Entry, err error) {
		if err == nil {
			c.recorded(entry)
			return
		}
		for a, part := range before {
			a.unrecorded = part
		}
	}
	var bytes int64
	for _, found := range f.changes {
		c.newest = max(c.newest, found.After.Stamp.ChangeTime)
		if found.After.Stamp.Size != found.Before.Stamp.Size && !found.Rebuildable {
			bytes += found.After.Stamp.Size
		}
	}
	const quickBytes = 8 << 20
	if how == inPassing && bytes > quickBytes && bytes <= c.history.Room() {
		return nil, done, errLater
	}
	if c.areas[0].live {
		nofollow.Outwait(c.newest)
	}
	into.View, ongoing, err = c.keep(f)
	into.Real = slices.Clone(c.causes.outside)
	return ongoing, done, err
}

// recorded starts afresh after a step, or after finding that none is needed.
func (c *Clone) recorded(entry *history.Entry) {
	if c.history.Headless {
		// It came before the steps that there are, so it gets none.
		for _, change := range entry.View {
			c.history.Head.Set(change.Root, change.Path, change.After)
		}
		c.history.Headless = false
		_ = c.history.SaveHead() // The next Open would take it in again.
	}
	for _, activity := range slices.Concat(c.ended, c.running) {
		if entry.Step.ID != 0 && (!activity.Idle || entry.Step.Kind == timeline.Background) {
			activity.Step = entry.Step.ID
		}
	}
	if c.company() >= stillRunning {
		c.noteJobFiles(entry.View)
	}
	c.forgetJobFiles(entry)
	c.noteWriters()
	for _, activity := range c.ended {
		c.release(activity)
	}
	c.ended, c.causes.outside, c.unwatched = nil, nil, false
	for _, a := range c.inside() {
		a.quiet = len(c.running) == 0 && !a.live
		a.releaseBases()
	}
}

// compareLingering records what the processes that guarded commands left behind have done since.
// during is the step of what else has run meanwhile.
func (c *Clone) compareLingering(during timeline.Step) {
	// Real files are the user's to change too, so they are not held against a job for long.
	const longestForReal = time.Minute
	if len(c.lingering) == 0 || slices.ContainsFunc(c.running, func(a *history.Activity) bool { return a.Guard != nil }) {
		return
	}
	busy := c.config.Sandboxes.Busy()
	for guard, since := range c.lingering {
		step := timeline.Step{Kind: timeline.Background, Label: "a background job of " + c.concealLabel(guard.Label)}
		if during.Kind != timeline.Background {
			step.Others = []string{during.Label}
		}
		changes, err := c.history.Compare(guard)
		if err == nil {
			_, err = c.recordOutside(step, withoutLaterWrites(changes, since.Add(longestForReal)))
		}
		c.tellIfUnrecorded(err)
		if err != nil {
			continue
		}
		c.forget(changes)
		if !busy || len(guard.Scope.Real) > 0 && time.Since(since) > longestForReal {
			c.history.Drop(guard)
			delete(c.lingering, guard)
		}
	}
}

// withoutLaterWrites leaves out the real files that were written after a time, each with its git folder or
// database. A deletion has no time, but its undo takes nothing from anyone.
func withoutLaterWrites(changes []history.Change, limit time.Time) []history.Change {
	late := map[history.Place]bool{}
	for _, change := range changes {
		if change.Root != "" && change.After.Stamp.ChangeTime > limit.UnixNano() {
			late[change.Line()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(change history.Change) bool { return late[change.Line()] })
}

// forget keeps changes that have a step from getting another.
func (c *Clone) forget(changes []history.Change) {
	for guard := range c.lingering {
		guard.Forget(changes)
	}
}

// append is history.Record, for a step whose edits may move files of the project.
func (c *Clone) append(entry *history.Entry) (*timeline.Step, error) {
	c.beforeMoving(entry.Edits)
	step, err := c.history.Record(entry)
	if err == nil {
		entry.Step = *step
	}
	return step, err
}

func (c *Clone) beforeMoving(edits []journal.Edit) {
	for _, a := range c.inside() {
		if slices.ContainsFunc(edits, func(edit journal.Edit) bool { return relpath.Holds(a.path, filepath.Join(edit.Root, edit.Path)) }) {
			a.ledger.Moving, a.dirty = true, true
			a.saveLedger(true)
		}
	}
}

func (c *Clone) concealLabel(label string) string {
	return string(c.areas[0].masks.Conceal([]byte(label)))
}
