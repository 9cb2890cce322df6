package console

import (
	"io"
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	for typed, want := range map[string]string{
		"":               "keep",
		"\n":             "keep",
		"a":              "keep",
		"\tAPPLY\t\r":    "apply",
		"d\n":            "diff",
		"dis\n":          "discard",
		"what\na\n":      "apply",
		"\x1b[?62ca\n\n": "keep",
	} {
		if got := choose(strings.NewReader(typed), io.Discard, "?", []string{"keep", "apply", "diff", "discard"}); got != want {
			t.Errorf("%q: got %s, want %s", typed, got, want)
		}
	}
}
