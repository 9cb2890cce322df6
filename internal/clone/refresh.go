package clone

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// sync leaves out the areas outside the project, whose changes are applied or discarded only on request.
func (c *Clone) sync(depth depth) ([]*item, error) {
	var items []*item
	for _, a := range c.outside {
		a.live = false
	}
	for _, a := range c.inside() {
		a.holding = len(c.running) > 0 && depth != unrecorded
		a.commandRuns = c.isCommandRunning()
		found, err := a.sync(depth, c.areas[0])
		if err != nil {
			return nil, fmt.Errorf("cannot compare the clone with %s: %w", a.path, err)
		}
		items = append(items, found...)
		for _, notice := range a.masks.TakeNotices(a.layer.ShowsHost()) {
			c.tell(notice)
		}
	}
	if depth >= whole {
		c.forgetGitFolders(items)
		if err := c.tieInside(items); err != nil {
			return nil, err
		}
	}
	return items, errors.Join(c.rememberSecretFiles(), c.adaptIndexes(items))
}

// Refresh makes the view show the host's changes. It costs next to nothing when there are none.
func (c *Clone) Refresh() error {
	if _, err := c.sync(news); err != nil {
		return err
	}
	return c.reshowSecrets()
}

// NeedsPolling reports whether Config.Changed cannot be relied on.
func (c *Clone) NeedsPolling() bool {
	return slices.ContainsFunc(c.inside(), func(a *area) bool { return a.hostWatcher.IsBlind() })
}

// Settle writes down what commands changed, so that conflicts are told apart
// exactly even after a crash. It is meant for idle moments; final is for the last one.
func (c *Clone) Settle(final bool) error {
	depth := c.upkeep(bases)
	if final {
		depth = tidy
		for _, activity := range slices.Clone(c.running) {
			c.End(activity, false)
		}
		c.tellIfUnrecorded(c.record(exact))
	} else {
		c.Record()
	}
	_, err := c.sync(depth)
	saveLedgers(c.areas, true)
	if err == nil {
		c.history.Prune(time.Now(), true)
	}
	return errors.Join(err, c.history.SaveHead())
}

// upkeep lowers a depth to news for a copy, which knows every base already and drops nothing.
func (c *Clone) upkeep(wanted depth) depth {
	if c.areas[0].layer.ShowsHost() {
		return wanted
	}
	return news
}

// afterStep takes in what an apply, discard or undo did to either side. That
// work is done by now, so a failure here is not its failure.
func (c *Clone) afterStep() {
	defer c.history.Prune(time.Now(), false)
	c.knownChange = nil
	err := c.afterStepOutside()
	if err == nil {
		_, err = c.sync(c.upkeep(tidy))
	}
	if err == nil && c.releasePins() {
		_, err = c.sync(c.upkeep(tidy))
	}
	if err != nil {
		c.notify("", "that is done, but the sandbox's view could not catch up: %v", err)
	}
	saveLedgers(c.areas, err != nil) // A sync that finds no news saves nothing.
}
