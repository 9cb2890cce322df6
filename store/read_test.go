package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.etcd.io/bbolt"
)

func fresh(t *testing.T) *Store { return open(t, filepath.Join(t.TempDir(), "db")) }

func command(text string) Entry { return Entry{Command: &CommandRecord{Command: text}} }

func commit(t *testing.T, store *Store, all ...Entry) {
	t.Helper()
	for _, entry := range all {
		if err := store.Commit(entry); err != nil {
			t.Fatal(err)
		}
	}
}

func ids(all []Entry) (list []uint64) {
	for _, entry := range all {
		list = append(list, entry.ID)
	}
	return list
}

func lower(t *testing.T, quota *amount, to amount) {
	before := *quota
	*quota = to
	t.Cleanup(func() { *quota = before })
}

func TestCommitWritesAnyBytesAndAllBefore(t *testing.T) {
	store, now := fresh(t), time.Now().UTC()
	all := []Entry{
		{ID: 1, Time: now, Command: &CommandRecord{"rm \xff\x00", "/\xfe", "ask", []string{"f"}, []ModelReview{{"entry", "safe", "r", "m"}},
			"caller", true, true, true, true, 3, time.Second, []string{"h"}, []string{"S"}, 4, 5, "high", "i"}},
		{ID: 2, Time: now, Step: &StepRecord{"undo", 1, 2, "\xfd"}},
		{ID: 3, Time: now, Approval: &ApprovalRecord{"escalation", "\xfc", "t", true, true, "watcher", 7}},
	}
	store.Append(all[0])
	store.Append(all[1])
	commit(t, store, all[2])
	if got, err := store.page(t.Context(), 0, forward); err != nil || !reflect.DeepEqual(got, all) {
		t.Errorf("on disk: %+v, %v", got, err)
	}
	if err := store.Close(); err != nil || store.Commit(all[2]) == nil {
		t.Errorf("a closed store took an entry: %v", err)
	}
}

func TestAFloodPushesOutOnlyItsOwnKind(t *testing.T) {
	lower(t, &networkQuota, amount{2, 1 << 20})
	store := fresh(t)
	commit(t, store, command("before"))
	store.log.writing.Lock()
	for range maxQueued + 10 {
		store.Append(Entry{Network: &NetworkDecision{}})
	}
	store.Append(command("during"))
	store.log.writing.Unlock()
	if got := entries(t, store, "", 0); len(got) != 4 || got[0].Command.Command != "before" || got[3].Command.Command != "during" {
		t.Errorf("kept %v", ids(got))
	}
}

func TestRetentionByAgeAndBytes(t *testing.T) {
	lower(t, &trailQuota, amount{100, 4000})
	store := fresh(t)
	old := command("old")
	old.Time = time.Now().Add(-maxAge - time.Hour)
	commit(t, store, old, command("young"))
	if got, _ := store.page(t.Context(), 0, forward); !slices.Equal(ids(got), []uint64{2}) {
		t.Errorf("by age: %v", ids(got))
	}
	big := command(strings.Repeat("x", 1200))
	commit(t, store, big, big, big)
	if got := ids(entries(t, store, "", 0)); !slices.Equal(got, []uint64{4, 5}) {
		t.Errorf("by bytes: %v", got)
	}
}

func TestEntriesOfAnOlderVersionAreReadAndCounted(t *testing.T) {
	lower(t, &networkQuota, amount{2, 1 << 20})
	store := fresh(t)
	commit(t, store, Entry{})
	value := fmt.Appendf(nil, `{"time":%q,"project":"L3A=","session":"s","network":{"host":"a.test","port":443,"allowed":true,"rule":"r"}}`, time.Now().Format(time.RFC3339))
	err := store.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(tx.Bucket(logBucket).Put(keyOf(2), value), tx.Bucket(logBucket).SetSequence(2))
	})
	if err != nil {
		t.Fatal(err)
	}
	commit(t, store, Entry{})
	if got := entries(t, store, "", 0); len(got) != 2 || string(got[0].Project) != "/p" || got[0].Network.Host != "a.test" {
		t.Errorf("got %+v", got)
	}
}

func TestLongTextsAreCutBetweenCharacters(t *testing.T) {
	store, long := fresh(t), strings.Repeat("€", MaxText)
	entry := Entry{Command: &CommandRecord{Command: long, Hosts: make([]string, 100)}}
	commit(t, store, entry)
	got := entries(t, store, "", 0)[0].Command
	if !utf8.ValidString(got.Command) || got.Command != long[:MaxText-1]+"… [cut: 49152 bytes in all]" || got.Hosts[maxNames] != "[cut: 100 in all]" {
		t.Errorf("ends in %q; hosts %q", got.Command[MaxText-10:], got.Hosts)
	}
	if entry.Command.Command != long {
		t.Error("the caller's record was changed")
	}
}

func TestLimitsAcrossPagesAndBuckets(t *testing.T) {
	store := fresh(t)
	var wanted []uint64
	for i := range 3 * pageEntries {
		entry := Entry{}
		if i%7 < 3 {
			entry = command("c")
		}
		if i%2 == 0 {
			entry.Project, wanted = []byte("/p"), append(wanted, uint64(i+1))
		}
		store.Append(entry)
	}
	for _, limit := range []int{1, 2, pageEntries / 2, pageEntries/2 + 1, len(wanted), len(wanted) + 1} {
		if got := ids(entries(t, store, "/p", limit)); !slices.Equal(got, wanted[max(0, len(wanted)-limit):]) {
			t.Errorf("limit %d: %v", limit, got)
		}
	}
}

func TestAFollowerSeesEachEntryOnceAndHoldsNoReader(t *testing.T) {
	const total = 600
	store := fresh(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go func() {
		for i := range total {
			if i%50 != 0 {
				store.Append(Entry{})
			} else if err := store.Commit(command("c")); err != nil {
				t.Error(err)
			}
		}
	}()
	var seen uint64
	err := store.Read(ctx, Query{Follow: true}, func(page []Entry) error {
		for _, entry := range page {
			if seen++; entry.ID != seen {
				return fmt.Errorf("entry %d came as number %d", entry.ID, seen)
			}
		}
		if store.db.Stats().OpenTxN > 0 {
			t.Error("a reader is open")
		}
		if seen == total {
			return store.Close()
		}
		return nil
	})
	if seen != total || err == nil || ctx.Err() != nil {
		t.Errorf("saw %d, and ended with %v", seen, err)
	}
}
