package blob

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

func do(t *testing.T, results ...error) {
	t.Helper()
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Store {
	store, err := Open(t.TempDir())
	do(t, err)
	t.Cleanup(store.Close)
	return store
}

// sparse makes a file with some text at each offset, and holes between.
func sparse(t *testing.T, size int64, texts map[int64]string) nofollow.Version {
	dir := open(t).Dir()
	file, err := os.Create(filepath.Join(dir.Path(), "file"))
	do(t, err, file.Truncate(size))
	for offset, text := range texts {
		_, err := file.WriteAt([]byte(text), offset)
		do(t, err)
	}
	do(t, file.Close())
	return dir.Version("file")
}

func TestASumDependsOnContentAndNotOnHoles(t *testing.T) {
	const size = huge + block + 5
	sumOf := func(size int64, texts map[int64]string) string {
		sum, err := SumOf(sparse(t, size, texts))
		do(t, err)
		return sum
	}
	texts, content := map[int64]string{block - 1: "ab", block + 20000: "c", size - 1: "d"}, make([]byte, size)
	for offset, text := range texts {
		copy(content[offset:], text)
	}
	want := sumOf(size, texts)
	texts[9*block] = "\x00\x00"
	if sumOf(size, texts) != want || Sum(content) != want {
		t.Error("the same content has two sums")
	}
	sums := map[string]bool{want: true}
	for _, sum := range []string{sumOf(size+1, texts), sumOf(size, nil), sumOf(size, map[int64]string{0: "a"}), sumOf(size, map[int64]string{block: "a"})} {
		if sums[sum] {
			t.Error("different content has one sum")
		}
		sums[sum] = true
	}
}

// Reading the holes would outlast the test's time limit.
func TestATerabyteOfHolesIsStoredOnce(t *testing.T) {
	store, file := open(t), sparse(t, 1<<40, map[int64]string{1 << 39: "middle"})
	for _, wantGain := range []bool{true, false} {
		batch := store.Begin(1)
		_, _, err := batch.Put(file)
		do(t, err)
		if added, err := batch.Commit(false); err != nil || added > 0 != wantGain || added > 1<<20 {
			t.Errorf("it took %d bytes: %v", added, err)
		}
	}
}

func TestDamageIsFoundAndHarmsNoOtherContent(t *testing.T) {
	for _, count := range []int{2, 100} { // Loose, and in a pack.
		store := open(t)
		batch := store.Begin(count)
		first, errFirst := batch.PutBytes([]byte("first"))
		second, errSecond := batch.PutBytes([]byte("second"))
		_, err := batch.Commit(true)
		do(t, errFirst, errSecond, err)
		file, err := os.OpenFile(store.path(second.File), os.O_WRONLY, 0)
		do(t, err)
		_, err = file.WriteAt([]byte("S"), second.Offset)
		do(t, err, file.Close())
		if _, err := store.Read(second, 6); !errors.Is(err, ErrDamaged) {
			t.Errorf("of %d: got %v", count, err)
		}
		if content, err := store.Read(first, 5); string(content) != "first" {
			t.Errorf("of %d: the other is %q, %v", count, content, err)
		}
		again, err := store.Begin(1).PutBytes([]byte("second"))
		if content, _ := store.Read(again, 6); err != nil || string(content) != "second" {
			t.Errorf("of %d: stored again, it is %q, %v", count, content, err)
		}
	}
}

func TestAbortRemovesOnlyWhatTheBatchAdded(t *testing.T) {
	store := open(t)
	kept, err := store.Begin(1).PutBytes([]byte("kept"))
	do(t, err)
	for _, count := range []int{3, 100} {
		batch := store.Begin(count)
		_, errKept := batch.PutBytes([]byte("kept"))
		_, errNew := batch.PutBytes([]byte("new"))
		_, _, errLarge := batch.Put(sparse(t, Small+1, nil))
		do(t, errKept, errNew, errLarge)
		batch.Abort()
		if names, _ := store.Dir().Names(); len(names) != 1 || names[0] != kept.File {
			t.Errorf("of %d: left %q", count, names)
		}
	}
}
