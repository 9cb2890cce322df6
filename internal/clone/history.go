package clone

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
)

func historyDir(sessionDir string) string { return filepath.Join(sessionDir, "timeline") }

// WasInterrupted reports whether Recover has more to do than pruning.
func WasInterrupted(sessionDir string) bool { return history.WasInterrupted(historyDir(sessionDir)) }

func openHistory(config Config, notify func(problem.Notice)) (*history.History, error) {
	return history.Open(history.Config{
		Folder: historyDir(config.Dir), Home: config.Home, Project: config.Project, GitDir: config.Git.CommonDir,
		Progress: config.Progress, Notify: notify,
	})
}

// Recover ends the work that a crash interrupted in a session that is not open, and prunes its history.
func Recover(config Config) (notices []problem.Notice, err error) {
	if !Exists(config.Dir) {
		return nil, nil
	}
	steps, err := openHistory(config, func(notice problem.Notice) { notices = append(notices, notice) })
	if err != nil {
		return nil, err
	}
	defer steps.Close()
	steps.Prune(time.Now(), true)
	return notices, nil
}

// SetBudget is history.SetBudget.
func (c *Clone) SetBudget(bytes int64) { c.history.SetBudget(bytes) }

// Stranded returns the folders whose files no undo can reach.
func (c *Clone) Stranded() []string { return c.history.Stranded() }

// NoticeDamagedSteps tells again of the steps that the timeline leaves out.
func (c *Clone) NoticeDamagedSteps() {
	for _, notice := range c.history.Damage() {
		c.tell(notice)
	}
}

// Steps records what is due, and lists the steps, newest first.
func (c *Clone) Steps() []timeline.Step {
	c.Record()
	return c.history.Steps()
}

// InEffect reports whether a step has not been undone, or has been redone since.
func (c *Clone) InEffect(id uint64) bool {
	step, found := c.history.Find(id)
	return found && (step.Stands() || !c.InEffect(step.ReversedBy))
}

// PathsOf lists what a step has changed, relative to the project. For a checkpoint, and past limit, it lists nothing.
func (c *Clone) PathsOf(step timeline.Step, limit int) []string {
	if step.Kind == timeline.Checkpoint || step.Count > limit {
		return nil
	}
	contents, _ := c.history.Read(step.ID)
	return contents.Lines(c.config.Project)
}

func (c *Clone) lastStepHas(name string) bool {
	step, found := c.history.Find(c.history.LastID())
	if !found {
		return false
	}
	contents, _ := c.history.Read(step.ID)
	return slices.ContainsFunc(contents.All(), func(change history.Change) bool { return change.Full() == name })
}
