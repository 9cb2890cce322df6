package relpath

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func setFolding(t *testing.T, on bool) {
	was := Folding
	t.Cleanup(func() { Folding = was })
	Folding = on
}

func TestSpellings(t *testing.T) {
	for _, on := range []bool{false, true} {
		setFolding(t, on)
		for a, b := range map[string]string{".ssh": ".SSH", "caf\u00e9": "CAFE\u0301", ".kube": ".\u212aube", "secrets": "\u017fecrets"} {
			set := Set{a: true}
			if MayHold(a, b+"/x") != on || set.MayHave(b) != on || set.MayCover(b+"/x") != on {
				t.Errorf("folding %t: %q and %q", on, a, b)
			}
			if !set.MayHave(a) || set.MayHave(b+"/x") || set.MayCover(b+"x") {
				t.Errorf("folding %t: %q matches wrongly", on, a)
			}
		}
	}
}

func TestOnDisk(t *testing.T) {
	setFolding(t, true)
	dir := testkit.TempDir(t)
	if err := os.MkdirAll(filepath.Join(dir, "Code", "App"), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := listedAs(dir, "CODE"); got != "Code" {
		t.Errorf("listed as %q", got)
	}
	// Where case matters, the typed path is another one, and does not exist.
	typed, want := dir+"/code/APP/New", dir+"/code/APP/New"
	if _, err := os.Stat(dir + "/code"); err == nil {
		want = dir + "/Code/App/New"
	}
	if got := OnDisk(typed); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
