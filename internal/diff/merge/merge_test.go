package merge

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

const (
	conflict = "a conflict"
	tangle   = "a\na\na\nb\nc\nb\nc\na\nb\nc\n"
	braces   = "end\n}\n}\n}\n}\n}\n}\n}\n}\n"
	newLines = "1\n2\n3\n4\n5\n6\n"
)

var examples = []struct {
	name string
	versions
	want string
}{
	{"apart", versions{"a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n"}, "A\nb\nC\n"},
	{"same line", versions{"a\n", "b\n", "c\n"}, conflict},
	{"adjacent lines", versions{"a\nb\n", "A\nb\n", "a\nB\n"}, conflict},
	{"added at one place", versions{"a\nb\n", "a\nx\nb\n", "a\ny\nb\n"}, conflict},
	{"removed and edited", versions{"a\nb\nc\n", "a\nc\n", "a\nB\nc\n"}, conflict},
	{"equal changes", versions{"a\nb\nc\nd\ne\n", "A\nb\nC\nd\ne\n", "a\nb\nC\nd\nE\n"}, "A\nb\nC\nd\nE\n"},
	{"equal changes that slide", versions{"a\nb\n}\n}\nc\n", "A\nb\n}\nc\n", "a\nb\n}\nc\n"}, "A\nb\n}\nc\n"},
	{"slides up to the other", versions{"a\n}\n}\nb\n", "a\n}\nb\n", "a\n}\n}\nB\n"}, conflict},
	{"two shortest diffs", versions{"a\nb\n", "a\n", "b\na\n"}, conflict},
	{"two places for a kept line", versions{"a\nb\n", "b\n", "b\nb\n"}, conflict},
	{"equal changes that git lines up differently", versions{"a\nx\na\na\nb\nb\n", "a\nx\n" + tangle, "b\na\nx\n" + tangle}, conflict},
	{"braces that git does not match", versions{"a\n}\n}\nb\n" + braces, newLines + "}\n}\n" + newLines + braces, "a\n}\nx\n}\nb\n" + braces}, conflict},
	{"mixed line ends", versions{"a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nc\n"}, "A\r\nb\nc\n"},
	{"byte order mark", versions{"a\nb\nc\n", "\ufeffa\nb\nc\n", "a\nb\nC\n"}, "\ufeffa\nb\nC\n"},
	{"no last newline", versions{"a\nb\nc", "A\nb\nc", "a\nb\nC"}, "A\nb\nC"},
	{"last newline dropped", versions{"a\nb\nc\n", "A\nb\nc\n", "a\nb\nc"}, "A\nb\nc"},
	{"all empty", versions{}, ""},
	{"filled by one", versions{"", "", "a\n"}, "a\n"},
	{"filled by both", versions{"", "a\n", "b\n"}, conflict},
	{"emptied and edited", versions{"a\nb\n", "", "a\nB\n"}, conflict},
}

func orConflict(merged string, clean bool) string {
	if !clean {
		return conflict
	}
	return merged
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		for _, v := range []versions{example.versions, {example.base, example.theirs, example.ours}} {
			if got := orConflict(v.merge()); got != example.want {
				t.Errorf("%s: got %q, want %q", example.name, got, example.want)
			}
		}
	}
}

func TestGitAgreesWithExamples(t *testing.T) {
	gitMerge := gitMerger(t)
	for _, example := range examples {
		if got := orConflict(gitMerge(example.versions)); got != example.want {
			t.Errorf("%s: git gives %q, not %q", example.name, got, example.want)
		}
	}
}

// around returns edits of the first and the last line, with middle between them.
func around(middle string) versions {
	return versions{"a\n" + middle + "\nb\n", "A\n" + middle + "\nb\n", "a\n" + middle + "\nB\n"}
}

func TestOnlySmallTextIsMerged(t *testing.T) {
	fill := func(size int) string { return strings.Repeat("x", size) }
	for _, test := range []struct {
		name string
		versions
		clean bool
	}{
		{"largest", around(fill(MaxSize - 5)), true},
		{"too large", around(fill(MaxSize - 4)), false},
		{"last NUL that git sees", around(fill(7997) + "\x00"), false},
		{"first NUL that git misses", around(fill(7998) + "\x00"), true},
		{"binary on one side", versions{"a", "a", "\x00"}, false},
	} {
		if _, clean := test.merge(); clean != test.clean {
			t.Errorf("%s: clean is %v", test.name, clean)
		}
	}
}

type largeCase struct {
	name string
	versions
	clean bool
}

func largeCases(count int) []largeCase {
	random := rand.New(rand.NewPCG(1, 0))
	file := func(text func(i int) any) string {
		var content strings.Builder
		for i := range count {
			fmt.Fprintln(&content, text(i))
		}
		return content.String()
	}
	numbered := file(func(i int) any { return i })
	changed := func(offset int) string {
		return file(func(i int) any {
			if i%4 == offset {
				return -1 - i
			}
			return i
		})
	}
	coins := func() string { return file(func(int) any { return random.IntN(2) }) }
	same := strings.Repeat("x\n", count)
	return []largeCase{
		{"all different", versions{numbered, file(func(i int) any { return -1 - i }), file(func(i int) any { return count + i })}, false},
		{"every other line", versions{numbered, changed(0), changed(2)}, true},
		{"reversed", versions{numbered, file(func(i int) any { return count - i }), changed(0)}, false},
		{"two lines at random", versions{coins(), coins(), coins()}, false},
		{"identical lines", around(same), true},
		{"identical lines cut", versions{same, same[1000:], same[2:]}, false},
		{"identical lines and a moved block", versions{same + numbered[:2000], numbered[:2000] + same, same}, false},
	}
}

func TestLargeFilesNeedLittleMemory(t *testing.T) {
	const count, bytesPerLine = 100_000, 2000
	for _, test := range largeCases(count) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, clean := test.merge()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; clean != test.clean || used > count*bytesPerLine {
			t.Errorf("%s: clean is %v, and %d bytes were allocated", test.name, clean, used)
		}
	}
}

func BenchmarkLargeFiles(b *testing.B) {
	for _, count := range []int{100_000, 500_000} {
		for _, test := range largeCases(count) {
			b.Run(fmt.Sprint(test.name, "/", count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					test.merge()
				}
			})
		}
	}
}
