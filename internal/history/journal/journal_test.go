package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		child(os.Args[1:])
	}
	os.Exit(testkit.Unprivileged(m))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// The two trees differ in every way that takes its own kind of step.
var (
	before = []string{"changed=old", "gone=old", "to-folder=old", "to-file/", "to-file/f=old", "link>old", "locked/", "locked/f=old", "locked:555",
		"locked-gone/", "locked-gone/f=old", "locked-gone:555", "mode/", "\xff\n=old"}
	after = []string{"changed=new", "added=new", "to-folder/", "to-folder/f=new", "to-file=new", "link>new", "locked/", "locked/f=new", "locked:555",
		"locked-new/", "locked-new/f=new", "locked-new:500", "mode/", "mode:700", "\xff\n>new"}
)

var longAgo = time.Unix(1_000_000_000, 123_456_789)

// build makes folder/, file=text and link>text, and sets path:mode.
func build(root string, entries ...string) {
	check(os.MkdirAll(root, 0o755))
	for _, entry := range entries {
		i := strings.LastIndexAny(entry, "=>:")
		if i < 0 {
			check(os.Mkdir(filepath.Join(root, entry), 0o755))
			continue
		}
		switch name, rest := filepath.Join(root, entry[:i]), entry[i+1:]; entry[i] {
		case '=':
			check(errors.Join(os.WriteFile(name, []byte(rest), 0o644), os.Chtimes(name, longAgo, longAgo)))
		case '>':
			check(os.Symlink(rest, name))
		case ':':
			var mode uint32
			must(fmt.Sscanf(rest, "%o", &mode))
			check(syscall.Chmod(name, mode))
		}
	}
}

func describe(root string) string {
	var text strings.Builder
	check(filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		check(err)
		link, _ := os.Readlink(name)
		fmt.Fprintf(&text, "%q %v %s", name[len(root):], info.Mode(), link)
		if info.Mode().IsRegular() {
			fmt.Fprintf(&text, "%.20q %d", must(os.ReadFile(name)), info.ModTime().UnixNano())
		}
		text.WriteByte('\n')
		return nil
	}))
	return text.String()
}

// scene is a project, what it is to become, and the transaction's folder.
type scene struct{ project, source, state string }

func newScene(t *testing.T, stateParent string) scene {
	top := testkit.TempDir(t)
	s := scene{top + "/project", top + "/source", top + "/state"}
	if stateParent != "" {
		state, err := os.MkdirTemp(stateParent, "journal-")
		if err != nil {
			testkit.Missing(t, err.Error())
		}
		s.state = state
		t.Cleanup(func() { testkit.RemoveAll(state) })
	}
	build(s.project, before...)
	build(s.source, after...)
	build(s.state)
	return s
}

func eachVolume(t *testing.T, test func(t *testing.T, stateParent string)) {
	t.Run("one filesystem", func(t *testing.T) { test(t, "") })
	if runtime.GOOS == "linux" {
		t.Run("two filesystems", func(t *testing.T) { test(t, "/dev/shm") })
	}
}

func (s scene) edits() (edits []Edit) {
	project, source := must(nofollow.Open(s.project)), must(nofollow.Open(s.source))
	defer project.Close()
	seen := map[string]bool{".": true}
	for _, dir := range []*nofollow.Dir{project, source} {
		check(dir.Walk(".", func(name string, _ nofollow.Stamp) error {
			from, to := must(project.Stat(name)), must(source.Stat(name))
			if !seen[name] && !from.Same(to) {
				edits = append(edits, Edit{Root: s.project, Path: name, Before: from, After: to, Source: nofollow.Version{Dir: source, Name: name, Stamp: to}})
			}
			seen[name] = true
			return nil
		}))
	}
	return edits
}

func (s scene) run(progress Progress) error {
	transaction, err := Prepare(s.state, s.edits(), progress)
	if err != nil {
		return err
	}
	return transaction.Commit()
}

// at calls then at the nth report of progress.
func at(n int, then func() error) Progress {
	return func(string, int, int) error {
		if n--; n == -1 {
			return then()
		}
		return nil
	}
}

func expectTree(t *testing.T, root, want string) {
	t.Helper()
	if got := describe(root); got != want {
		t.Fatalf("%s holds\n%swant\n%s", root, got, want)
	}
}

func (s scene) expectCommitted(t *testing.T) {
	t.Helper()
	expectTree(t, s.project, describe(s.source))
	if kept, want := strings.Count(describe(s.state), "old\" 1000000000123456789"), strings.Count(strings.Join(before, " "), "=old"); kept != want {
		t.Fatalf("%d of %d replaced files are kept:\n%s", kept, want, describe(s.state))
	}
}

func TestEachStepFails(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		for n := 0; ; n++ {
			s, stop := newScene(t, stateParent), errors.New("stop")
			original := describe(s.project)
			err := s.run(at(n, func() error { return stop }))
			if err == nil && n > len(after) {
				s.expectCommitted(t)
				return
			}
			if !errors.Is(err, stop) || errors.Is(err, ErrStranded) {
				t.Fatalf("step %d: %v", n, err)
			}
			expectTree(t, s.project, original)
		}
	})
}

func TestLinkSwappedInIsNotFollowed(t *testing.T) {
	for _, side := range []string{"project", "source"} {
		for n, swapped := 0, true; swapped; n++ {
			s := newScene(t, "")
			top := filepath.Dir(s.project)
			build(top+"/outside", "f=secret")
			outside := describe(top + "/outside")
			swapped = false
			_ = s.run(at(n, func() error {
				swapped = true
				folder := filepath.Join(top, side, "locked")
				check(errors.Join(os.Chmod(folder, 0o755), os.Rename(folder, top+"/away"), os.Symlink(top+"/outside", folder)))
				return nil
			}))
			expectTree(t, top+"/outside", outside)
			if strings.Contains(describe(s.project)+describe(s.state), "secret") {
				t.Fatalf("a link in the %s was followed at step %d", side, n)
			}
		}
	}
}

func TestHostEditMeanwhileIsKept(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		for n, edited := 0, true; edited; n++ {
			s := newScene(t, stateParent)
			edited = false
			err := s.run(at(n, func() error {
				edited = true
				return os.WriteFile(s.project+"/changed", []byte("the host's"), 0o644)
			}))
			if text, _ := os.ReadFile(s.project + "/changed"); edited && string(text) != "the host's" {
				t.Fatalf("step %d left %q: %v", n, text, err)
			}
			if err != nil && !errors.Is(err, ErrTargetChanged) {
				t.Fatalf("step %d: %v", n, err)
			}
			if tree := describe(s.project); strings.Contains(tree, ".parcai") && !errors.Is(err, ErrStranded) {
				t.Fatalf("step %d left litter:\n%s", n, tree)
			}
			if errors.Is(err, ErrStranded) && !strings.Contains(describe(s.state), "old\"") {
				t.Fatalf("step %d lost the earlier version", n)
			}
		}
	})
}

func TestSparseFileStaysSparse(t *testing.T) {
	eachVolume(t, func(t *testing.T, stateParent string) {
		const size = 5 << 30
		s := newScene(t, stateParent)
		file := must(os.Create(s.source + "/sparse"))
		must(file.WriteAt([]byte("middle"), size/2))
		check(errors.Join(file.Truncate(size), file.Close()))
		dense := strings.Repeat("0123456", 1<<19)
		build(s.source, "dense="+dense)
		check(s.run(at(-1, nil)))
		file = must(os.Open(s.project + "/sparse"))
		defer file.Close()
		middle, stat := make([]byte, 6), must(file.Stat()).Sys().(*syscall.Stat_t)
		if must(file.ReadAt(middle, size/2)); string(middle) != "middle" || stat.Size != size || stat.Blocks > 1<<14 {
			t.Errorf("%q, %d bytes in %d blocks", middle, stat.Size, stat.Blocks)
		}
		if string(must(os.ReadFile(s.project+"/dense"))) != dense {
			t.Error("the large file differs")
		}
	})
}
