package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

func TestDamageIsFoundOnOpeningAndNeverPanics(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	sound, err := Open(path, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 500 {
		sound.Append(Entry{Command: &CommandRecord{Command: fmt.Sprint("echo ", i)}})
	}
	if err := errors.Join(sound.PutSession(Session{ID: "a"}), sound.Close()); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page, noise := os.Getpagesize(), rand.NewChaCha8([32]byte{})
	versions := [][]byte{[]byte("not a database"), content[:page], content[:3*page]}
	for start := 0; start < len(content); start += page {
		version := slices.Clone(content)
		_, _ = noise.Read(version[start : start+page])
		versions = append(versions, version)
	}
	found := 0
	for i, version := range versions {
		path := filepath.Join(t.TempDir(), "db")
		if err := os.WriteFile(path, version, 0o600); err != nil {
			t.Fatal(err)
		}
		opened, err := Open(path, time.Second)
		if errors.Is(err, ErrDamaged) {
			found++
			continue
		}
		// The page was a free one, or the older of the two that lead to the rest.
		if err != nil || i < 3 {
			t.Fatalf("version %d: %v", i, err)
		}
		if err := errors.Join(opened.Commit(Entry{Step: &StepRecord{}}), opened.Close()); err != nil {
			t.Errorf("version %d: %v", i, err)
		}
	}
	if found < 10 {
		t.Errorf("only %d of %d versions were found damaged", found, len(versions))
	}
}

func TestDamageInsideAValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s, err := Open(path, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		err = errors.Join(err, s.Commit(Entry{Command: &CommandRecord{}}))
	}
	err = errors.Join(err, s.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(tx.Bucket(trailBucket).Put(keyOf(2), []byte{0}), tx.Bucket(metaBucket).Put(schemaKey, []byte{0}))
	}))
	var ids []uint64
	err = errors.Join(err, s.Read(t.Context(), Query{}, func(page []Entry) error {
		for _, entry := range page {
			ids = append(ids, entry.ID)
		}
		return nil
	}), s.Close())
	if err != nil || !slices.Equal(ids, []uint64{1, 3}) {
		t.Errorf("read %v, %v", ids, err)
	}
	if _, err := Open(path, time.Second); !errors.Is(err, ErrDamaged) {
		t.Errorf("with a damaged schema: %v", err)
	}
}
