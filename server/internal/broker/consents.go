package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/inbox"
)

// Consents is what has been answered for the commands that run in a sandbox. The kernel does
// not say which of them is behind a connection, so each counts for all. The zero value is ready.
type Consents[T any] struct {
	mu   sync.Mutex
	held map[Holder][]*T
	// asking is full from a look at the consents to the answer, so that parallel requests share one question.
	asking chan struct{}
}

// Holder is a command, or with Call one of an agent's tool calls.
type Holder struct {
	Command any
	Call    string
}

// Question is a prompt. Key is equal for all that one lasting yes covers.
type Question struct {
	Prompt       inbox.Prompt
	Key, Subject string
}

// Begin says that a holder starts, and what has been agreed to for it.
func (c *Consents[T]) Begin(holder Holder, agreed []*T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		c.held = map[Holder][]*T{}
	}
	delete(c.held, Holder{})
	c.held[holder] = agreed
}

// End forgets a holder's consents, and a command's also those of its calls.
func (c *Consents[T]) End(holder Holder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.held {
		if other == holder || holder.Call == "" && other.Command == holder.Command {
			delete(c.held, other)
		}
	}
}

// Add keeps an answer for as long as what now runs does. One for a background process lasts until the next command.
func (c *Consents[T]) Add(given *T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) == 0 {
		c.held = map[Holder][]*T{{}: nil}
	}
	inCall := map[any]bool{}
	for holder := range c.held {
		inCall[holder.Command] = inCall[holder.Command] || holder.Call != ""
	}
	for holder := range c.held {
		if holder.Call != "" || !inCall[holder.Command] {
			c.held[holder] = append(c.held[holder], given)
		}
	}
}

// Any reports whether a consent passes a test, which may change it.
func (c *Consents[T]) Any(test func(*T) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, consents := range c.held {
		if slices.ContainsFunc(consents, test) {
			return true
		}
	}
	return false
}

// AskUnless calls ask, one at a time, unless a consent passes the test by then.
func (c *Consents[T]) AskUnless(ctx context.Context, covers func(*T) bool, ask func() error) error {
	if c.Any(covers) {
		return nil
	}
	c.mu.Lock()
	if c.asking == nil {
		c.asking = make(chan struct{}, 1)
	}
	c.mu.Unlock()
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.Any(covers) {
		return nil
	}
	return ask()
}

// ErrNo is in the refusal that a person has chosen.
var ErrNo = errors.New("the answer was no")

// Refusal words an answer to a prompt, and is nil for a yes. remedy is what to do other than be asked.
func Refusal(title string, answer inbox.Answer, remedy string) error {
	why := "no answer came"
	switch {
	case answer.Yes:
		return nil
	case answer.By == inbox.ByNobody:
		why = "nobody could be asked"
	case answer.By == inbox.ByCaller, answer.By == inbox.ByWatcher, answer.By == inbox.ByEarlierAnswer:
		return fmt.Errorf("refused: %s, and %w", title, ErrNo)
	}
	return problem.New("refused: %s, and %s", title, why).Hint("%s, or %s", answer.Remedy(), remedy)
}
