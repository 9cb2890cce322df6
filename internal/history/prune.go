package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"path"
	"slices"
	"time"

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
	// Bytes is at least the space that pruning could free. The next sweep comes when
	// that has passed both the budget and Again, or at the time Due.
	Bytes, Again int64
	Due          time.Time
	// Announced says when the user was told that each lot will go.
	Announced map[string]time.Time
}

// SetBudget sets the bytes that the history may take. With 0 it takes a twentieth of the disk.
func (h *History) SetBudget(bytes int64) {
	if usage := &h.Head.Usage; usage.Budget != bytes {
		usage.Budget, usage.Again, h.Head.dirty = bytes, 0, true
	}
}

func (h *History) space() (budget, total, free int64) {
	total, free, _ = h.steps.Space()
	return cmp.Or(h.Head.Usage.Budget, total/20), total, free
}

// Room is how much large content one step may copy.
func (h *History) Room() int64 {
	budget, _, free := h.space()
	return min(budget, free/2)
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

// chooseToDrop returns the lots that bring total down to target. Large content goes before any step:
// what can be rebuilt first, then the largest, and of like sizes the oldest.
func chooseToDrop(lots []*lot, total, target int64) []*lot {
	rank := func(l *lot) int {
		switch {
		case l.shown == "":
			return 0
		case l.precious:
			return bits.Len64(uint64(l.bytes)) / 2
		}
		return 64
	}
	slices.SortFunc(lots, func(a, b *lot) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.newest, b.newest), cmp.Compare(a.files[0], b.files[0]))
	})
	count := 0
	for ; count < len(lots) && total > target; count++ {
		total -= lots[count].bytes
	}
	return lots[:count]
}

// Prune keeps the history within its budget. With idle, it also does the day's sweep for old steps.
func (h *History) Prune(now time.Time, idle bool) {
	usage := &h.Head.Usage
	if usage.Due.IsZero() && h.LastID() <= 1 {
		usage.Due = now.Add(day) // A new history has nothing to sweep.
	}
	budget, _, _ := h.space()
	if h.Headless || usage.Bytes <= max(budget, usage.Again) && (!idle || now.Before(usage.Due)) {
		return
	}
	if err := h.sweep(now); err != nil {
		h.notify("", "cannot prune the history: %v", err)
	}
}

func (h *History) sweep(now time.Time) error {
	usage := &h.Head.Usage
	budget, disk, free := h.space()
	usage.Due, usage.Again, h.Head.dirty = now.Add(day), usage.Bytes+budget/10, true
	// The head must not need the steps that go. But a full disk must not keep them.
	err := h.SaveHead()
	steps := h.Steps()
	for _, step := range steps[min(alwaysKept, len(steps)):] {
		if now.Sub(step.Time) > maxAge {
			err = errors.Join(err, h.Remove(step.ID))
		}
	}
	lots, total := h.weigh()
	var doomed, told []*lot
	if total > budget {
		doomed = chooseToDrop(lots, total, budget/10*8)
	}
	// The user has a day to act, even on one huge accident. A flood or a full disk cannot wait so long.
	pressed := len(doomed) > 0 && (free < disk/20 || total-slices.MaxFunc(doomed, func(a, b *lot) int { return cmp.Compare(a.bytes, b.bytes) }).bytes > 2*budget)
	announced, dropped := map[string]time.Time{}, []*lot{}
	for _, l := range doomed {
		since, known := usage.Announced[l.files[0]]
		switch {
		case len(l.steps) == 0 || known && (pressed || now.Sub(since) >= day):
			err, total, dropped = errors.Join(err, h.drop(l)), total-l.bytes, append(dropped, l)
		case known:
			announced[l.files[0]] = since
		default:
			announced[l.files[0]], told = now, append(told, l)
		}
	}
	usage.Bytes, usage.Again, usage.Announced, h.Head.dirty = total, total+budget/10, announced, true
	when := "in a day, or sooner if space runs short"
	if pressed {
		when, usage.Again = "at the next step", total
	}
	if what := describeLots(dropped); what != "" {
		h.notify("", "the history has dropped %s", what)
	}
	if what := describeLots(told); what != "" {
		h.notify("undo those steps before then, or "+RaiseBudget, "the history is over its budget of %d MiB, and will drop %s %s", budget>>20, what, when)
	}
	return errors.Join(err, h.SaveHead())
}

func describeLots(lots []*lot) string {
	var names []string
	for _, l := range lots {
		if l.shown == "" {
			names = append(names, fmt.Sprint("step ", l.newest))
		} else if len(l.steps) > 0 {
			names = append(names, fmt.Sprintf("step %d's copy of %s (%d MiB)", l.steps[0], l.shown, l.bytes>>20))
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
		for _, file := range g.Files {
			add(file.Before)
		}
	}
	return used
}

// weigh returns all that could go, and removes the content that nothing names.
func (h *History) weigh() (lots []*lot, total int64) {
	const overhead = 12 << 10
	used, byFile := h.inUse(), map[string]*lot{}
	for i, step := range h.Steps() {
		contents, err := h.Read(step.ID)
		if err != nil {
			continue
		}
		whole := &lot{files: []string{fmt.Sprint(step.ID)}, bytes: overhead, steps: []uint64{step.ID}, newest: step.ID}
		// An apply of many small files is large too.
		small := &lot{newest: step.ID}
		for _, change := range slices.Concat(contents.View, contents.Real) {
			needed := change.Before.On(nil).files()
			for _, file := range slices.Concat(change.Before.files(), change.After.files()) {
				if byFile[file] == nil && !used[file] {
					byFile[file] = h.lotFor(file, small)
				}
				if l := byFile[file]; l != nil {
					l.note(step, change, slices.Contains(needed, file), h.Project)
				}
			}
		}
		if small.bytes < 16*large {
			whole.bytes, small.files = whole.bytes+small.bytes, nil
		}
		if total += whole.bytes; i > 0 {
			lots = append(lots, whole)
		}
	}
	seen := map[*lot]bool{}
	for l := range maps.Values(byFile) {
		if !seen[l] && l.files != nil {
			seen[l], lots, total = true, append(lots, l), total+l.bytes
		}
	}
	h.removeUnnamed(func(file string) bool { return used[file] || byFile[file] != nil })
	return lots, total
}

// lotFor gives a large file a lot of its own, and adds any other to small.
func (h *History) lotFor(file string, small *lot) *lot {
	bytes, _, _ := h.steps.Usage(file)
	if bytes >= large {
		return &lot{files: []string{file}, bytes: bytes, newest: small.newest}
	}
	small.files, small.bytes = append(small.files, file), small.bytes+bytes
	return small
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
