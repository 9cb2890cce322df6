package track

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

var first, second = nofollow.Stamp{Type: nofollow.File, Size: 1}, nofollow.Stamp{Type: nofollow.File, Size: 2}

func TestOnlyAChangeOnBothSidesIsAConflict(t *testing.T) {
	for _, test := range []struct {
		own, host      nofollow.Stamp
		doubt, touched bool
		want           State
	}{
		{first, first, false, false, InSync},
		{first, first, false, true, Touched},
		{first, second, false, true, Behind},
		{second, first, false, false, Changed},
		{second, second, false, false, Conflict},
		{second, first, true, false, Conflict},
	} {
		e := Entry{Synced: true, Own: first, Base: first, Doubt: test.doubt}
		if got := Decide(e.CloneChanged(test.own), e.HostChanged(test.host), test.touched); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestALedgerIsStoredWithoutNotesAndADamagedOneIsEmpty(t *testing.T) {
	file, written := filepath.Join(t.TempDir(), "ledger"), Ledger{Root: &Entry{}}
	written.Root.Ensure("a/b").MarkSynced(first, second)
	written.Root.Find("a/b").Notes().Unwatched = true
	if err := statefile.Write(file, &written); err != nil {
		t.Fatal(err)
	}
	var read Ledger
	if err := read.Read(file); err != nil || !reflect.DeepEqual(read.Root.Find("a/b"), &Entry{Known: true, Synced: true, Own: first, Base: second}) {
		t.Errorf("read %+v, %v", read.Root.Find("a/b"), err)
	}
	if err := os.WriteFile(file, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := read.Read(file); err != nil || !read.Root.Find("a/b").CloneChanged(first) {
		t.Errorf("a damaged ledger still vouches for a file, or fails: %v", err)
	}
}

func TestALedgerIsLargePastAThousandEntries(t *testing.T) {
	l := Ledger{Root: &Entry{}}
	for i := range 999 {
		l.Root.Ensure("folder/" + strconv.Itoa(i))
	}
	before := l.IsLarge()
	l.Root.Ensure("folder/0/more")
	if before || !l.IsLarge() {
		t.Errorf("large at 1000: %t, at 1001: %t", before, l.IsLarge())
	}
}

func TestAScopeNeverNarrows(t *testing.T) {
	s := Scope{}
	s.Add("a/b", "a", "a/c", "d/e", "d/f/g")
	if !reflect.DeepEqual(s, Scope{"a": nil, "d": {"e": nil, "f": {"g": nil}}}) {
		t.Errorf("got %v", s)
	}
}
