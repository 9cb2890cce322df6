package gitmerge

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

func TestJudgeRef(t *testing.T) {
	// A commit is named by its history, so an ancestor is a prefix.
	isAncestor := func(a, b gitfile.ObjectID) bool { return strings.HasPrefix(string(b), string(a)) }
	const branch, tag, remote = branches + "x", tags + "x", remotes + "o/x"
	for _, c := range []struct {
		name    string
		b, c, h gitfile.ObjectID
		held    bool
		want    verdict
	}{
		{branch, "1", "1", "1h", false, hostHasIt},
		{branch, "1", "1c", "1c", true, hostHasIt},
		{branch, "1", "1c", "1", false, takeClone},
		{branch, "1", "1c", "1", true, setAside},
		{branch, "1", "", "1", false, takeClone},
		{branch, "1", "", "1", true, hostWins},
		{branch, "1", "", "1h", false, hostWins},
		{branch, "1", "1c", "", false, setAside},
		{branch, "1", "1c", "1ch", false, hostHasIt},
		{branch, "1", "1hc", "1h", false, takeClone},
		{branch, "1", "1hc", "1h", true, setAside},
		{branch, "1", "1c", "1h", false, tryReplay},
		{branch, "12", "12c", "1", false, tryReplay},
		{branch, "12", "1", "12h", false, hostWins},
		{branch, "12", "1c", "12h", false, setAside},
		{branch, "", "1c", "1h", false, setAside},
		{branch, "", "1hc", "1h", false, takeClone},
		{tag, "", "1hc", "1h", false, setAside},
		{remote, "1", "1c", "1h", false, hostWins},
		{remote, "1", "1hc", "1h", false, takeClone},
		{"refs/notes/commits", "1", "1c", "1h", false, setAside},
	} {
		if got := judgeRef(c.name, gitfile.Ref{ID: c.b}, gitfile.Ref{ID: c.c}, gitfile.Ref{ID: c.h}, c.held, isAncestor); got != c.want {
			t.Errorf("%s %q %q %q held=%v: got %d, want %d", c.name, string(c.b), string(c.c), string(c.h), c.held, got, c.want)
		}
	}
}

func TestAsideName(t *testing.T) {
	for _, c := range []struct{ name, session, taken, want string }{
		{"heads/a/b", "s", "", "heads/parcai/s/a/b"},
		{"tags/v1", "s", "", "tags/parcai/s/v1"},
		{"notes/commits", "s", "", "parcai/s/notes/commits"},
		{"heads/a", "x y/z:", "", "heads/parcai/x-y-z-/a"},
		{"heads/a", "..", "", "heads/parcai/session/a"},
		{"heads/a", "s", "heads/parcai/s/a heads/parcai/s/a-2/x", "heads/parcai/s/a-3"},
		{"heads/mine", "s", "heads/parcai/s/mine", "heads/parcai/s/mine"},
		{"heads/a", "s", "heads/parcai", "heads/parcai-s-a"},
	} {
		taken := namespace{relpath.Set{}, relpath.Set{}}
		for name := range strings.FieldsSeq(c.taken) {
			taken.add("refs/" + name)
		}
		got := asideName("refs/"+c.name, c.session, taken, func(name string) bool { return strings.HasSuffix(name, "mine") })
		if got != "refs/"+c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestMergeHeads(t *testing.T) {
	start := Head{"main", "1"}
	for _, c := range []struct {
		clone, host Head
		tip         gitfile.ObjectID
		whole, held bool
		want        Head // The zero value is apart.
	}{
		{start, Head{"x", "2"}, "1", false, false, Head{"x", "2"}},
		{Head{"x", "2"}, start, "2", true, false, Head{"x", "2"}},
		{Head{"x", "2"}, start, "3", true, false, Head{}},
		{Head{"x", "1"}, start, "1", false, true, Head{}},
		{Head{"", "2"}, start, "", false, false, Head{"", "2"}},
		{Head{"main", "2"}, Head{"main", "3"}, "4", true, false, Head{"main", "4"}},
		{Head{"main", "2"}, Head{"main", "3"}, "3", false, false, Head{}},
		{Head{"x", "2"}, Head{"main", "3"}, "2", true, false, Head{}},
	} {
		plan := refPlan{landings: map[string]landing{c.clone.Ref: {whole: c.whole}}}
		got, apart := mergeHeads(start, c.clone, c.host, c.tip, plan.whyNotWhole(c.clone.Ref), c.held)
		if wantApart := c.want == (Head{}); wantApart != (apart != "") || wantApart && got != c.host || !wantApart && got != c.want {
			t.Errorf("%+v: got %v, %q", c, got, apart)
		}
	}
}
