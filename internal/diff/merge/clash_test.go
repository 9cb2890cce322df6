package merge

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func (v versions) clashing(style Style) string {
	merged, _ := Clashing([]byte(v.base), []byte(v.ours), []byte(v.theirs), style, Labels{"base", "ours", "theirs"})
	return string(merged)
}

func TestMarkersEqualGits(t *testing.T) {
	gitMerge := gitMerger(t)
	lines := func(text string) string { return strings.ReplaceAll(text, " ", "\n") }
	for name, v := range map[string]versions{
		"one line, beside clean edits": {"1 2 3 4 5 6 7 ", "a 2 3 b 5 6 7 ", "1 2 3 c 5 6 d "},
		"neighbours":                   {"1 2 3 ", "a 2 3 ", "1 b 3 "},
		"shared lines stay outside":    {"1 2 3 ", "1 x a y 3 ", "1 x b y 3 "},
		"near clashes are one":         {"1 2 3 4 5 ", "a 2 3 4 a ", "b 2 3 4 b "},
		"far clashes are two":          {"1 2 3 4 5 6 ", "a 2 3 4 5 a ", "b 2 3 4 5 b "},
		"both added":                   {"", "1 2 3 4 a 5 ", "1 2 3 4 b 5 "},
		"deleted and changed":          {"1 2 3 ", "1 3 ", "1 b 3 "},
		"no last newline":              {"1 2", "1 a", "1 b"},
		"CRLF":                         {"1\r 2\r 3\r ", "1\r a\r 3\r ", "1\r b\r 3\r "},
		"CRLF with no last newline":    {"1\r 2", "1\r a", "1\r b"},
	} {
		v = versions{lines(v.base), lines(v.ours), lines(v.theirs)}
		if want, clean := gitMerge(v); clean || v.clashing(Markers) != want {
			t.Errorf("%s: got %q, git %q", name, v.clashing(Markers), want)
		}
	}
}

var marked = regexp.MustCompile(`(?s)<<<<<<< ours\r?\n(.*?)(?:\|{7} base\r?\n.*?)?=======\r?\n(.*?)>>>>>>> theirs\r?\n`)

func TestRandomClashes(t *testing.T) {
	gitMerge, random := gitMerger(t), rand.New(rand.NewPCG(*seed, 0))
	var clashes, same float64
	for i := range *cases {
		v := fromSource(random, i%4 == 0)
		if strings.Contains(v.base+v.ours+v.theirs, "=======") {
			continue
		}
		got := v.clashing(Markers)
		if merged, clean := v.merge(); clean && got != merged {
			t.Fatalf("case %d is clean, and has %q", i, got)
		}
		for _, style := range []Style{Markers, MarkersWithBase} {
			if marked.ReplaceAllString(v.clashing(style), "$2") != v.clashing(Theirs) {
				t.Fatalf("case %d: their side of style %d is not what they had: %#v", i, style, v)
			}
		}
		// With nothing to start from, the markers hold both versions whole.
		added := versions{"", v.ours, v.theirs}.clashing(Markers)
		if marked.ReplaceAllString(added, "$1") != v.ours || marked.ReplaceAllString(added, "$2") != v.theirs {
			t.Fatalf("case %d loses a line: %#v", i, v)
		}
		if want, clean := gitMerge(v); !clean {
			clashes++
			if got == want {
				same++
			}
		}
	}
	t.Logf("of %.0f clashes %.0f have git's very markers", clashes, same)
	if same < 0.6*clashes || clashes == 0 {
		t.Error("too few have git's markers")
	}
}
