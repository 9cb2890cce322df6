package gitmerge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestCallsDoNotGrowWithRefs(t *testing.T) {
	many := func(who string) string {
		return fmt.Sprintf(`commit %s; for i in $(seq 400); do echo "create refs/heads/%[1]s$i HEAD"; done | git update-ref --stdin`, who)
	}
	for _, f := range []flavour{flavours[0], flavours[len(flavours)-1]} {
		t.Run(f.name, func(t *testing.T) {
			r := newRig(t, f, usualStart)
			r.sh(clone, many("a"))
			r.sh(host, many("b"))
			_, err := r.merge(nil)
			r.check(err)
			if want := []string{"merge-tree", "rev-list"}; !slices.Equal(r.calls, want) {
				t.Errorf("git was called for %v, want %v", r.calls, want)
			}
			const check = "log a377; log -g a377; refs | wc -w;"
			if got, want := r.sh(host, check+"git pack-refs --all;"+check), "a first\na\n803\na first\na\n803"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestPathsAndFiles(t *testing.T) {
	r := newRig(t, flavours[0], usualStart+"commit x same/1")
	r.sh(clone, "git rm -q x; commit x/y; chmod +x text; git commit -qam mode")
	m, err := Compare(r.input())
	r.check(err)
	defer m.Close()
	k := m.Checkouts[0]
	if got, err := m.Paths(".", k.Base.Commit, k.Clone.Commit); err != nil || !slices.Equal(got, []string{"text", "x", "x/y"}) {
		t.Errorf("got the paths %q, %v", got, err)
	}
	for path, want := range map[string]string{"x/y": "100644 x/y\n", "x": "0 ", "text/z": "0 ", "text": "100755 1\n2\n"} {
		content, mode, err := m.File(".", k.Clone.Commit, path)
		if got := fmt.Sprintf("%o %.4s", mode, content); err != nil || got != want {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	if got, want := m.Changes[0].Commits[0].String(), r.sh(clone, "git log -1 --oneline"); got != want || len(r.calls) > 0 {
		t.Errorf("got %q after the calls %v, want %q and none", got, r.calls, want)
	}
}

// A session is merged again and again, each time from where the last left off.
func TestRounds(t *testing.T) {
	for _, f := range flavours {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, f, usualStart)
			for round := range 3 {
				r.sh(clone, fmt.Sprint("commit a", round, "; edit 1 a; git stash -q"))
				r.sh(host, fmt.Sprint("commit b", round))
				_, err := r.merge(nil)
				r.check(err)
				r.sh(host, "git checkout -q .")
				r.fork()
			}
			got := r.sh(host, "git gc -q; log; git stash list | wc -l; git status -s")
			if got := strings.ReplaceAll(got, "\n", "; "); got != "a2 b2 a1 b1 a0 b0 first; 3" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func BenchmarkLargeIndex(b *testing.B) {
	const large = `id=$(git rev-parse :text); seq -w 100000 | sed -E "s,(....)(..),100644 $id\td\1/\2," | git update-index --index-info; git commit -qm large`
	r := newRig(b, flavours[0], usualStart+large)
	r.sh(clone, "commit a")
	r.sh(host, "commit b")
	for b.Loop() {
		b.StopTimer()
		input := r.input()
		b.StartTimer()
		m, err := Compare(input)
		r.check(err)
		r.check(m.Build())
		m.Close()
	}
}
