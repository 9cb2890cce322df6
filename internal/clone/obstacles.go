package clone

// patience is how often a file may change under an apply before it is left.
const patience = 2

// obstacles returns what keeps an item from being applied, leaving its neighbours aside.
func (c *Clone) obstacles(items []*item, options ApplyOptions, open map[*area]map[string]bool, restless map[string]int) func(*item) Left {
	ofWhole := map[*item]Left{}
	for _, members := range byGitFolder(items) {
		obstacle := c.gitObstacle(members, options, open, restless)
		for _, it := range members {
			ofWhole[it] = obstacle
		}
	}
	return func(it *item) Left {
		switch {
		case it.denied:
			return Left{Reason: Denied, Detail: deniedDetail}
		case it.state == conflict && options.Prefer != CloneSide:
			return Left{Reason: Conflict, Detail: "changed on the host too"}
		case !options.IncludeHeld && it.heldReason() != "":
			return Left{Reason: Held, Detail: it.heldReason()}
		}
		switch unmaskable := it.unmaskObstacle(); {
		case unmaskable != "":
			return Left{Reason: Denied, Detail: unmaskable}
		case ofWhole[it].Reason != 0:
			return ofWhole[it]
		case options.Automatic && open[it.area][it.path] || restless[it.shown()] >= patience:
			return Left{Reason: Busy, Detail: "still being written"}
		}
		return Left{}
	}
}

// gitObstacle returns what keeps a whole git folder from being applied.
func (c *Clone) gitObstacle(members []*item, options ApplyOptions, open map[*area]map[string]bool, restless map[string]int) Left {
	for _, it := range members {
		if it.area.live && (isLock(it.path) && it.own.Exists() || open[it.area][it.path]) || restless[it.shown()] >= patience {
			return Left{Reason: Busy, Detail: "git is still at work"}
		}
	}
	if !options.IncludeHeld {
		if why := c.unfitForHistory(members); why != "" {
			return Left{Reason: Held, Detail: why}
		}
	}
	return Left{}
}
