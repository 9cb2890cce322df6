package relpath

import (
	"slices"
	"testing"
)

func TestFolderIsFollowedByItsContent(t *testing.T) {
	paths := []string{"a.b", "a/z", "a b", "a", "a/b/c", "a/b"}
	slices.SortFunc(paths, Compare)
	if want := []string{"a", "a/b", "a/b/c", "a/z", "a b", "a.b"}; !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
}

func TestWithin(t *testing.T) {
	for _, c := range [][3]string{{"a", "a", "."}, {"a", "a/b", "b"}, {"a", "ab", ""}, {".", "a", "a"}, {"/", "/a", "a"}, {"/a", "/", ""}} {
		if got, ok := Within(c[0], c[1]); got != c[2] || ok != (c[2] != "") {
			t.Errorf("Within(%q, %q) = %q, %v", c[0], c[1], got, ok)
		}
	}
}

func TestCovers(t *testing.T) {
	set := Set{"a/b": true}
	for path, want := range map[string]bool{"a": false, "a/b": true, "a/b/c/d": true, "a/bc": false} {
		if set.Covers(path) != want {
			t.Errorf("Covers(%q) is not %v", path, want)
		}
	}
}
