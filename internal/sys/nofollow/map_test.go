package nofollow

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestMapSurvivesAFileThatIsCutShort(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	dir, err := Open(filepath.Dir(path))
	if err := errors.Join(err, os.WriteFile(path, bytes.Repeat([]byte("x"), 1<<16), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	count := 0
	if err := dir.Map("f", func(content []byte) { count = bytes.Count(content, []byte("x")) }); err != nil || count != 1<<16 {
		t.Errorf("read %d bytes: %v", count, err)
	}
	err = dir.Map("f", func(content []byte) {
		_ = os.Truncate(path, 0)
		count = int(content[1<<15])
	})
	if !errors.Is(err, ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}
