package clone

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// What a job keeps writing, such as a server's log or database, is ongoing. It stays out of the steps of
// commands, which could otherwise not be undone, and gets a step only where a command might destroy it.

// jobFile says how many steps a job's writes to a path have had, and when the last was.
type jobFile struct {
	steps int
	last  time.Time
	// commands were running at the last, and may have been the writer. It is nil once a job is known to be.
	commands []*history.Activity
}

// company says who may have written what a cut has found.
type company uint8

const (
	// alone is one command that has ended, and nothing else.
	alone company = iota
	// besideOthers is a command that has ended, or whatever ran beside it.
	besideOthers
	// stillRunning is commands that go on.
	stillRunning
	// onlyJobs is no command.
	onlyJobs
)

func (c *causes) company() company {
	isCommand := func(a *history.Activity) bool { return !a.Idle }
	mayWrite := func(a *history.Activity) bool { return !a.Silent }
	switch {
	case len(c.ended) == 1 && isCommand(c.ended[0]) && !c.ended[0].BesideJob && !slices.ContainsFunc(c.running, mayWrite):
		return alone
	case slices.ContainsFunc(c.ended, isCommand):
		return besideOthers
	case c.isCommandRunning():
		return stillRunning
	}
	return onlyJobs
}

// isOngoing reports a file that a job keeps writing. open has the files that processes hold.
func (it *item) isOngoing(open map[string]bool, with company, how cut) bool {
	a := it.area
	if !a.live || with == alone || it.own.Type != nofollow.File || it.gitFolder != "" {
		return false
	}
	job, last := a.recentJob(it.path), a.head.Get(a.path, it.path)
	switch {
	case it.database != "" && open[it.database]:
		return true
	case last == nil && job.steps > 0 && it.outgrowsHost():
		return true // An apply has taken it meanwhile.
	case last == nil:
		return open[it.path] && (with != stillRunning || how != atStart) // Else it is that command's output.
	case last.Stamp.Inode != it.own.Inode || it.own.Size < last.Stamp.Size:
		return job.steps > 1 && !open[it.path]
	}
	return open[it.path] || job.steps > 1 || job.steps > 0 && it.hasGrownFrom(last)
}

// recentJob is zero for a path that no job has written lately.
func (a *area) recentJob(name string) jobFile {
	if job := a.jobFiles[name]; time.Since(job.last) <= time.Minute {
		return job
	}
	return jobFile{}
}

func (it *item) outgrowsHost() bool { return it.host.HasContent() && it.own.Size > it.host.Size }

// hasGrownFrom tells a log from a file that is edited by turns, as by an agent and its formatter. A large file is not read.
func (it *item) hasGrownFrom(last *history.Version) bool {
	if last.Blob.Sum == "" || last.Stamp.Size > blob.Small {
		return it.own.Size > last.Stamp.Size
	}
	start := it.ownVersion()
	start.Stamp.Size, start.Growing = last.Stamp.Size, true
	sum, _ := blob.SumOf(start)
	return it.own.Size > last.Stamp.Size && sum == last.Blob.Sum
}

// isDue says whether a cut takes an ongoing file or database of this size, whose last step is so old.
// No command waits for a large one to be read, and reading it takes a small share of the time.
func isDue(how cut, size int64, age time.Duration) bool {
	const small, bytesPerSecond = 1 << 20, 1 << 20
	switch how {
	case atStart:
		return size <= small
	case meanwhile:
		return size > small && age > time.Minute+time.Duration(size/bytesPerSecond)*time.Second
	}
	return how == exact
}

// find sorts what a scan has found into what a cut takes, and what waits.
func (a *area) find(f *findings, fresh []*item, reverted []string, with company, how cut) {
	var open map[string]bool
	if len(fresh)+len(reverted) > 0 {
		open, a.tagged = a.openFiles(), map[string]bool{}
	}
	a.hasWaiting = false
	// A database's files go together.
	sizes, newest := map[string]int64{}, map[string]time.Time{}
	for _, it := range fresh {
		unit := cmp.Or(it.database, it.path)
		sizes[unit] += it.own.Size
		if last := a.jobFiles[it.path].last; last.After(newest[unit]) {
			newest[unit] = last
		}
	}
	takes := func(name, unit string, ongoing bool) bool {
		due := !ongoing && how != meanwhile || ongoing && isDue(how, sizes[unit], time.Since(newest[unit]))
		if !due {
			a.unrecorded.Add(name)
			a.hasWaiting = a.hasWaiting || ongoing
		}
		return due
	}
	for _, it := range fresh {
		ongoing := it.isOngoing(open, with, how)
		if takes(it.path, cmp.Or(it.database, it.path), ongoing) {
			f.add(it, ongoing)
		}
	}
	for _, name := range reverted {
		database, _ := sqlitefile.Split(name)
		ongoing := with != alone && database != name && open[database]
		if takes(name, database, ongoing) {
			f.addReverted(a, name, ongoing)
		}
	}
}

// HasWaiting reports an ongoing file that has no step for its latest content. Record gives it one in time.
func (c *Clone) HasWaiting() bool {
	return slices.ContainsFunc(c.inside(), func(a *area) bool { return a.hasWaiting })
}

// noteWriters remembers the commands that may have had a hand in the ongoing files.
func (c *Clone) noteWriters() {
	const most = 8
	for _, activity := range c.ended {
		if !activity.Idle && !slices.Contains(c.writers, activity.Label) {
			c.writers = append(c.writers, activity.Label)
		}
	}
	c.writers = c.writers[max(len(c.writers)-most, 0):]
}

// recordOngoing makes the step for ongoing files, if the cut has taken any.
func (c *Clone) recordOngoing(changes []history.Change) (err error) {
	if len(changes) > 0 {
		step := history.Cause(c.running)
		step.Kind, step.Turn, step.Ongoing = timeline.Background, "", true
		step.Others = append(step.Others, c.writers...)
		_, err = c.append(&history.Entry{Step: step, Contents: history.Contents{View: changes}})
		c.noteJobFiles(changes)
	}
	if !c.HasWaiting() {
		c.writers = nil
	}
	return err
}

// foldOngoing leaves one ongoing step of each job in a list, the first.
func foldOngoing(steps []timeline.Step) (folded []timeline.Step) {
	listed := map[string]bool{}
	for _, step := range steps {
		if !step.Ongoing || !listed[step.Label] {
			folded = append(folded, step)
		}
		listed[step.Label] = listed[step.Label] || step.Ongoing
	}
	return folded
}

func (c *Clone) noteJobFiles(changes []history.Change) {
	const most = 1000
	a := c.areas[0]
	if !a.live || len(a.jobFiles) > most || a.jobFiles == nil {
		a.jobFiles = map[string]jobFile{}
	}
	commands := slices.DeleteFunc(slices.Clone(c.running), func(a *history.Activity) bool { return a.Idle })
	for _, change := range changes[:min(len(changes), most)] {
		if !a.live || change.Root != a.path {
			continue
		}
		before := a.jobFiles[change.Path]
		job := jobFile{steps: before.steps + 1, last: time.Now()}
		if len(commands) > 0 && (before.steps == 0 || before.commands != nil) {
			job.commands = commands
		}
		a.jobFiles[change.Path] = job
	}
}

// forgetJobFiles follows a step, so that what a command wrote is not taken for a job's file.
func (c *Clone) forgetJobFiles(entry *history.Entry) {
	files := c.areas[0].jobFiles
	if c.company() < stillRunning && entry.Step.Kind != timeline.Apply {
		for _, change := range entry.View {
			delete(files, change.Path)
		}
	}
	maps.DeleteFunc(files, func(_ string, job jobFile) bool {
		return slices.ContainsFunc(job.commands, func(a *history.Activity) bool { return slices.Contains(c.ended, a) })
	})
}
