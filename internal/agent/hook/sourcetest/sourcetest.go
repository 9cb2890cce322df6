// Package sourcetest is for the tests of code that recognises the daemon's hints by their words.
package sourcetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Says fails the test unless the package in a folder, apart from its tests, has the words in its source.
func Says(t testing.TB, folder, words string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		source, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(source), words) {
			return
		}
	}
	t.Errorf("%s no longer says %q: update this test, and the code that matches those words", folder, words)
}
