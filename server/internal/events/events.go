// Package events carries what happens in a session to those who listen, without making the session wait.
package events

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
)

// maxPending is how many notices wait for one slow listener; `log` has the rest.
const maxPending = 50

// Event is something that happened in a session.
type Event struct {
	Notice problem.Notice
	// Echoed says that a program was given the notice too, and may print it.
	Echoed bool
	// StagedMoved, in place of a notice, says that the staged changes may be others now.
	StagedMoved bool
}

// Queue holds events for one listener. An event that waits already is not added again.
type Queue struct {
	ready   chan struct{}
	mu      sync.Mutex
	pending []Event
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{ready: make(chan struct{}, 1)} }

// Add never blocks.
func (q *Queue) Add(event Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.pending, event) || len(q.pending) >= maxPending && !event.StagedMoved {
		return
	}
	q.pending = append(q.pending, event)
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Until yields each event as it comes. Once done is closed, it ends after those that wait.
func (q *Queue) Until(done <-chan struct{}) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for last := false; !last; {
			select {
			case <-q.ready:
			case <-done:
				last = true
			}
			q.mu.Lock()
			taken := q.pending
			q.pending = nil
			q.mu.Unlock()
			for _, event := range taken {
				if !yield(event) {
					return
				}
			}
		}
	}
}

// Bus passes each event to the subscribers of its session.
type Bus struct{ subscribers sync.Map }

// Subscribe returns a queue that gets a session's events until ctx ends.
func (b *Bus) Subscribe(ctx context.Context, project, session string) *Queue {
	queue := NewQueue()
	b.subscribers.Store(queue, [2]string{project, session})
	context.AfterFunc(ctx, func() { b.subscribers.Delete(queue) })
	return queue
}

// Publish never blocks.
func (b *Bus) Publish(project, session string, event Event) {
	for queue, wanted := range b.subscribers.Range {
		if wanted == [2]string{project, session} {
			queue.(*Queue).Add(event)
		}
	}
}
