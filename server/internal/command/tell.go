package command

import (
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/session"
)

func (c *Command) progress() (report session.Progress, done func()) {
	if c.Progress == nil {
		return nil, func() {}
	}
	return c.Progress()
}

// deliver leaves the session's notices to the next call if this one has no way to show them.
func (c *Command) deliver(notices []problem.Notice, send func(problem.Notice) error) {
	if c.Tell != nil {
		c.runner.Sessions.Deliver(c.Target.Project, c.Target.Session, notices, send)
	}
}

func (c *Command) tell(notice problem.Notice) {
	if c.Tell != nil {
		_ = c.tellOnce(notice)
	}
}

// tellOnce keeps a second attempt from repeating what the first has said.
func (c *Command) tellOnce(notice problem.Notice) error {
	if slices.Contains(c.told, notice) {
		return nil
	}
	c.told = append(c.told, notice)
	return c.Tell(notice)
}

// relayEvents passes the sandbox's notices on. stop returns when all have been sent.
func (c *Command) relayEvents() (stop func()) {
	if c.Run.Events == nil {
		return func() {}
	}
	// That many different notices are enough; `log` has the rest.
	most, over := len(c.told)+50, make(chan struct{})
	var relay sync.WaitGroup
	relay.Go(func() {
		defer parallel.Contain(nil)
		for event := range c.Run.Events.Until(over) {
			if len(c.told) < most && (!event.Echoed || !c.prints(event.Notice, over)) {
				c.tell(event.Notice)
			}
		}
	})
	return func() {
		close(over)
		relay.Wait()
	}
}

// prints waits a little, to see whether the command shows a notice by itself.
func (c *Command) prints(notice problem.Notice, over <-chan struct{}) bool {
	const pause, patience = 50 * time.Millisecond, 5 * time.Second
	if c.Shown == nil {
		return false
	}
	line := "parcai: " + termsafe.Line(notice.Message)
	for lapsed := time.After(patience); !c.Shown(line); {
		select {
		case <-over:
			return c.Shown(line)
		case <-lapsed:
			return false
		case <-time.After(pause):
		}
	}
	return true
}
