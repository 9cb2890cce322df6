package store

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	store, err := Open(path, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func TestRecordsSurviveReopening(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	store := open(t, path)
	kept := Session{ID: "a", Project: []byte("/p\xff"), Name: "default", Created: time.Unix(5, 0).UTC(), ForReview: true}
	err := errors.Join(store.PutSession(kept), store.PutSession(Session{ID: "b"}), store.DeleteSession("b"),
		store.SetTrusted("/p\xff", "digest"), store.SetTrusted("/q", "digest"), store.SetTrusted("/q", ""), store.Close())
	if err != nil {
		t.Fatal(err)
	}
	store = open(t, path)
	if sessions, err := store.Sessions(); err != nil || !reflect.DeepEqual(sessions, []Session{kept}) {
		t.Errorf("sessions: %+v, %v", sessions, err)
	}
	for project, want := range map[string]string{"/p\xff": "digest", "/q": ""} {
		if got, err := store.Trusted(project); got != want || err != nil {
			t.Errorf("trust of %q: %q, %v", project, got, err)
		}
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	open(t, path)
	if _, err := Open(path, 0); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	store := open(t, path)
	err := store.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(schemaKey, []byte("2")) })
	if err := errors.Join(err, store.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, time.Second); err == nil || !strings.Contains(err.Error(), "has schema 2") {
		t.Errorf("got %v", err)
	}
}
