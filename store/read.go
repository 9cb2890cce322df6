package store

import (
	"context"
	"encoding/binary"
	"slices"

	"go.etcd.io/bbolt"
)

// A page ends with the entry that reaches either bound.
const (
	pageEntries = 256
	pageBytes   = 256 << 10
)

// Query chooses entries of the log.
type Query struct {
	// Match says whether an entry is wanted. Nil wants all.
	Match func(Entry) bool
	// Limit keeps only the newest so many of those already recorded. Zero keeps all.
	Limit int
	// Follow goes on with each new entry until the context ends or the store closes.
	Follow bool
}

func (q Query) rejects(entry Entry) bool {
	return entry.isExpired() || q.Match != nil && !q.Match(entry)
}

// Read hands the chosen entries to visit, oldest first, in pages of under 512 KiB.
// The database is not held while visit runs, so it may be slow.
func (s *Store) Read(ctx context.Context, query Query, visit func(page []Entry) error) error {
	if err := s.flush(); err != nil {
		return err
	}
	// Asked for before each look at the log, so that no write falls between the two.
	written := s.log.nextWrite()
	last, err := s.lastID()
	if err != nil {
		return err
	}
	first, err := s.firstWanted(ctx, query, last)
	if err != nil {
		return err
	}
	for {
		if err := s.readRange(ctx, query, first, last, visit); err != nil || !query.Follow {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-written:
		}
		first, written = last+1, s.log.nextWrite()
		if last, err = s.lastID(); err != nil {
			return err
		}
	}
}

func (s *Store) lastID() (id uint64, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if log := tx.Bucket(logBucket); log != nil {
			id = log.Sequence()
		}
		return nil
	})
	return id, err
}

// firstWanted counts back to the limit, and keeps nothing that it passes.
func (s *Store) firstWanted(ctx context.Context, query Query, last uint64) (uint64, error) {
	for missing := query.Limit; missing > 0; {
		page, err := s.page(ctx, last, backward)
		if err != nil || len(page) == 0 {
			return 0, err
		}
		last = page[len(page)-1].ID - 1
		wanted := slices.DeleteFunc(page, query.rejects)
		if len(wanted) >= missing {
			return wanted[missing-1].ID, nil
		}
		missing -= len(wanted)
	}
	return 0, nil
}

func (s *Store) readRange(ctx context.Context, query Query, first, last uint64, visit func([]Entry) error) error {
	for first <= last {
		page, err := s.page(ctx, first, forward)
		if err != nil || len(page) == 0 {
			return err
		}
		first = page[len(page)-1].ID + 1
		page = slices.DeleteFunc(page, func(e Entry) bool { return e.ID > last || query.rejects(e) })
		if len(page) > 0 {
			if err := visit(page); err != nil {
				return err
			}
		}
	}
	return nil
}

type direction bool

const forward, backward direction = true, false

// page merges the two buckets, from an ID on.
func (s *Store) page(ctx context.Context, from uint64, way direction) (page []Entry, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = s.db.View(func(tx *bbolt.Tx) error {
		network, trail := seek(tx.Bucket(logBucket), from, way), seek(tx.Bucket(trailBucket), from, way)
		for size := 0; len(page) < pageEntries && size < pageBytes; {
			next := network
			if network.key == nil || trail.key != nil && (trail.id() < network.id()) == (way == forward) {
				next = trail
			}
			if next.key == nil {
				break
			}
			// A damaged entry leaves a gap in the ids, and the others stay readable.
			if entry, err := decode(next.id(), next.value); err == nil {
				page, size = append(page, entry), size+len(next.value)
			}
			next.key, next.value = next.step()
		}
		return nil
	})
	return page, err
}

// position is a place in a bucket. Its key is nil past the end.
type position struct {
	key, value []byte
	step       func() (key, value []byte)
}

func (p *position) id() uint64 { return binary.BigEndian.Uint64(p.key) }

func seek(bucket *bbolt.Bucket, from uint64, way direction) *position {
	if bucket == nil {
		return &position{}
	}
	cursor := bucket.Cursor()
	p := &position{step: cursor.Next}
	p.key, p.value = cursor.Seek(keyOf(from))
	if way == backward {
		p.step = cursor.Prev
		if p.key == nil {
			p.key, p.value = cursor.Last()
		} else if p.id() > from {
			p.key, p.value = cursor.Prev()
		}
	}
	return p
}
