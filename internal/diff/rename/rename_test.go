package rename

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// files takes "path=content".
func files(all ...string) (list []File) {
	for _, one := range all {
		name, content, _ := strings.Cut(one, "=")
		list = append(list, File{name, int64(len(content)), func() string { return content }, func() []byte { return []byte(content) }})
	}
	return list
}

func TestFind(t *testing.T) {
	for name, test := range map[string]struct {
		gone, added []File
		want        []Pair
	}{
		"equal files keep their names": {files("a/x=1", "a/y=1"), files("b/y=1", "b/z=1"), []Pair{{1, 0, 100}, {0, 1, 100}}},
		"a file is renamed once":       {files("a=1"), files("b=1", "c=1"), []Pair{{0, 0, 100}}},
		"empty and unlike files":       {files("a=", "b=1\n2\n3\n"), files("c=", "d=1\n5\n6\n"), nil},
		"the most similar wins":        {files("a=1\n2\n3\n4\n"), files("b=1\n2\n", "c=1\n2\n3\n5\n"), []Pair{{0, 1, 75}}},
		"another order is not equal":   {files("a=1\n2\n"), files("b=2\n1\n"), []Pair{{0, 0, 99}}},
		"binary files must be equal":   {files("a=\x00\n1\n2\n"), files("b=\x00\n1\n3\n"), nil},
	} {
		if got := Find(test.gone, test.added); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestNothingIsReadBeyondTheBounds(t *testing.T) {
	gone, added := []File{{Path: "large", Size: maxDigested}}, []File{{Path: "moved", Size: maxDigested}}
	for i := range 101 {
		gone, added = append(gone, File{Path: fmt.Sprint("a", i), Size: 10}), append(added, File{Path: fmt.Sprint("b", i), Size: 11})
	}
	if got := Find(gone, added); got != nil {
		t.Errorf("got %v", got)
	}
}
