package merge

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

var (
	cases = flag.Int("merge.cases", 150, "how many random merges of each kind are compared with git's")
	seed  = flag.Uint64("merge.seed", 1, "the seed of the random merges")
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

type versions struct{ base, ours, theirs string }

func (v versions) merge() (string, bool) {
	merged, clean := Text([]byte(v.base), []byte(v.ours), []byte(v.theirs))
	return string(merged), clean
}

// gitMerger returns a function that merges with the real `git merge-file`.
func gitMerger(t *testing.T) func(versions) (merged string, clean bool) {
	git, dir := testkit.Need(t, "git"), testkit.TempDir(t)
	return func(v versions) (string, bool) {
		for name, content := range map[string]string{"base": v.base, "ours": v.ours, "theirs": v.theirs} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.Command(git, "merge-file", "-p", "ours", "base", "theirs")
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		merged, err := cmd.Output()
		// The status counts the conflicts, up to 127.
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() < 0 || exit.ExitCode() > 127) {
			t.Fatalf("git merge-file: %v", err)
		}
		return string(merged), err == nil
	}
}

// An editor makes random edits, taking new lines from its source.
type editor struct {
	*rand.Rand
	source  func(count int) []string
	longest int
}

func (e editor) edit(lines []string) []string {
	lines = slices.Clone(lines)
	for range 1 + e.IntN(3) {
		at := e.IntN(len(lines) + 1)
		end := min(at+1+e.IntN(1+e.IntN(e.longest)), len(lines))
		added := e.source(1 + e.IntN(1+e.IntN(e.longest)))
		switch e.IntN(8) {
		case 0, 1:
			lines = slices.Insert(lines, at, added...)
		case 2, 3:
			lines = slices.Delete(lines, at, end)
		case 4:
			moved := slices.Clone(lines[at:end])
			lines = slices.Delete(lines, at, end)
			lines = slices.Insert(lines, e.IntN(len(lines)+1), moved...)
		default:
			lines = slices.Replace(lines, at, end, added...)
		}
	}
	return lines
}

// diverge edits base on both sides. With shared, some edits are the same on both.
func (e editor) diverge(base []string, shared bool) versions {
	start := base
	if shared {
		start = e.edit(base)
	}
	return versions{strings.Join(base, ""), strings.Join(e.edit(start), ""), strings.Join(e.edit(start), "")}
}

// madeUp draws from few lines, so that hunks can slide, and from a share of new ones.
func madeUp(random *rand.Rand, maxLines, longest int, newShare float64) versions {
	few := []string{"\n", "}\n", "a\n", "a\r\n", "\r\n", "{\n", "\ufeffb\n", "c\n"}[:2+random.IntN(7)]
	source := func(count int) []string {
		lines := make([]string, count)
		for i := range lines {
			lines[i] = few[random.IntN(len(few))]
			if random.Float64() < newShare {
				lines[i] = fmt.Sprintln(random.Uint32())
			}
		}
		return lines
	}
	v := editor{random, source, longest}.diverge(source(random.IntN(maxLines)), random.IntN(4) == 0)
	unended := random.IntN(4) == 0
	for _, content := range []*string{&v.base, &v.ours, &v.theirs} {
		if unended != (random.IntN(20) == 0) {
			*content = strings.TrimSuffix(*content, "\n")
		}
	}
	return v
}

//go:embed *.go
var ownSources embed.FS

var realSources = func() (files [][]string) {
	entries, _ := ownSources.ReadDir(".")
	for _, entry := range entries {
		content, _ := ownSources.ReadFile(entry.Name())
		if lines := slices.Collect(strings.Lines(string(content))); len(lines) >= 100 {
			files = append(files, lines)
		}
	}
	return files
}()

// fromSource edits a real source file with blocks of others.
func fromSource(random *rand.Rand, shared bool) versions {
	source := func(count int) []string {
		file := realSources[random.IntN(len(realSources))]
		return file[random.IntN(len(file)-count):][:count]
	}
	return editor{random, source, 30}.diverge(realSources[random.IntN(len(realSources))], shared)
}

func TestCleanMergesEqualGits(t *testing.T) {
	if len(realSources) == 0 {
		t.Fatal("found no source files to edit")
	}
	for _, kind := range []struct {
		name string
		draw func(*rand.Rand) versions
		// The least share of git's clean merges that must be clean here too.
		share float64
	}{
		{"tiny", func(r *rand.Rand) versions { return madeUp(r, 10, 2, 0.1) }, 0.5},
		{"few lines", func(r *rand.Rand) versions { return madeUp(r, 60, 4, 0) }, 0.5},
		{"half new", func(r *rand.Rand) versions { return madeUp(r, 80, 8, 0.5) }, 0.7},
		{"braces among new", func(r *rand.Rand) versions { return madeUp(r, 300, 40, 0.8) }, 0.7},
		{"long edits", func(r *rand.Rand) versions { return madeUp(r, 1500, 250, 0.5) }, 0.7},
		{"source", func(r *rand.Rand) versions { return fromSource(r, false) }, 0.8},
		{"source with shared edits", func(r *rand.Rand) versions { return fromSource(r, true) }, 0.5},
	} {
		t.Run(kind.name, func(t *testing.T) {
			gitMerge, random := gitMerger(t), rand.New(rand.NewPCG(*seed, 0))
			var cleanHere, cleanInGit float64
			for i := range *cases {
				v := kind.draw(random)
				got, clean := v.merge()
				want, gitClean := gitMerge(v)
				if clean && (!gitClean || got != want) {
					t.Fatalf("case %d: %#v\ngot %q\ngit %q", i, v, got, want)
				}
				if clean {
					cleanHere++
				}
				if gitClean {
					cleanInGit++
				}
			}
			t.Logf("of %d merges %.0f are clean in git, and %.0f here", *cases, cleanInGit, cleanHere)
			if cleanHere == 0 || cleanHere < kind.share*cleanInGit {
				t.Errorf("fewer than %.0f%% of git's clean merges are clean here", 100*kind.share)
			}
		})
	}
}
