package clone

import (
	"cmp"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/problem"
)

// patience is how often a file may change under an apply before it is left.
const patience = 2

// obstacles returns what keeps an item from being applied, leaving its neighbours aside.
func (c *Clone) obstacles(items []*item, host *hostFiles, options ApplyOptions, restless map[string]int) func(*item) Left {
	ofWhole, open := map[*item]Left{}, c.openFiles()
	for _, members := range byGitFolder(items) {
		obstacle := c.lastGitObstacle(members, host, options, restless)
		for _, it := range members {
			ofWhole[it] = obstacle
		}
	}
	return func(it *item) Left {
		if it.denied {
			return Left{Reason: Denied, Detail: deniedDetail}
		}
		process, contested := "", it.state == track.Conflict && options.Prefer != CloneSide
		if it.gitFolder == "" {
			process = host.writer(it.area.host, it.path, it.host)
		}
		switch {
		case ofWhole[it].Reason == Conflict && it.heldReason() == "":
			return ofWhole[it]
		case contested:
			return conflictWith(process)
		case !options.IncludeHeld && it.heldReason() != "":
			return Left{Reason: Held, Detail: it.heldReason()}
		}
		if unmaskable := it.unmaskObstacle(); unmaskable != "" {
			return Left{Reason: Denied, Detail: unmaskable}
		}
		return cmp.Or(ofWhole[it], busyWith(process, open[it.area][it.path] || restless[it.shown()] >= patience))
	}
}

// conflictWith names the host's process that has the file open, if there is one.
func conflictWith(process string) Left {
	if process != "" {
		return Left{Reason: Conflict, Detail: "changed on the host too, and open in " + process}
	}
	return Left{Reason: Conflict, Detail: "changed on the host too"}
}

// busyWith is zero for a file that nobody is writing.
func busyWith(process string, writtenInside bool) Left {
	switch {
	case process != "":
		return Left{Reason: Busy, Detail: "open in " + process}
	case writtenInside:
		return Left{Reason: Busy, Detail: "still being written"}
	}
	return Left{}
}

// lastGitObstacle is gitObstacle for the moment of the apply, by which a git folder must stand on the host's.
func (c *Clone) lastGitObstacle(members []*item, host *hostFiles, options ApplyOptions, restless map[string]int) Left {
	obstacle := c.gitObstacle(members, options)
	if g := members[0].area.gits.staged[members[0].gitFolder]; g != nil && g.diverged && obstacle.Reason == 0 {
		obstacle = Left{Reason: Busy, Detail: cmp.Or[error](g.failure, errHostMoved).Error()}
	}
	for _, it := range filter(members, (*item).staged) {
		if restless[it.shown()] >= patience {
			obstacle = Left{Reason: Busy, Detail: errGitAtWork.detail}
		}
		if process := host.writer(it.area.host, it.path, it.host); process != "" {
			obstacle = Left{Reason: Busy, Detail: it.shown() + " is open in " + process}
		}
	}
	return obstacle
}

// gitObstacle returns what keeps a whole git folder from being applied.
func (c *Clone) gitObstacle(members []*item, options ApplyOptions) Left {
	a := members[0].area
	g := a.gits.staged[members[0].gitFolder]
	if g != nil && g.isContested() {
		next := cmp.Or(problem.HintOf(g.failure), "correct that and apply again, or take the host's with `parcaictl apply --prefer host`")
		return Left{Reason: Conflict, Detail: cannotMerge(g.failure) + "; " + next}
	}
	if operation := a.hostOperation(members); g != nil && operation != "" {
		return Left{Reason: Busy, Detail: "a " + operation + " is under way on the host; finish or abort it, and apply again"}
	}
	return c.unfitGit(members, options)
}

// unfitGit is the part of gitObstacle that lies in the clone.
func (c *Clone) unfitGit(members []*item, options ApplyOptions) Left {
	if isGitAtWork(members) {
		return Left{Reason: Busy, Detail: errGitAtWork.detail}
	}
	if !options.IncludeHeld {
		if why := c.unfitForHistory(members); why != "" {
			return Left{Reason: Held, Detail: why}
		}
	}
	return Left{}
}
