package relpath

import (
	"testing"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func TestFoldJoinsWhatUnicodeDoes(t *testing.T) {
	full := cases.Fold()
	for r := range rune(0x20000) {
		text := norm.NFD.String(string(r))
		if got, want := fold(text), full.String(text); got != fold(want) {
			t.Errorf("%U folds to %q, unlike %q", r, got, want)
		} else if other := full.String(got); other != want && other != full.String(want) {
			t.Errorf("%U folds to %q, which is another letter", r, got)
		}
	}
}
