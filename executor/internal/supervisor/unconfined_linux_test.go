package supervisor

import (
	"slices"
	"testing"
)

func TestDescendants(t *testing.T) {
	// Reused numbers can make a listing hold loops, also through the root.
	parents := map[int]int{1: 0, 5: 1, 10: 12, 11: 10, 12: 11, 13: 10, 20: 21, 21: 20}
	if got := slices.Sorted(slices.Values(descendants(10, parents))); !slices.Equal(got, []int{11, 12, 13}) {
		t.Errorf("got %v", got)
	}
}

func TestANameCannotForgeAParent(t *testing.T) {
	if parent, ok := parentIn([]byte("7 (a) S 10\n) R 42 7 7")); !ok || parent != 42 {
		t.Errorf("got %d", parent)
	}
	if _, ok := parentIn(nil); ok {
		t.Error("a process that is gone has a parent")
	}
}
