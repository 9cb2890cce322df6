package gitfile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/testkit"
)

// manyRefs fills several blocks of a reftable, and leaves deletions in a later table.
const manyRefs = `git commit -q --allow-empty -m one; git tag -am t t
for i in $(seq 500); do echo "create refs/heads/branch-$i HEAD"; done | git update-ref -m made --stdin
git pack-refs --all; git branch -qD branch-7; GIT_COMMITTER_DATE='1700000000 -0730' git commit -q --allow-empty -m two`

func TestRefsAreAsGitReadsThem(t *testing.T) {
	for _, storage := range []string{"files", "reftable"} {
		t.Run(storage, func(t *testing.T) {
			folder, start := t.TempDir(), ""
			if storage == "reftable" {
				start = "PATH=" + filepath.Dir(testkit.NewGit(t)) + ":$PATH; export GIT_DEFAULT_REF_FORMAT=reftable; "
			}
			sh(t, folder, start+"git init -qb main;"+manyRefs)
			dir, err := nofollow.Open(folder)
			if err != nil {
				t.Fatal(err)
			}
			defer dir.Close()
			compare := func() Refs {
				refs, err := ReadRefs(dir, ".git", Format{Reftable: storage == "reftable"})
				if err != nil {
					t.Fatal(err)
				}
				got := refs.All()["HEAD"].Target + "\n"
				for _, name := range slices.Sorted(maps.Keys(refs.All()))[1:] {
					got += fmt.Sprintln(name, refs.All()[name].ID)
				}
				log, err := refs.Log("refs/heads/main")
				for _, e := range slices.Backward(log) {
					got += fmt.Sprintf("%s %s %s main@{%d %+05d} %s\n", e.New, e.Name, e.Email, e.Time, e.Zone, e.Message)
				}
				want := sh(t, folder, start+`git symbolic-ref HEAD; git for-each-ref --format='%(refname) %(objectname)'
					git log -g --date=raw --format='%H %gn %ge %gd %gs' main; git fsck --no-dangling`)
				if err != nil || got != want {
					t.Fatalf("%v; got\n%s\nwant\n%s", err, got, want)
				}
				return refs
			}
			refs := compare()
			old := refs.All()["refs/heads/branch-1"]
			entry := LogEntry{refs.All()["refs/heads/main"].ID, old.ID, "B", "b@example.test", 1700000001, 530, "back"}
			err = refs.Update([]RefUpdate{
				{Name: "refs/heads/branch-2/x", Value: old}, {Name: "refs/heads/branch-2"}, {Name: "refs/tags/t"},
				{Name: "refs/heads/main", Value: old, Log: []LogEntry{entry}},
			})
			refs = compare()
			log, _ := refs.Log("refs/heads/main")
			if err != nil || len(log) != 3 || log[2] != entry || refs.All()["refs/heads/branch-2/x"] != old || refs.All()["refs/tags/t"].ID != "" {
				t.Errorf("%v; the update is missing: %+v", err, log)
			}
		})
	}
}

func TestDamagedReftables(t *testing.T) {
	fresh := func() *reftable {
		return &reftable{room: maxRefsSize, values: map[string]Ref{}, logs: map[string]map[uint64]LogEntry{}}
	}
	id := ObjectID(strings.Repeat("1", 20))
	refs := map[string]record{"HEAD": refRecord(Ref{Target: "refs/heads/a"}), "refs/heads/a": refRecord(Ref{ID: id})}
	table, _ := fresh().encode(1, 1, refs, map[string]record{logKey("HEAD", 1): fresh().logRecord(LogEntry{New: id})})
	if err := fresh().readTable(table); err != nil {
		t.Fatal(err)
	}
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		damaged, read := slices.Clone(table), fresh()
		damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
		if read.readTable(damaged) != nil {
			refused++
			continue
		}
		for name, value := range read.values {
			if err := read.format.checkRef(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	if refused < 1000 {
		t.Errorf("only %d damaged tables were refused", refused)
	}
}

func TestEditConfig(t *testing.T) {
	for before, want := range map[string]string{
		"# note\n[a]\n\tx = 1 ; why\n\ty = 2\n": "# note\n[a]\n\ty = 2\n",
		"[a] x = 1\\\n2\ny":                     "[a]\ny\n",
		"[a]\ny = 1\\":                          "[a]\ny = 1\\\n\n",
	} {
		got := EditConfig([]byte(before), func(s Setting) bool { return s.Key == "x" }, []Setting{{"b", "", "z", "3"}})
		if string(got) != want+"[b]\n\tz = \"3\"\n" {
			t.Errorf("%q: got %q", before, got)
		}
	}
}
