package store

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// flushDelay gathers a burst of entries into one write to the disk.
	flushDelay = 250 * time.Millisecond
	// Connections and records are queued apart, so that a flood of one drops none of the other.
	maxQueued        = 16 << 10
	maxQueuedRecords = 4 << 10
)

// Entry is one record of the log.
type Entry struct {
	// ID is set by the store, and grows with each entry. A gap stands for entries
	// that came faster than the disk took them.
	ID      uint64    `json:"-"`
	Time    time.Time `json:"time"`
	Project []byte    `json:"project"`
	// Session is the session's name.
	Session  string           `json:"session"`
	Network  *NetworkDecision `json:"network,omitempty"`
	Command  *CommandRecord   `json:"command,omitempty"`
	Approval *ApprovalRecord  `json:"approval,omitempty"`
	Step     *StepRecord      `json:"step,omitempty"`
	Effect   *EffectRecord    `json:"effect,omitempty"`
}

func (e Entry) isRecord() bool {
	return e.Command != nil || e.Approval != nil || e.Step != nil || e.Effect != nil || e.Network != nil && e.Network.Brokered
}

// NetworkDecision is the proxy's answer to a connection or a request.
type NetworkDecision struct {
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule"`
	// Secrets are the names of those whose real values were sent.
	Secrets []string `json:"secrets,omitempty"`
	// Brokered says that the daemon acted for a command, as Rule tells. Without a Port that was on this machine.
	Brokered bool `json:"brokered,omitempty"`
}

// logQueue holds the entries that wait for the disk.
type logQueue struct {
	// writing is held from take until the write ends, which keeps batches in order.
	writing sync.Mutex
	observe func(error)
	closed  atomic.Bool

	mu      sync.Mutex
	waiting batch
	timer   *time.Timer
	// written is closed, and forgotten, by the next write or by Close.
	written chan struct{}
}

type batch struct {
	entries []Entry
	// dropped counts those that found no room.
	dropped uint64
	// records counts the entries that are not the network's.
	records int
}

func (b *batch) add(entry Entry) {
	switch {
	case entry.isRecord() && b.records < maxQueuedRecords:
		b.entries, b.records = append(b.entries, entry), b.records+1
	case !entry.isRecord() && len(b.entries)-b.records < maxQueued:
		b.entries = append(b.entries, entry)
	default:
		b.dropped++
	}
}

func (q *logQueue) take() batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.timer != nil {
		q.timer.Stop()
	}
	taken := q.waiting
	q.waiting, q.timer = batch{}, nil
	return taken
}

// putBack keeps a batch that could not be written for the next try.
func (q *logQueue) putBack(failed batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, entry := range q.waiting.entries {
		failed.add(entry)
	}
	failed.dropped += q.waiting.dropped
	q.waiting = failed
}

func (q *logQueue) nextWrite() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.written == nil {
		q.written = make(chan struct{})
	}
	return q.written
}

func (q *logQueue) wakeFollowers() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.written != nil {
		close(q.written)
		q.written = nil
	}
}

// Append queues an entry, which the caller must not change afterwards. It never
// waits for the disk: an entry that finds the queue full is dropped. A zero Time
// means now. Long texts and lists are cut; see MaxText.
func (s *Store) Append(entry Entry) {
	entry = entry.fitted()
	q := &s.log
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed.Load() {
		return
	}
	q.waiting.add(entry)
	if q.timer == nil {
		// A failed batch is queued again, and Read or Close reports what lasts.
		q.timer = time.AfterFunc(flushDelay, func() { _ = s.flush() })
	}
}

// Commit returns once the entry, and all that were queued before it, are on disk.
// It is never dropped; on an error it is not recorded.
func (s *Store) Commit(entry Entry) error {
	return s.flush(entry.fitted())
}

// ObserveLog has observe told how each write of the log went, since Append cannot
// say. It must not block, or use the store.
func (s *Store) ObserveLog(observe func(error)) {
	s.log.writing.Lock()
	defer s.log.writing.Unlock()
	s.log.observe = observe
}

func (s *Store) flush(last ...Entry) error {
	s.log.writing.Lock()
	defer s.log.writing.Unlock()
	taken := s.log.take()
	if len(taken.entries)+len(last) == 0 {
		return nil
	}
	all := batch{entries: slices.Concat(taken.entries, last), dropped: taken.dropped}
	// No request's handler stands behind a timer's flush, so a panic would end the daemon.
	err := unharmed(func() error { return s.db.Update(all.write) })
	if s.log.observe != nil {
		s.log.observe(err)
	}
	if err != nil {
		s.log.putBack(taken)
		return fmt.Errorf("cannot write the log: %w", err)
	}
	s.log.wakeFollowers()
	return nil
}
