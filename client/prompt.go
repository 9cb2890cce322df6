package client

import (
	"context"
	"slices"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// PromptClosedError is the cause with which the context of Streams.Ask ends when
// the prompt was answered elsewhere, or has lapsed.
type PromptClosedError struct {
	Closed *parcaiv1.PromptClosed
}

func (e *PromptClosedError) Error() string { return "the prompt was closed: " + e.Closed.GetBy() }

// question is a prompt that Ask has, or will have after those before it.
type question struct {
	id     string
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func (q *question) finished() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

func (c *execCall) prompt(ctx context.Context, prompt *parcaiv1.Prompt) {
	if c.Ask == nil && c.Answer == nil {
		c.answer(&parcaiv1.Answer{Id: prompt.GetId(), Yes: c.OnPrompt != nil && c.OnPrompt(prompt)})
		return
	}
	var previous *question
	c.questions = slices.DeleteFunc(c.questions, (*question).finished)
	if len(c.questions) > 0 {
		previous = c.questions[len(c.questions)-1]
	}
	ctx, cancel := context.WithCancelCause(ctx)
	q := &question{id: prompt.GetId(), cancel: cancel, done: make(chan struct{})}
	c.questions = append(c.questions, q)
	c.forwarding.Go(func() {
		defer cancel(nil)
		if previous != nil {
			<-previous.done
		}
		answer := &parcaiv1.Answer{Id: q.id}
		switch {
		case ctx.Err() != nil:
		case c.Answer != nil:
			given := c.Answer(ctx, prompt)
			answer.Yes, answer.Remember, answer.Always = given.GetYes(), given.GetRemember(), given.GetAlways()
		default:
			answer.Yes, answer.Remember = c.Ask(ctx, prompt)
		}
		// Sending may wait behind input, and the stream's reader may wait for done.
		close(q.done)
		if ctx.Err() == nil {
			c.answer(answer)
		}
	})
}

// closePrompt lets an Ask in progress finish before what follows is handled.
func (c *execCall) closePrompt(closed *parcaiv1.PromptClosed) {
	c.questions = slices.DeleteFunc(c.questions, (*question).finished)
	for i, q := range c.questions {
		if q.id != closed.GetId() {
			continue
		}
		q.cancel(&PromptClosedError{Closed: closed})
		if i == 0 {
			<-q.done
		}
	}
}

func (c *execCall) answer(answer *parcaiv1.Answer) {
	c.send(&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Answer{Answer: answer}})
}
