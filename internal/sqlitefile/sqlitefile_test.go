package sqlitefile

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

// keepWAL makes the connection end as if it had been killed between transactions.
const keepWAL = ".dbconfig no_ckpt_on_close on"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sqlite runs commands in one connection, and returns the last line that they print.
func sqlite(t *testing.T, database string, commands ...string) string {
	t.Helper()
	output, err := exec.Command(testkit.Need(t, "sqlite3"), append([]string{"-init", os.DevNull, "-cmd", "pragma synchronous=off", database}, commands...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("sqlite3 %q: %v: %s", commands, err, output)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return lines[len(lines)-1]
}

func newPath(t *testing.T) string {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return filepath.Join(folder, "dev.db")
}

// files is a database's bytes, and its WAL's.
type files struct{ database, wal []byte }

func read(t *testing.T, path string) files {
	database, err := os.ReadFile(path)
	check(t, err)
	wal, _ := os.ReadFile(path + WAL)
	return files{database, wal}
}

func (f files) write(t *testing.T) string {
	path := newPath(t)
	check(t, os.WriteFile(path, f.database, 0o600))
	check(t, os.WriteFile(path+WAL, f.wal, 0o600))
	return path
}

func (f files) digest(t *testing.T) string {
	digest, err := Digest(bytes.NewReader(f.database), int64(len(f.database)), bytes.NewReader(f.wal))
	check(t, err)
	return digest
}

// eachWAL runs a test on WALs in many states, with the sum of the rows that SQLite finds in each.
func eachWAL(t *testing.T, test func(t *testing.T, f files, sum string)) {
	for _, pageSize := range []int{minPageSize, 4096, maxPageSize} {
		path := newPath(t)
		after := func(statements ...string) files {
			sqlite(t, path, append([]string{keepWAL}, statements...)...)
			return read(t, path)
		}
		insert := func(x int) string { return fmt.Sprintf("insert into t values (%d, randomblob(%d))", x, 5*pageSize) }
		run := func(name string, f files, sum string) {
			t.Run(fmt.Sprint(name, "/", pageSize), func(t *testing.T) { test(t, f, sum) })
		}
		sqlite(t, path, fmt.Sprintf("pragma page_size=%d; pragma journal_mode=wal; create table t(x, filler)", pageSize), insert(1))
		run("none", read(t, path), "1")
		grown := after(insert(2), insert(4))
		run("grown", grown, "7")
		run("cut short", files{grown.database, grown.wal[:len(grown.wal)-100]}, "3")
		for name, c := range map[string]struct {
			at  int
			sum string
		}{"torn frame": {len(grown.wal) - pageSize - 100, "3"}, "torn header": {20, "1"}} {
			torn := slices.Clone(grown.wal)
			torn[c.at]++
			run(name, files{grown.database, torn}, c.sum)
		}
		restarted := after("pragma wal_checkpoint(restart)", "insert into t values (8, '')")
		if len(restarted.wal) != len(grown.wal) || bytes.Equal(restarted.wal[:walHeaderSize], grown.wal[:walHeaderSize]) {
			t.Fatal("the WAL did not begin again over its old frames")
		}
		run("restarted", restarted, "15")
		run("shrunk", after("delete from t where x < 8", "vacuum"), "8")
	}
}

func TestCheckpointLeavesTheDigestAlone(t *testing.T) {
	sums := map[string]string{}
	eachWAL(t, func(t *testing.T, f files, sum string) {
		path := f.write(t)
		if got := sqlite(t, path, "select sum(x) from t"); got != sum {
			t.Fatalf("SQLite finds %s, want %s", got, sum)
		}
		checkpointed := read(t, path)
		if len(checkpointed.wal) > 0 || checkpointed.digest(t) != f.digest(t) {
			t.Error("the digest differs after SQLite's checkpoint")
		}
		if other, seen := sums[f.digest(t)]; seen && other != sum {
			t.Errorf("rows that add up to %s have the same digest", other)
		}
		sums[f.digest(t)] = sum
	})
}
