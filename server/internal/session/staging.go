package session

import (
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
)

// owner says whose the staged changes are. The record keeps ForReview for all but forApply.
type owner int

const (
	// forApply lets the next --apply take whatever is staged.
	forApply owner = iota
	// forReview keeps it for a person.
	forReview
	// lingering is forReview, while a process whose writes are not meant for --apply may still live.
	lingering
)

// staging keeps --apply and --discard from settling what someone else has staged.
type staging struct {
	pool  *pool
	store func(forReview bool) error
	owner owner
	// settlers are the commands that settle what is staged as their mode says. They share that mode,
	// and no command with another has written to the clone beside them. Some may have ended.
	settlers []*Run
	// unreviewed is staged, but was meant for --apply. It counts for all owners but forApply.
	unreviewed clone.Snapshot
	// spare is what was staged before the running --discard commands began.
	spare clone.Leftovers
}

func (st *staging) set(to owner) error {
	if err := st.store(to != forApply); err != nil {
		return err
	}
	st.owner = to
	return nil
}

// keepForReview says that what is staged from now on waits for a person. What an
// automatic apply has left stays with the next one.
func (st *staging) keepForReview(c *clone.Clone) (err error) {
	if st.owner != forApply {
		return nil
	}
	if st.unreviewed, err = c.Snapshot(); err != nil {
		return err
	}
	return st.set(forReview)
}

// leaveStaged keeps for a person what a command could not settle.
func (st *staging) leaveStaged() error { return st.set(max(st.owner, forReview)) }

// release gives the clone to --apply, unless a process lingers.
func (st *staging) release() error {
	if st.owner == lingering && st.pool.busy(onClone) {
		return nil
	}
	return st.set(forApply)
}

// claim lets a command with this mode start, or refuses it.
func (st *staging) claim(c *clone.Clone, mode policy.Mode, flag string) (err error) {
	if mode == policy.Stage {
		return st.keepForReview(c)
	}
	if slices.ContainsFunc(st.settlers, func(run *Run) bool { return run.mode == mode && st.pool.runs[run] }) {
		return nil
	}
	if st.owner != forApply {
		staged, err := c.StagedSince(st.unreviewed)
		if err != nil {
			return err
		}
		if staged {
			return problem.New("%w: %s would also %s the changes that are already staged for review", ErrRefused, flag, mode).
				Hint("run `parcaictl apply` or `parcaictl discard` first, or use another --session")
		}
	}
	if mode == policy.Apply {
		return st.release()
	}
	if err := st.requireNoWriter(c); err != nil {
		return err
	}
	if st.spare, err = c.Leftovers(); err != nil {
		return err
	}
	// If a --discard is cut short, what it leaves must not be applied by the next command.
	return st.keepForReview(c)
}

// requireNoWriter keeps --discard from a file that an earlier command's process is
// writing, since nothing tells that process's writes from the new command's.
func (st *staging) requireNoWriter(c *clone.Clone) error {
	if !st.pool.busy(onClone) {
		return nil
	}
	staged, err := c.Snapshot()
	if name, found := staged.Growing(); found && err == nil {
		return problem.New("%w: --discard would also discard %s, which a running process is writing", ErrRefused, name).
			Hint("stop that process, or use another --session")
	}
	return err
}

// admit notes a command on the clone that has started.
func (st *staging) admit(run *Run) {
	st.settlers = append(slices.DeleteFunc(st.settlers, func(other *Run) bool { return !st.pool.runs[other] }), run)
	if st.hasOtherMode(run) {
		st.settlers = nil
	}
	if run.mode != policy.Apply && st.owner == forReview {
		st.owner = lingering
	}
}

// hasOtherMode reports whether a command in another mode than the run's is running on the clone.
func (st *staging) hasOtherMode(run *Run) bool {
	for other := range st.pool.runs {
		if other.mode != run.mode && onClone(other.box) {
			return true
		}
	}
	return false
}

// apply is the automatic apply of a settler.
func (st *staging) apply(c *clone.Clone, r *Run) (clone.Outcome, error) {
	outcome, err := c.Apply(clone.ApplyOptions{Automatic: true, Cwd: r.hostCwd})
	if err == nil && len(outcome.Left) > 0 && st.owner != forApply {
		// What it left must not pass for work that awaits review.
		st.unreviewed, err = c.Snapshot()
	}
	return outcome, err
}

// settle applies, discards or keeps the changes of a command that has ended.
func (st *staging) settle(c *clone.Clone, r *Run) (*clone.Outcome, error) {
	switch {
	case r.mode == policy.Stage:
		return nil, nil
	case !slices.Contains(st.settlers, r) && r.live != nil:
		r.session.notices.tell("see `parcaictl status`; --session keeps such commands apart",
			"the latest changes stay staged, because --live was paused by an undo or by a command without --apply")
		return nil, st.leaveStaged()
	case !slices.Contains(st.settlers, r):
		r.session.notices.tell("see `parcaictl status`; --session keeps such commands apart",
			"the changes stay staged, because a command without --%s ran in this session at the same time", r.mode)
		return nil, st.leaveStaged()
	case r.mode == policy.Apply:
		outcome, err := st.apply(c, r)
		return &outcome, err
	}
	for other := range st.pool.runs {
		if other.mode == policy.Discard {
			if r.lasts {
				r.session.notices.tell(keepApart, "the changes are discarded only when `%s` ends, which shares this session", other.name())
			}
			return nil, nil // The last one discards for all.
		}
	}
	outcome, err := c.Discard(clone.DiscardOptions{Spare: st.spare, Automatic: true, Label: r.activity.Label})
	st.spare = clone.Leftovers{}
	if err == nil {
		err = st.release()
	}
	return &outcome, err
}
