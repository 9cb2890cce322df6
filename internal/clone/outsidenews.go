package clone

import (
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// LeftOutside completes what an automatic apply left: it adds the new changes
// outside the project, and drops what has waited for their sake since an earlier one.
func (c *Clone) LeftOutside(left []Left) ([]Left, error) {
	found, err := c.newsOutside()
	if err != nil {
		return left, err
	}
	isTied := func(one Left) bool { return one.Reason == Held && strings.HasSuffix(one.Detail, outside.Reason) }
	waiting := map[string]bool{}
	for _, one := range left {
		if isTied(one) {
			waiting[one.Path] = true
		}
	}
	left = append(slices.DeleteFunc(left, func(one Left) bool { return isTied(one) && c.around.Waiting[one.Path] }), found...)
	slices.SortFunc(left, func(a, b Left) int { return relpath.Compare(a.Path, b.Path) })
	if maps.Equal(waiting, c.around.Waiting) {
		return left, nil
	}
	c.around.Waiting = waiting
	return left, c.saveSurroundings()
}

// NoticeOutside tells of the new changes outside the project.
func (c *Clone) NoticeOutside() error {
	found, err := c.newsOutside()
	var lines []string
	for _, one := range found {
		lines = append(lines, one.Path)
	}
	if lines != nil {
		c.notify("see `parcaictl status`; `parcaictl apply --include-held PATH` brings it to the host",
			"written %s, and so far only in the session: %s", outside.Reason, history.ListSome(lines))
	}
	return err
}

// newsOutside returns a line for each change outside the project that it has not
// returned before. Its cost does not grow with those, nor with what was applied.
func (c *Clone) newsOutside() (found []Left, err error) {
	for _, a := range c.outside {
		items, err := a.scanNews(c.around.Told)
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			if it.path == it.whole {
				found = append(found, leftOutside(it))
			}
		}
	}
	if found == nil {
		return nil, nil
	}
	for _, one := range found {
		c.around.Told[one.Path] = true
	}
	return found, c.saveSurroundings()
}

func leftOutside(it *item) Left {
	left := Left{Reason: Held, Detail: outside.Reason}
	if it.denied {
		left = Left{Reason: Denied, Detail: deniedDetail}
	} else if it.state == track.Conflict {
		left = it.outsideObstacle(Left{Reason: Conflict})
	}
	left.Path = it.line()
	return left
}

func (a *area) scanNews(told map[string]bool) ([]*item, error) {
	const quickEntries = 200
	o := a.outside
	var part track.Scope
	if o.watcher != nil {
		if report := o.watcher.Take(); !report.Incomplete {
			part = track.Scope{}
			part.Add(slices.Collect(maps.Keys(report.Paths))...)
		}
	}
	if o.large && o.watcher == nil && !a.config.blind {
		rules := o.rules
		o.watcher = watch.Start(a.layer.Path(), func(folder string) bool { return !rules.Enters(folder) }, func() {})
	}
	s := outsideScanner{area: a, passOver: told}
	err := s.scan(part)
	o.large = s.visited > quickEntries
	return s.items, err
}

// forgetUnstaged keeps only what concerns the changes of a whole scan.
func (c *Clone) forgetUnstaged(items []*item) error {
	lines := map[string]bool{}
	for _, it := range items {
		if it.path == it.whole {
			lines[it.line()] = true
		}
	}
	told, worktrees := len(c.around.Told), len(c.around.Worktrees)
	maps.DeleteFunc(c.around.Told, func(line string, _ bool) bool { return !lines[line] })
	maps.DeleteFunc(c.around.Worktrees, func(name string, _ bool) bool { return !c.writtenOutside(name).Exists() })
	if worktrees != len(c.around.Worktrees) {
		c.renewRules()
	} else if told == len(c.around.Told) {
		return nil
	}
	return c.saveSurroundings()
}
