// Package events carries what happens in a session to those who listen, without making the session wait.
package events

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
)

// maxPending is how many notices wait for one slow listener; `log` has the rest.
const maxPending = 50

// Event is something that happened in a session.
type Event struct {
	Project, Session string
	Notice           problem.Notice
	// StagedMoved, in place of a notice, says that the staged changes may be others now.
	StagedMoved bool
}

// Queue holds events for one listener. An event that waits already is not added again.
type Queue struct {
	// Ready has a value when Take may have events.
	Ready chan struct{}

	mu      sync.Mutex
	pending []Event
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{Ready: make(chan struct{}, 1)} }

// Add never blocks.
func (q *Queue) Add(event Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.pending, event) || len(q.pending) >= maxPending && !event.StagedMoved {
		return
	}
	q.pending = append(q.pending, event)
	select {
	case q.Ready <- struct{}{}:
	default:
	}
}

// Take returns the events since the last call.
func (q *Queue) Take() []Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.pending
	q.pending = nil
	return taken
}

// Bus passes each event to the subscribers of its session.
type Bus struct{ subscribers sync.Map }

// Subscribe returns a queue that gets a session's events until cancel is called.
func (b *Bus) Subscribe(project, session string) (queue *Queue, cancel func()) {
	queue = NewQueue()
	b.subscribers.Store(queue, [2]string{project, session})
	return queue, func() { b.subscribers.Delete(queue) }
}

// Publish never blocks.
func (b *Bus) Publish(event Event) {
	for queue, wanted := range b.subscribers.Range {
		if wanted == [2]string{event.Project, event.Session} {
			queue.(*Queue).Add(event)
		}
	}
}
