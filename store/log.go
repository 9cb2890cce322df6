package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// flushDelay gathers a burst of entries into one write to the disk.
	flushDelay = 250 * time.Millisecond
	maxQueued  = 16 << 10
	maxKept    = 100_000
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
}

// NetworkDecision is the proxy's answer to a connection or a request.
type NetworkDecision struct {
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule"`
	// Secrets are the names of those whose real values were sent.
	Secrets []string `json:"secrets,omitempty"`
}

// logQueue holds the entries that wait for the disk.
type logQueue struct {
	// writing is held from take until the write ends, which keeps batches in order.
	writing sync.Mutex

	mu      sync.Mutex
	waiting batch
	timer   *time.Timer
	closed  bool
}

type batch struct {
	entries []Entry
	// dropped counts those that came after the entries and found no room.
	dropped uint64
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
	all := slices.Concat(failed.entries, q.waiting.entries)
	kept := min(len(all), maxQueued)
	q.waiting = batch{all[:kept], failed.dropped + q.waiting.dropped + uint64(len(all[kept:]))}
}

func (q *logQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

// Append queues an entry, which the caller must not change afterwards. It never
// waits for the disk: an entry that finds the queue full is dropped. A zero Time
// means now.
func (s *Store) Append(entry Entry) {
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	q := &s.log
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return
	case len(q.waiting.entries) < maxQueued:
		q.waiting.entries = append(q.waiting.entries, entry)
	default:
		q.waiting.dropped++
	}
	if q.timer == nil {
		// A failed batch is queued again, and Entries or Close reports what lasts.
		q.timer = time.AfterFunc(flushDelay, func() { _ = s.flush() })
	}
}

// Commit returns once the entry, and all that were queued before it, are on disk.
// It is never dropped; on an error it is not recorded.
func (s *Store) Commit(entry Entry) error {
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	return s.flush(entry)
}

func (s *Store) flush(last ...Entry) error {
	s.log.writing.Lock()
	defer s.log.writing.Unlock()
	taken := s.log.take()
	if len(taken.entries)+len(last) == 0 {
		return nil
	}
	if err := s.db.Update(batch{slices.Concat(taken.entries, last), taken.dropped}.write); err != nil {
		s.log.putBack(taken)
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

func (b batch) write(tx *bbolt.Tx) error {
	log, err := tx.CreateBucketIfNotExists(logBucket)
	if err != nil {
		return err
	}
	log.FillPercent = 1 // Keys only grow.
	id := log.Sequence()
	for _, entry := range b.entries {
		value, err := encode(entry)
		if err != nil {
			return err
		}
		id++
		if err := log.Put(binary.BigEndian.AppendUint64(nil, id), value); err != nil {
			return err
		}
	}
	return errors.Join(log.SetSequence(id+b.dropped), trim(log, id))
}

// trim removes the entries that lie maxKept or more behind the newest.
func trim(log *bbolt.Bucket, newest uint64) error {
	var old [][]byte
	cursor := log.Cursor()
	for key, _ := cursor.First(); key != nil && binary.BigEndian.Uint64(key)+maxKept <= newest; key, _ = cursor.Next() {
		old = append(old, key)
	}
	for _, key := range old {
		if err := log.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// Entries returns a project's newest entries, oldest first. The project "" means
// every project, and a limit of 0 all that are kept.
func (s *Store) Entries(project string, limit int) (entries []Entry, err error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	err = s.db.View(func(tx *bbolt.Tx) error {
		log := tx.Bucket(logBucket)
		if log == nil {
			return nil
		}
		cursor := log.Cursor()
		for key, value := cursor.Last(); key != nil && (limit <= 0 || len(entries) < limit); key, value = cursor.Prev() {
			entry, err := decode(binary.BigEndian.Uint64(key), value)
			if err != nil {
				return err
			}
			if project == "" || string(entry.Project) == project {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	slices.Reverse(entries)
	return entries, err
}
