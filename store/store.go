// Package store keeps the daemon's records in bbolt.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/parcai/parcai/internal/problem"
)

const schemaVersion = "1"

var (
	metaBucket     = []byte("meta")
	sessionsBucket = []byte("sessions")
	trustBucket    = []byte("trust")
	logBucket      = []byte("log")
	trailBucket    = []byte("trail")
	usageKey       = []byte("log usage")
	schemaKey      = []byte("schema")
)

// ErrLocked says that another process has the store open.
var ErrLocked = errors.New("another process has the database open")

// Store is an open database. Only one process can hold it at a time.
type Store struct {
	db  *bbolt.DB
	log logQueue
}

// Open opens or makes the database, and waits for its lock for at most patience.
func Open(path string, patience time.Duration) (*Store, error) {
	db, err := openWhole(path, patience)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, problem.New("cannot open the database %s: %w", path, err)
	}
	if err := checkSchema(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{db: db}
	if _, err := s.Sessions(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the database %s: %w: %w", path, ErrDamaged, err), db.Close())
	}
	return s, nil
}

func checkSchema(db *bbolt.DB) error {
	var found string
	err := db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			found = string(meta.Get(schemaKey))
		}
		return nil
	})
	switch {
	case err != nil || found == schemaVersion:
		return err
	case strings.Trim(found, "0123456789") != "":
		return fmt.Errorf("cannot open the database %s: %w: its schema is %q", db.Path(), ErrDamaged, found)
	case found != "":
		return problem.New("the database %s has schema %s, and this parcaid knows only %s", db.Path(), found, schemaVersion).Hint("upgrade parcai")
	}
	return db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{metaBucket, sessionsBucket, trustBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return tx.Bucket(metaBucket).Put(schemaKey, []byte(schemaVersion))
	})
}

// Close writes the queued entries, and releases the database and its lock.
func (s *Store) Close() error {
	s.log.closed.Store(true)
	defer s.log.wakeFollowers()
	return errors.Join(s.flush(), s.db.Close())
}

// Session is the record of one clone of one project.
type Session struct {
	ID string `json:"id"`
	// Project is bytes, since a path need not be UTF-8.
	Project []byte    `json:"project"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Used    time.Time `json:"used"`
	// ForReview says that what is staged, if anything, waits for a person's decision.
	ForReview bool `json:"for_review"`
	// HoldsWork says that changes were staged when the session was last open.
	HoldsWork bool `json:"holds_work,omitempty"`
	// RanAgent says that the private home may hold an agent's conversations.
	RanAgent bool `json:"ran_agent,omitempty"`
	// Secrets says that masking is on. Once on, it stays on.
	Secrets bool `json:"secrets"`
	// Identity recognises the project's folder after a move. It may be empty.
	Identity string `json:"identity,omitempty"`
}

// Sessions returns every session, in the order of their ids.
func (s *Store) Sessions() (sessions []Session, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(sessionsBucket).ForEach(func(id, value []byte) error {
			var session Session
			if err := json.Unmarshal(value, &session); err != nil {
				return fmt.Errorf("the record of session %s is damaged: %w", id, err)
			}
			sessions = append(sessions, session)
			return nil
		})
	})
	return sessions, err
}

// PutSession adds or replaces a session's record.
func (s *Store) PutSession(session Session) error {
	value, err := json.Marshal(session)
	if err != nil {
		return err
	}
	return s.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(sessionsBucket).Put([]byte(session.ID), value) })
}

// DeleteSession removes a session's record.
func (s *Store) DeleteSession(id string) error {
	return s.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(sessionsBucket).Delete([]byte(id)) })
}

// Trusted returns the digest of the grants that the user accepted for a project, or "".
func (s *Store) Trusted(project string) (digest string, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		digest = string(tx.Bucket(trustBucket).Get([]byte(project)))
		return nil
	})
	return digest, err
}

// SetTrusted records the digest of a project's accepted grants; "" revokes them.
func (s *Store) SetTrusted(project, digest string) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		if digest == "" {
			return tx.Bucket(trustBucket).Delete([]byte(project))
		}
		return tx.Bucket(trustBucket).Put([]byte(project), []byte(digest))
	})
}
