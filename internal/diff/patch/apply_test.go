package patch

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/testkit"
)

type tree map[string]file

func (files tree) write(dir string) error {
	for name, f := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && f.mode == modeLink {
			err = os.Symlink(f.content, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(f.content), fs.FileMode(f.mode).Perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readTree(dir string) (tree, error) {
	files := tree{}
	return files, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		f := file{mode: modeFile}
		if info.Mode()&fs.ModeSymlink != 0 {
			f.mode = modeLink
			f.content, err = os.Readlink(path)
		} else {
			if info.Mode()&0o100 != 0 {
				f.mode = modeExecutable
			}
			var content []byte
			content, err = os.ReadFile(path)
			f.content = string(content)
		}
		files[strings.TrimPrefix(path, dir+"/")] = f
		return err
	})
}

// roundTrip checks that git turns before into after, given our patch.
func roundTrip(git, scratch string, before, after tree) error {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}
	if err := before.write(dir); err != nil {
		return err
	}
	both := maps.Clone(before)
	maps.Copy(both, after)
	var patch bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if err := Write(&patch, File{Path: name}, before[name].version(), after[name].version()); err != nil {
			return err
		}
	}
	if patch.Len() > 0 {
		cmd := exec.Command(git, "apply")
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(patch.Bytes())
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + scratch}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("git apply: %w\n%s\n%.4000s", err, out, &patch)
		}
	}
	got, err := readTree(dir)
	if err == nil && !maps.Equal(got, after) {
		return fmt.Errorf("git apply gave %.2000s from\n%.4000s", fmt.Sprintf("%#v", got), &patch)
	}
	return err
}

func drawFile(t *rapid.T, from file) file {
	line := rapid.OneOf(
		rapid.SampledFrom([]string{"a\n", "}\n", "\n", "b\r\n", "\r", "end", " \n", "\xff\n", "++ \n", "-- a/f\n", "\\ No newline at end of file\n"}),
		rapid.StringMatching(`[a-z]{3}\n`))
	mode := rapid.SampledFrom([]uint32{modeFile, modeFile, modeFile, modeExecutable, modeLink, modeAbsent}).Draw(t, "mode")
	switch {
	case mode == modeAbsent:
		return file{}
	case mode == modeLink:
		return file{mode, rapid.StringMatching(`[a-c/. \n]{1,6}`).Draw(t, "target")}
	case rapid.IntRange(0, 5).Draw(t, "binary") == 5:
		return file{mode, string(rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "bytes")) + "\x00"}
	}
	lines := slices.Collect(strings.Lines(from.content))
	for range rapid.IntRange(0, 6).Draw(t, "edits") {
		at := rapid.IntRange(0, len(lines)).Draw(t, "at")
		end := min(at+rapid.IntRange(0, 2).Draw(t, "dropped"), len(lines))
		lines = slices.Replace(lines, at, end, rapid.SliceOfN(line, 0, 12).Draw(t, "added")...)
	}
	return file{mode, strings.Join(lines, "")}
}

func TestGitAppliesRandomChanges(t *testing.T) {
	git, scratch := testkit.Need(t, "git"), testkit.TempDir(t)
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	piece := rapid.SampledFrom([]string{"a", "b", " ", "\t", "\n", "\r", `"`, `\`, "\x1b", "\x7f", "é", "-", "'", " b", "dir/x", "d b/x"})
	if runtime.GOOS == "linux" { // other systems may refuse names that are not UTF-8
		piece = rapid.OneOf(piece, piece, piece, rapid.Just("\xff"))
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := tree{}, tree{}
		for i := range 8 {
			name := fmt.Sprint(piece.Draw(t, "start"), i, strings.Join(rapid.SliceOfN(piece, 0, 3).Draw(t, "name"), ""))
			before[name] = drawFile(t, file{})
			after[name] = drawFile(t, before[name])
		}
		for _, files := range []tree{before, after} {
			maps.DeleteFunc(files, func(_ string, f file) bool { return f.mode == modeAbsent })
		}
		if err := roundTrip(git, scratch, before, after); err != nil {
			t.Fatal(err)
		}
	})
}

func TestGitAppliesLargeFilesAndSwappedFolders(t *testing.T) {
	noise := make([]byte, MaxTextSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	long := strings.Repeat("a line\n", MaxTextSize/6)
	before := tree{"shrinks": {modeFile, long}, "goes": {modeFile, long}, "was-file": {modeFile, "a"}, "was-folder/f": {modeFile, "a"}}
	after := tree{"shrinks": {modeFile, "a line\n"}, "comes": {modeFile, string(noise)}, "was-file/f": {modeFile, "b"}, "was-folder": {modeLink, "b"}}
	if err := roundTrip(testkit.Need(t, "git"), testkit.TempDir(t), before, after); err != nil {
		t.Fatal(err)
	}
}
