package render

import (
	"slices"
	"strings"
	"testing"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestPatchWriter(t *testing.T) {
	long := strings.Repeat("é", maxPending)
	for name, test := range map[string]struct {
		patch, want string
		colour      bool
	}{
		"colours": {
			patch:  "diff --git a/f b/f\n--- a/f\n@@ -1 +1 @@\n--- gone\n+\tnew\n same\n",
			want:   bold + "diff --git a/f b/f" + reset + "\n" + bold + "--- a/f" + reset + "\n" + cyan + "@@ -1 +1 @@" + reset + "\n" + red + "--- gone" + reset + "\n" + green + "+\tnew" + reset + "\n same\n",
			colour: true,
		},
		"control bytes": {patch: "+\x1b[2J\xff\u202eé\r\n+end", want: `+\x1b[2J\xff\u202eé\r` + "\n+end\n"},
		"long line":     {patch: "+" + long + "\n", want: "+" + long + "\n"},
	} {
		for _, size := range []int{1, 7, 1 << 20} {
			var got strings.Builder
			w := &PatchWriter{To: &got, Colour: test.colour}
			for chunk := range slices.Chunk([]byte(test.patch), size) {
				_, _ = w.Write(chunk)
			}
			if w.Close(); got.String() != test.want {
				t.Errorf("%s, by %d bytes: got %.200q, want %.200q", name, size, got.String(), test.want)
			}
		}
	}
}

func TestLeftNamesEachRemedy(t *testing.T) {
	left := Left(&parcaiv1.Outcome{LeftCount: 1002, Left: []*parcaiv1.Left{
		{Path: []byte("a\n"), Reason: parcaiv1.LeftReason_LEFT_REASON_CONFLICT},
		{Path: []byte(".envrc"), Reason: parcaiv1.LeftReason_LEFT_REASON_HELD, Detail: "direnv runs it"},
	}})
	const want = "left 1,002 changes staged:\n  conflict  \"a\\n\"\n  held      .envrc  (direnv runs it)\n  ... and 1,000 more"
	if left.Message != want || !strings.Contains(left.Hint, "--prefer") || !strings.Contains(left.Hint, "--include-held") {
		t.Errorf("got %+v", left)
	}
}

func TestSmallTexts(t *testing.T) {
	progress := &parcaiv1.Progress{Action: "copying", Done: 1000, Total: 4000}
	for want, got := range map[string]string{
		"1 change":          Count(1, "change"),
		"1,234,567 changes": Count(1234567, "change"),
		"1023 B":            size(1023),
		"1.5 MiB":           size(3 << 19),
		"16.0 EiB":          size(1<<64 - 1),
		"parcaictl":         Progress(progress, 10),
		"parcaictl: copying 1,000 of 4,000 (25%)": Progress(progress, 80),
		"a\t\\x1b\nb": Lines("a\t\x1b\nb"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
