package lsof

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestOpenFiles(t *testing.T) {
	program, dir := testkit.Need(t, "lsof"), testkit.TempDir(t)
	want := map[string]int{"read": os.O_RDONLY, "a b": os.O_WRONLY, "new\nline": os.O_RDWR, "caf\u00e9": os.O_WRONLY, "^A": os.O_RDWR, "\x01x": os.O_RDONLY, `a\nb`: os.O_RDWR}
	for name, mode := range want {
		file, err := os.OpenFile(filepath.Join(dir, name), mode|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
	}
	const ended = 1<<22 + 1
	open, err := OpenFiles(program, []int{os.Getpid(), ended}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	for name, mode := range want {
		if writing, found := open[filepath.Join(dir, name)]; !found || writing != (mode != os.O_RDONLY) {
			t.Errorf("%q: found %t, writing %t in %v", name, found, writing, open)
		}
	}
	if open, err := OpenFiles(program, []int{os.Getpid()}, []string{dir + "/other"}); err != nil || len(open) > 0 {
		t.Errorf("elsewhere: got %v, %v", open, err)
	}
}
