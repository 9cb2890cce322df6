package sqlitefile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func hold(t *testing.T, path string) *Hold {
	h, err := Open(path)
	check(t, err)
	return h
}

func expectSides(t *testing.T, path string, want int) {
	t.Helper()
	if sides, _ := filepath.Glob(path + "-*"); len(sides) != want {
		t.Fatalf("the side files are %q, want %d", sides, want)
	}
}

func TestLastHoldCheckpointsAsSQLiteDoes(t *testing.T) {
	eachWAL(t, func(t *testing.T, f files, _ string) {
		ours, theirs := f.write(t), f.write(t)
		check(t, hold(t, ours).Close())
		expectSides(t, ours, 0)
		sqlite(t, theirs, "select count(*) from t")
		if !bytes.Equal(read(t, ours).database, read(t, theirs).database) {
			t.Error("the databases differ")
		}
	})
}

func TestSideFilesStayUntilTheLastHoldEnds(t *testing.T) {
	for name, modes := range map[string][2]string{"WAL": {"wal", "wal"}, "journal": {"delete", "delete"}, "WAL later": {"delete", "wal"}} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			sqlite(t, path, "pragma journal_mode="+modes[0], "create table t(x)")
			first, second := hold(t, path), hold(t, path)
			// Open, so that no later file gets its inode.
			wal, err := os.Open(path + WAL)
			check(t, err)
			defer wal.Close()
			check(t, first.Close())
			expectSides(t, path, 2)
			sqlite(t, path, keepWAL, "pragma journal_mode="+modes[1])
			if modes[1] == "wal" {
				second.watching.Wait()
			}
			sqlite(t, path, "insert into t values (1)")
			held, _ := wal.Stat()
			if now, _ := os.Stat(path + WAL); !os.SameFile(held, now) {
				t.Error("a connection has deleted the WAL")
			}
			check(t, second.Close())
			expectSides(t, path, 0)
			if got := sqlite(t, path, "select count(*) from t"); got != "1" {
				t.Errorf("there are %s rows", got)
			}
		})
	}
}

func TestAnEncryptedDatabaseIsLockedAndItsWALIsLeftWhole(t *testing.T) {
	path := newPath(t)
	sqlite(t, path, keepWAL, "pragma journal_mode=wal", "create table t(x)")
	f := read(t, path)
	// As a cipher does that takes each frame's checksum first.
	for _, pages := range [][]byte{f.database, f.wal[walHeaderSize+frameHeaderSize:]} {
		for i := range pages {
			pages[i] ^= 0x5a
		}
	}
	path = f.write(t)
	h := hold(t, path)
	if !IsAt(h.folder, h.name) {
		t.Error("it is not taken for a database")
	}
	other := hold(t, path)
	if other.lock(exclusiveLock, unix.F_WRLCK) == nil {
		t.Error("a connection could take itself for the last, and delete the WAL")
	}
	check(t, other.Close())
	check(t, h.Close())
	if now := read(t, path); !bytes.Equal(now.database, f.database) || !bytes.Equal(now.wal, f.wal) {
		t.Error("the files have changed")
	}
}
