package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

const mib = 1 << 20

func TestChooseToDrop(t *testing.T) {
	for _, test := range []struct {
		excess int64
		want   string
	}{
		{0, ""},
		{1, "cache"},
		{2*mib + 1, "cache huge"},
		{902*mib + 1, "cache huge older"},
		{913 * mib, "cache huge older newer"},
		{913*mib + 1, "cache huge older newer 1"},
		{1 << 40, "cache huge older newer 1 2"},
	} {
		content := func(name string, bytes int64, newest uint64) *lot {
			return &lot{files: []string{name}, shown: name, bytes: bytes, newest: newest, precious: name != "cache"}
		}
		lots := []*lot{
			{files: []string{"2"}, bytes: 15 * mib, newest: 2}, {files: []string{"1"}, bytes: 100, newest: 1},
			content("newer", 6*mib, 4), content("older", 5*mib, 3), content("huge", 900*mib, 5), content("cache", 2*mib, 6),
		}
		var names []string
		for _, l := range chooseToDrop(lots, test.excess) {
			names = append(names, l.files[0])
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("to free %d: got %q, want %q", test.excess, got, test.want)
		}
	}
}

// pruned is a history whose steps and clock the test makes.
type pruned struct {
	*History
	t     *testing.T
	files *nofollow.Dir
	now   time.Time
	said  string
}

func newPruned(t *testing.T, budget int64) *pruned {
	p := &pruned{t: t, now: time.Now()}
	var err error
	p.files, err = nofollow.Open(t.TempDir())
	p.check(err)
	t.Cleanup(p.files.Close)
	if total, free, _ := p.files.Space(); free < total/20 {
		t.Skip("on a disk that is nearly full, pruning does not wait")
	}
	p.open(t.TempDir())
	p.SetBudget(budget)
	return p
}

func (p *pruned) open(folder string) {
	var err error
	p.History, err = Open(Config{
		Folder: folder, Project: "/project", Progress: func(string, int, int) error { return nil },
		Notify: func(notice problem.Notice) { p.said += notice.Message + "\n" },
	})
	p.check(err)
	p.t.Cleanup(p.Close)
	p.Headless = false
}

func (p *pruned) check(results ...error) {
	p.t.Helper()
	if err := errors.Join(results...); err != nil {
		p.t.Fatal(err)
	}
}

// write records a step that stages so many new bytes, or with 0 removes the file.
func (p *pruned) write(name string, size int) uint64 {
	change := Change{Place: Place{Root: p.Project, Path: name, Rebuildable: name == "cache"}}
	if last := p.Head.Get(p.Project, name); last != nil {
		change.Before = *last
	}
	if size > 0 {
		content := make([]byte, size)
		_, err := rand.Read(content)
		p.check(err, os.WriteFile(filepath.Join(p.files.Path(), name), content, 0o600))
		file := p.files.Version(name)
		change.After = Version{Stamp: file.Stamp, Base: &Base{}}
		p.check(p.Keep([]*Copy{{From: file, Into: &change.After}}, false))
	}
	return p.record(&Entry{Contents: Contents{View: []Change{change}}})
}

func (p *pruned) record(entry *Entry) uint64 {
	entry.Step.Kind = timeline.Command
	step, err := p.Record(entry)
	p.check(err)
	p.Prune(p.now, false)
	return step.ID
}

// lose records the making and the removal of a file, and returns the step that can bring it back.
func (p *pruned) lose(name string, size int) uint64 {
	p.write(name, size)
	return p.write(name, 0)
}

func (p *pruned) wait(span time.Duration) {
	p.now = p.now.Add(span)
	p.Prune(p.now, true)
}

// hear wants the notices since the last call to have some words, or with "" to be none.
func (p *pruned) hear(want string) {
	p.t.Helper()
	if !strings.Contains(p.said, want) || want == "" && p.said != "" {
		p.t.Errorf("it said %q, want %q", p.said, want)
	}
	p.said = ""
	p.Told(p.now)
}

// expectKept also wants each step to promise just what it can do.
func (p *pruned) expectKept(want bool, ids ...uint64) {
	p.t.Helper()
	for _, id := range ids {
		contents, err := p.Read(id)
		p.check(err)
		_, err = p.Fetch(contents.View[0].Before)
		if step, _ := p.Find(id); (err == nil) != want || step.Dropped == want {
			p.t.Errorf("step %d: dropped is %t, and its content gives %v", id, step.Dropped, err)
		}
	}
}

func (p *pruned) expectBlobs(want int) {
	p.t.Helper()
	if names, _ := p.store.Dir().Names(); len(names) != want {
		p.t.Errorf("the store has %d files, want %d", len(names), want)
	}
}

func TestALargeStepGoesAloneADayAfterTheWarning(t *testing.T) {
	p := newPruned(t, 4*mib)
	var small []uint64
	for range 7 {
		small = append(small, p.lose("small", mib/2))
	}
	p.hear("")
	big := p.lose("big", 3*mib)
	p.hear("over its budget of 4MiB, and will drop step 16's copy of big (3MiB) in a day")
	small = append(small, p.lose("small", 10))
	p.wait(23 * time.Hour)
	p.hear("")
	p.expectKept(true, big)
	p.wait(2 * time.Hour)
	p.hear("has dropped step 16's copy of big")
	p.check(p.SaveHead())
	p.open(p.Folder)
	p.expectKept(false, big)
	p.expectKept(true, small...)
}

func TestAWarningThatNobodyHeardIsGivenAgain(t *testing.T) {
	p := newPruned(t, 4*mib)
	first, second := p.lose("a", 3*mib), p.lose("b", 3*mib)
	p.wait(2 * day)
	p.open(p.Folder)
	p.said = ""
	p.wait(2 * day)
	p.hear("will drop step 2's copy of a")
	p.expectKept(true, first, second)
}

func TestARaisedBudgetSparesWhatWasToGo(t *testing.T) {
	p := newPruned(t, 4*mib)
	first, second := p.lose("a", 3*mib), p.lose("b", 3*mib)
	p.hear("will drop")
	p.SetBudget(8 * mib)
	p.wait(2 * day)
	p.hear("")
	p.expectKept(true, first, second)
}

func TestWhatCanBeRebuiltGoesFirst(t *testing.T) {
	p := newPruned(t, 6*mib)
	work, cache := p.lose("work", 5*mib), p.lose("cache", 2*mib)
	p.hear("copy of cache")
	p.wait(day)
	p.expectKept(true, work)
	p.expectKept(false, cache)
}

func TestAFloodDoesNotWaitADayButIsWarnedOf(t *testing.T) {
	p := newPruned(t, 2*mib)
	ids := []uint64{p.lose("small", 10)}
	for range 8 {
		ids = append(ids, p.lose("big", mib+mib/2))
	}
	p.expectKept(true, ids[0], ids[8])
	p.expectKept(false, ids[1:6]...)
	for _, id := range ids[1:6] {
		first, _, _ := strings.Cut(p.said, fmt.Sprintf("step %d's", id))
		if line := first[strings.LastIndex(first, "\n")+1:]; !strings.Contains(line, "will drop") {
			t.Errorf("step %d went without a warning:\n%s", id, p.said)
		}
	}
}

func TestSmallStepsGoOldestFirst(t *testing.T) {
	p := newPruned(t, mib)
	p.lose("a", 400<<10)
	kept := []uint64{p.lose("b", 400<<10), p.lose("c", 400<<10)}
	p.wait(day)
	p.hear("will drop step 1, step 2 in a day")
	p.wait(day)
	p.hear("has dropped step 1, step 2\n")
	p.expectKept(true, kept...)
	p.expectBlobs(2)
}

func TestOldStepsGoButNotWhatIsStaged(t *testing.T) {
	p := newPruned(t, 4*mib)
	p.write("big", 3*mib)
	p.write("bigger", 3*mib+1)
	p.lose("gone", 10)
	// As after the undo of a discard, the staged version is a file in an older step's folder.
	place := Place{Root: p.Project, Path: "linked"}
	p.check(os.WriteFile(filepath.Join(p.files.Path(), "linked"), []byte("work"), 0o600))
	discard := &Entry{Contents: Contents{View: []Change{{Place: place}}}, Outgoing: map[int]nofollow.Version{0: p.files.Version("linked")}}
	holder := p.record(discard)
	p.record(&Entry{Contents: Contents{View: []Change{{Place: place, After: discard.View[0].Before.On(&Base{})}}}})
	for i := range alwaysKept {
		p.write(fmt.Sprint(i), 20)
	}
	p.wait(maxAge - time.Hour)
	if count := len(p.Steps()); count != alwaysKept+6 {
		t.Errorf("%d steps are left before their time", count)
	}
	p.wait(2 * day)
	p.hear("")
	if steps := p.Steps(); len(steps) != alwaysKept+1 || steps[alwaysKept].ID != holder {
		t.Errorf("%d steps are left", len(steps))
	}
	p.expectBlobs(alwaysKept + 2)
	p.open(p.Folder)
	p.expectKept(true, p.write("big", 0), p.write("bigger", 0), p.write("linked", 0))
}

func TestUnnamedContentGoesUnlessADamagedStepMayNameIt(t *testing.T) {
	p := newPruned(t, 0)
	id := p.lose("a", 10)
	p.check(os.WriteFile(filepath.Join(p.store.Dir().Path(), "new-left-by-a-crash"), nil, 0o600))
	p.wait(2 * day)
	p.expectBlobs(1)
	for _, id := range []uint64{id - 1, id} {
		p.check(os.Truncate(filepath.Join(p.Dir(id), changesFile), 5))
	}
	p.wait(2 * day)
	p.hear("step 2 cannot be undone")
	p.expectBlobs(1)
}

func TestChooseToStore(t *testing.T) {
	file := func(need Need, size, space int64) *Copy {
		return &Copy{From: nofollow.Version{Stamp: stamp{Size: size}}, Need: need, space: space}
	}
	copies := []*Copy{file(OnlyCopy, 9*mib, 9*mib), file(OnlyCopy, 2*mib, 2*mib), file(OnlyCopy, 1<<40, mib), file(Spare, 1<<40, 0), file(Rebuildable, 10, 10)}
	chooseToStore(slices.Clone(copies), 10*mib)
	for i, want := range []bool{false, true, true, false, true} {
		if c := copies[i]; c.store != want || c.TooLarge != (i == 0) {
			t.Errorf("%d: stored %t, too large %t", i, c.store, c.TooLarge)
		}
	}
}
