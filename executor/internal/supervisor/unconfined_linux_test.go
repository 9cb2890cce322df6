package supervisor

import (
	"testing"
)

func TestANameCannotForgeAParent(t *testing.T) {
	if parent, ok := parentIn([]byte("7 (a) S 10\n) R 42 7 7")); !ok || parent != 42 {
		t.Errorf("got %d", parent)
	}
	if _, ok := parentIn(nil); ok {
		t.Error("a process that is gone has a parent")
	}
}
