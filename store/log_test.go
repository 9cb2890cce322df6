package store

import (
	"context"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

func entries(t *testing.T, store *Store, project string, limit int) []Entry {
	t.Helper()
	found, err := store.newest(project, limit)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestCloseKeepsQueuedEntries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	store := open(t, path)
	if found := entries(t, store, "", 0); len(found) > 0 {
		t.Errorf("a new log holds %+v", found)
	}
	var all []Entry
	for i, project := range []string{"/p\xff", "/p\xff", "/p\xff", "/q"} {
		all = append(all, Entry{ID: uint64(i + 1), Time: time.Now().UTC(), Project: []byte(project), Session: "default", Network: &NetworkDecision{Host: "a.test", Port: 443, Allowed: true, Rule: "rule", Secrets: []string{"A"}}})
		store.Append(all[i])
	}
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	store = open(t, path)
	if got := entries(t, store, "", 0); !reflect.DeepEqual(got, all) {
		t.Errorf("all: %+v", got)
	}
	if got := entries(t, store, "/p\xff", 2); !reflect.DeepEqual(got, all[1:3]) {
		t.Errorf("a project's newest: %+v", got)
	}
}

func TestEntriesReachTheDiskUnasked(t *testing.T) {
	store := open(t, filepath.Join(t.TempDir(), "db"))
	store.Append(Entry{})
	for written, deadline := false, time.Now().Add(time.Minute); !written; time.Sleep(10 * time.Millisecond) {
		err := store.db.View(func(tx *bbolt.Tx) error { written = tx.Bucket(logBucket) != nil; return nil })
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("nothing was written: %v", err)
		}
	}
	if store.log.timer != nil {
		t.Error("the timer runs with nothing to write")
	}
}

func TestAStuckDiskDropsEntriesAndLeavesAGap(t *testing.T) {
	store := open(t, filepath.Join(t.TempDir(), "db"))
	store.log.writing.Lock()
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for range maxQueued {
				store.Append(Entry{})
			}
		})
	}
	writers.Wait()
	store.log.writing.Unlock()
	entries(t, store, "", 1)
	store.Append(Entry{})
	if got := entries(t, store, "", 2); got[0].ID != maxQueued || got[1].ID != 2*maxQueued+1 {
		t.Errorf("got %+v", got)
	}
}

// newest returns a project's newest entries, oldest first. The project "" means
// every project, and a limit of 0 all that are kept.
func (s *Store) newest(project string, limit int) (entries []Entry, err error) {
	inProject := func(entry Entry) bool { return project == "" || string(entry.Project) == project }
	err = s.Read(context.Background(), Query{Match: inProject, Limit: limit}, func(page []Entry) error {
		entries = append(entries, page...)
		return nil
	})
	return entries, err
}
