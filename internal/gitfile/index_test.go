package gitfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func everything([]byte) bool { return true }

func parsed(t *testing.T, dir string, index []byte) *Index {
	t.Helper()
	x, err := ParseIndex(index, func(name string) []byte { return read(t, dir, ".git/"+name) })
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func noSibling(string) []byte { return nil }

func eachIndexFormat(t *testing.T, test func(t *testing.T, dir string, idSize int)) {
	for format, idSize := range map[string]int{"sha1": 20, "sha256": 32} {
		for _, version := range []int{2, 4} { // git turns 2 into 3 when it needs to
			t.Run(fmt.Sprint(format, "-v", version), func(t *testing.T) {
				dir := t.TempDir()
				sh(t, dir, fmt.Sprintf(`git init -q --object-format=%s; git config index.version %d
					mkdir d; for f in a d/b d/bc d/$(printf %%0200d 0) e; do echo $f >$f; done; git add .; git commit -qm one`, format, version))
				test(t, dir, idSize)
			})
		}
	}
}

const stageConflict = `printf "0 $(git rev-parse :e | tr 1-9a-f 0)\te\n100644 $(git rev-parse :e) 2\te\n" | git update-index --index-info`

func TestIndexDigest(t *testing.T) {
	eachIndexFormat(t, func(t *testing.T, dir string, idSize int) {
		index := read(t, dir, ".git/index")
		first := parsed(t, dir, index).Digest()
		skipHash := append(bytes.Clone(index[:len(index)-idSize]), make([]byte, idSize)...)
		sh(t, dir, "touch -t 200101010000 a; git update-index --refresh --untracked-cache; git status; git update-index --split-index")
		refreshed := read(t, dir, ".git/index")
		if bytes.Equal(index, refreshed) || parsed(t, dir, refreshed).Digest() != first || parsed(t, dir, skipHash).Digest() != first {
			t.Error("a refresh or a missing checksum must change the file, but not its digest")
		}
		seen := map[string]string{first: "the first commit"}
		for _, change := range []string{
			"echo more >>a; git add a", "git update-index --chmod=+x a", "git mv a b", ": >n; git add -N n", "git add n",
			"git update-index --skip-worktree b", "git update-index --assume-unchanged n", stageConflict,
			`git update-index --add --cacheinfo 100644,$(git rev-parse :b),$(printf %05000d 0)`,
			"git update-index --split-index; git rm -qf --cached d/b", "git update-index --no-split-index; git read-tree --empty",
		} {
			sh(t, dir, change)
			digest := parsed(t, dir, read(t, dir, ".git/index")).Digest()
			if earlier, ok := seen[digest]; ok {
				t.Errorf("the digest after %q is that after %q", change, earlier)
			}
			seen[digest] = change
		}
	})
}

func TestGitReadsAnEncodedIndex(t *testing.T) {
	eachIndexFormat(t, func(t *testing.T, dir string, _ int) {
		const list = "git ls-files --stage --debug --sparse -v; git write-tree 2>&1 || true"
		for _, change := range []string{
			"true", "git sparse-checkout set --sparse-index none", "git sparse-checkout disable; : >n; git add -N n",
			"for i in $(seq 300); do echo $i >f$i; done; git add f*; git config splitIndex.maxPercentChange 100; git update-index --split-index",
			"git rm -qf f1?? f7; for f in f2?? f9 added; do echo more >>$f; done; git add f* added", stageConflict,
		} {
			sh(t, dir, change)
			index := read(t, dir, ".git/index")
			// Git also prints flags that it keeps in memory alone.
			listing := func() string { return sh(t, dir, "("+list+") | sed 's/flags: .*//'") }
			want := listing()
			for _, content := range [][]byte{parsed(t, dir, index).Encode(), index} {
				if err := os.WriteFile(filepath.Join(dir, ".git/index"), content, 0o644); err != nil {
					t.Fatal(err)
				}
				if got := listing(); got != want {
					t.Fatalf("after %q: got %s, want %s", change, got, want)
				}
				sh(t, dir, "git fsck")
			}
		}
	})
}

func TestIndexEntries(t *testing.T) {
	eachIndexFormat(t, func(t *testing.T, dir string, _ int) {
		sh(t, dir, "echo n >n; git add -N n; "+stageConflict)
		index := read(t, dir, ".git/index")
		entries, err := IndexEntries(index, func(path []byte) bool { return !bytes.HasPrefix(path, []byte("d/0")) })
		if got := slices.Sorted(maps.Keys(entries)); err != nil || !slices.Equal(got, []string{"a", "d/b", "d/bc"}) {
			t.Fatalf("got %q, %v", got, err)
		}
		entry := entries["d/bc"]
		info, err := os.Stat(filepath.Join(dir, "d/bc"))
		if err != nil || entry.Size != 5 || entry.Mode != 0o100644 || entry.ModTime != info.ModTime().UnixNano() {
			t.Errorf("got %+v for %+v, %v", entry, info, err)
		}
		for content, want := range map[string]bool{"d/bc\n": true, "d/bx\n": false, "d/bc": false, "d/bc\nmore": false} {
			if got, err := entry.Holds(strings.NewReader(content), 5); got != want || err != nil {
				t.Errorf("Holds(%q) = %v, %v", content, got, err)
			}
		}
		if _, err := IndexEntries(index[:len(index)/2], everything); err == nil {
			t.Error("half an index was accepted")
		}
	})
}

// syntheticIndex is a SHA-1 index whose paths are 17 bytes long.
func syntheticIndex(version, count uint32) []byte {
	index := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("DIRC"), version), count)
	for i := range count {
		index = append(append(index, make([]byte, 60)...), 0, 17)
		if version == 4 {
			index = append(index, byte(17*min(i, 1)))
		}
		index = fmt.Appendf(index, "src/file%06d.go\x00", i)
	}
	return append(index, make([]byte, 20)...)
}

func TestUnwantedEntriesAllocateNothing(t *testing.T) {
	for _, version := range []uint32{2, 4} {
		index := syntheticIndex(version, 1000)
		allocations := testing.AllocsPerRun(3, func() {
			if _, err := IndexEntries(index, func([]byte) bool { return false }); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 10 {
			t.Errorf("version %d: %v allocations", version, allocations)
		}
	}
}

func BenchmarkIndex100000(b *testing.B) {
	index := syntheticIndex(2, 100_000)
	b.Run("entries", func(b *testing.B) {
		for b.Loop() {
			_, _ = IndexEntries(index, func(path []byte) bool { return string(path) == "src/file000007.go" })
		}
	})
	b.Run("digest", func(b *testing.B) {
		for b.Loop() {
			x, _ := ParseIndex(index, noSibling)
			x.Digest()
		}
	})
}

func FuzzIndex(f *testing.F) {
	for _, version := range []uint32{2, 3, 4, 5} {
		index := syntheticIndex(version, 3)
		f.Add(index)
		f.Add(index[:len(index)-30])
		f.Add(slices.Concat(index[:8], []byte("\xff\xff\xff\xff"), index[12:]))
		f.Add(slices.Concat(index[:74], bytes.Repeat([]byte{0xff}, 40)))
		f.Add(slices.Concat(index[:len(index)-20], []byte("link\xff\xff\xff\xff"), make([]byte, 20)))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		x, parseErr := ParseIndex(index, noSibling)
		entries, err := IndexEntries(index, everything)
		if err != nil && parseErr == nil || len(entries) > len(index)/64 {
			t.Errorf("%d entries and %v, but parsing gave %v", len(entries), err, parseErr)
		}
		if parseErr == nil {
			x.Encode()
		}
	})
}
