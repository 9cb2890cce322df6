package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/docker/go-units"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

const (
	day = 24 * time.Hour
	// A step goes after maxAge, unless it is one of the newest few.
	maxAge, alwaysKept = 14 * day, 100
	// large is the size from which content can go by itself. Smaller content goes with its step.
	large = 1 << 20

	// RaiseBudget is the next step where the history has no room.
	RaiseBudget = `raise "history": {"budget": ...} in the configuration`
)

// Usage is what pruning remembers. It is stored.
type Usage struct {
	// Budget is the configured one, or 0.
	Budget int64
	// Bytes is at least the space that pruning could free.
	Bytes int64
	// Due is the time of the next daily sweep.
	Due time.Time
	// Announced says when the user was told that each lot will go.
	Announced map[string]time.Time
}

// pruning is what is not stored, so a restart sweeps and warns again.
type pruning struct {
	// sweepAt puts the next sweep off until Usage.Bytes has passed it.
	sweepAt int64
	// warned names the lots in a warning that has not reached the user yet.
	warned []string
}

// SetBudget sets the bytes that the history may take. With 0 it takes a twentieth of the disk.
func (h *History) SetBudget(bytes int64) {
	if usage := &h.Head.Usage; usage.Budget != bytes {
		usage.Budget, h.sweepAt, h.Head.dirty = bytes, 0, true
	}
}

func (h *History) space() (budget, total, free int64) {
	total, free, _ = h.steps.Space()
	return cmp.Or(h.Head.Usage.Budget, total/20), total, free
}

// Room is how much large content one step may copy.
func (h *History) Room() int64 {
	const usual = 16 << 20 // For so little, a full disk puts the step off rather than leave a file out.
	budget, _, free := h.space()
	return min(budget, max(free/2, usual))
}

// lot is what pruning takes at once: large content, or else a step with all that is left of it.
type lot struct {
	// files are below the timeline's folder. The first names the lot.
	files []string
	bytes int64
	// precious says that not all of it can be rebuilt.
	precious bool
	// steps could not be undone in full without it, and newest is the last that uses it at all.
	steps  []uint64
	newest uint64
	// shown is a path that it holds, or "" for a step.
	shown string
}

// rank puts large content before any step: what can be rebuilt first, then the largest, by factors of four.
func (l *lot) rank() int {
	switch {
	case l.shown == "":
		return 0
	case l.precious:
		return bits.Len64(uint64(l.bytes)) / 2
	}
	return 64
}

// chooseToDrop returns the lots that free some bytes. Of one rank, the oldest go first.
func chooseToDrop(lots []*lot, excess int64) []*lot {
	slices.SortFunc(lots, func(a, b *lot) int {
		return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.newest, b.newest), cmp.Compare(a.files[0], b.files[0]))
	})
	count := 0
	for ; count < len(lots) && excess > 0; count++ {
		excess -= lots[count].bytes
	}
	return lots[:count]
}

// Prune keeps the history within its budget. With idle, it also does the day's sweep.
func (h *History) Prune(now time.Time, idle bool) {
	usage := &h.Head.Usage
	if usage.Due.IsZero() && h.LastID() <= 1 {
		usage.Due = now.Add(day) // A new history has nothing to sweep.
	}
	budget, _, _ := h.space()
	if h.Headless || usage.Bytes <= max(budget, h.sweepAt) && (!idle || now.Before(usage.Due)) {
		return
	}
	if err := h.sweep(now); err != nil {
		h.notify("", "cannot prune the history: %v", err)
	}
}

// Told says that the notices so far have reached the user. That starts the day that a warning gives.
func (h *History) Told(now time.Time) {
	for _, name := range h.warned {
		h.Head.Usage.Announced[name], h.Head.dirty = now, true
	}
	h.warned = nil
}

func (h *History) sweep(now time.Time) error {
	usage := &h.Head.Usage
	// The head must not need the steps that go. But a full disk must not keep them.
	_ = h.SaveHead()
	lots, total := h.weigh()
	old, err := h.old(lots, now), error(nil)
	for _, l := range old {
		err = errors.Join(err, h.drop(l))
	}
	if len(old) > 0 {
		lots, total = h.weigh()
	}
	budget, disk, free := h.space()
	doomed := chooseToDrop(lots, total-budget)
	// The user has a day to act, even on one huge accident. A flood or a full disk cannot wait so long.
	var largest int64
	for _, l := range doomed {
		largest = max(largest, l.bytes)
	}
	pressed := len(doomed) > 0 && (free < disk/20 || total-largest > 2*budget)
	due, news := h.announce(doomed, now, pressed)
	for _, l := range due {
		err = errors.Join(err, h.drop(l))
	}
	if len(due) > 0 {
		_, total = h.weigh()
	}
	usage.Bytes, usage.Due, h.sweepAt, h.Head.dirty = total, now.Add(day), total+budget/10, true
	when := "in a day, or sooner if space runs short"
	if pressed {
		when, h.sweepAt = "as soon as the next step", total
	}
	if what := describeLots(due); what != "" {
		h.notify("", "the history has dropped %s", what)
	}
	if what := describeLots(news); what != "" {
		h.notify("undo those steps before then, or "+RaiseBudget, "the history is over its budget of %s, and will drop %s %s", units.BytesSize(float64(budget)), what, when)
	}
	return errors.Join(err, h.SaveHead())
}

// old returns the lots of the steps that go for their age.
func (h *History) old(lots []*lot, now time.Time) []*lot {
	steps, isOld := h.Steps(), map[uint64]bool{}
	for _, step := range steps[min(alwaysKept, len(steps)):] {
		isOld[step.ID] = now.Sub(step.Time) > maxAge
	}
	return slices.DeleteFunc(slices.Clone(lots), func(l *lot) bool { return l.shown != "" || !isOld[l.newest] })
}

// announce returns the doomed lots that may go now, and those that the user must be warned of first.
func (h *History) announce(doomed []*lot, now time.Time, pressed bool) (due, news []*lot) {
	usage, announced := &h.Head.Usage, map[string]time.Time{}
	if pressed {
		h.Told(now) // Nobody may be listening.
	}
	h.warned = nil
	for _, l := range doomed {
		since, known := usage.Announced[l.files[0]]
		switch {
		case len(l.steps) == 0 || known && (pressed || now.Sub(since) >= day):
			due = append(due, l)
		case known:
			announced[l.files[0]] = since
		default:
			news, h.warned = append(news, l), append(h.warned, l.files[0])
		}
	}
	usage.Announced = announced
	return due, news
}

func describeLots(lots []*lot) string {
	var names []string
	for _, l := range lots {
		if l.shown == "" {
			names = append(names, fmt.Sprint("step ", l.newest))
		} else if len(l.steps) > 0 {
			names = append(names, fmt.Sprintf("step %d's copy of %s (%s)", l.steps[0], l.shown, units.BytesSize(float64(l.bytes))))
		}
	}
	return ListSome(names)
}

func (h *History) drop(l *lot) (err error) {
	if l.shown == "" {
		return h.Remove(l.newest)
	}
	// First, so that no step promises what is gone.
	for _, id := range l.steps {
		if step, found := h.Find(id); found && !step.Dropped {
			step.Dropped = true
			err = errors.Join(err, h.Revise(step))
		}
	}
	for _, file := range l.files {
		if failure := h.steps.Unlink(file); !nofollow.IsGone(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// files lists where a version's content lies, and its base's.
func (v Version) files() (files []string) {
	if v.Blob.File != "" {
		files = append(files, path.Join(blobFolder, v.Blob.File))
	}
	if v.Kept != "" {
		files = append(files, v.Kept)
	}
	if v.Base != nil {
		files = append(files, v.Base.files()...)
	}
	return files
}

// inUse is the content of what is staged or guarded now, which never goes.
func (h *History) inUse() map[string]bool {
	used := map[string]bool{}
	add := func(version Version) {
		for _, file := range version.files() {
			used[file] = true
		}
	}
	for root := range h.Head.Roots {
		for _, version := range h.Head.Below(root, ".") {
			add(*version)
		}
	}
	for g := range h.guards {
		for _, file := range slices.Concat(g.Files, g.found) {
			add(file.Before)
			add(file.After)
		}
	}
	return used
}

// weigh returns all that could go, and removes the content that nothing names.
func (h *History) weigh() (lots []*lot, total int64) {
	used, byFile := h.inUse(), map[string]*lot{}
	// A step stays while the clone or a later step has a use for a file in its folder.
	pinned := map[string]bool{}
	pin := func(files ...string) {
		for _, file := range files {
			pinned[path.Dir(file)] = true
		}
	}
	pin(slices.Collect(maps.Keys(used))...)
	for i, step := range h.Steps() {
		folder := strconv.FormatUint(step.ID, 10)
		stays := i == 0 || pinned[folder]
		contents, err := h.Read(step.ID)
		if err != nil {
			continue
		}
		whole := &lot{files: []string{folder}, bytes: overhead(contents), steps: []uint64{step.ID}, newest: step.ID}
		small := &lot{newest: step.ID}
		for _, change := range slices.Concat(contents.View, contents.Real) {
			needed := change.Before.On(nil).files()
			for _, file := range slices.Concat(change.Before.files(), change.After.files()) {
				if used[file] {
					continue
				}
				if byFile[file] == nil {
					byFile[file], lots = h.lotFor(file, small, lots)
				}
				byFile[file].note(step, change, slices.Contains(needed, file), h.Project)
			}
			pin(needed...)
		}
		// An apply of many small files is large too.
		if small.bytes >= 16*large {
			lots = append(lots, small)
		} else {
			whole.bytes += small.bytes
		}
		if stays {
			total += whole.bytes
		} else {
			lots = append(lots, whole)
		}
	}
	for _, l := range lots {
		total += l.bytes
	}
	h.removeUnnamed(func(file string) bool { return used[file] || byFile[file] != nil })
	return lots, total
}

// overhead is about the space that a step takes without its content.
func overhead(contents Contents) int64 {
	return 12<<10 + 256*int64(len(contents.View)+len(contents.Real))
}

// lotFor adds a lot of its own to lots for a large file, and any other file to small.
func (h *History) lotFor(file string, small *lot, lots []*lot) (*lot, []*lot) {
	bytes, _, _ := h.steps.Usage(file)
	if bytes >= large {
		own := &lot{files: []string{file}, bytes: bytes, newest: small.newest}
		return own, append(lots, own)
	}
	small.files, small.bytes = append(small.files, file), small.bytes+bytes
	return small, lots
}

func (l *lot) note(step timeline.Step, change Change, needed bool, project string) {
	l.shown, l.precious = cmp.Or(l.shown, change.Line().Shown(project)), l.precious || !change.Rebuildable
	if needed && step.Stands() && (len(l.steps) == 0 || l.steps[len(l.steps)-1] != step.ID) {
		l.steps = append(l.steps, step.ID)
	}
}

func (h *History) removeUnnamed(named func(file string) bool) {
	// A step that cannot be read may be mended.
	if len(h.Damage()) > 0 {
		return
	}
	names, _ := h.store.Dir().Names()
	for _, name := range names {
		if !named(path.Join(blobFolder, name)) {
			_ = h.store.Dir().Unlink(name)
		}
	}
}
