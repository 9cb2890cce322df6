package risk

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

// withGit answers Git from a real repository that has the same files.
type withGit struct {
	*memory
	program, dir string
}

func (v withGit) Git(_ string, args ...string) ([]byte, error) {
	command := exec.Command(v.program, append([]string{"-c", "user.name=u", "-c", "user.email=u@example.com"}, args...)...)
	command.Dir, command.Env = v.dir, []string{"HOME=" + v.dir, "GIT_CONFIG_NOSYSTEM=1"}
	return command.Output()
}

func TestCountsAgreeWithGit(t *testing.T) {
	view := withGit{memory: &memory{files: map[string]string{project + "/.git/HEAD": ""}}, program: testkit.Need(t, "git"), dir: t.TempDir()}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) { _, err := view.Git("", args...); must(err) }
	write := func(text string, names ...string) {
		for _, name := range names {
			view.files[project+"/"+name] = text
			must(os.MkdirAll(filepath.Dir(filepath.Join(view.dir, name)), 0o700))
			must(os.WriteFile(filepath.Join(view.dir, name), []byte(text), 0o600))
		}
	}
	write("*.log\n", ".gitignore", "s/clean", "s/edited", "s/staged")
	git("init")
	git("add", ".")
	git("commit", "-m", "start")
	write("changed\n", "s/edited", "s/staged", "s/new", "s/x.log", "s/sub/a b")
	git("add", "s/staged")

	for command, want := range map[string]string{
		"rm -r s":           "6 files, 4 of which git cannot restore",
		"git reset --hard":  "2 files, which git cannot restore: s/edited, s/staged",
		"git checkout -- s": "1 file, which git cannot restore: s/edited",
		"git clean -f":      "1 file that git cannot restore: s/new",
		"git clean -fd":     "2 files that git cannot restore: s/new, s/sub/a b",
		"git clean -fdx":    "3 files that git cannot restore: s/new, s/sub/a b, s/x.log",
		"git clean -fdX":    "1 file that git cannot restore: s/x.log",
	} {
		request, _ := fixture(command)
		request.View = view
		check(t, request, Review, want)
	}
}

// endless has folders in folders without end.
type endless struct{ *memory }

func (endless) List(_ string, limit int) []Entry {
	entries := make([]Entry, min(limit, 1000))
	for i := range entries {
		entries[i].Name = fmt.Sprint(i)
		if i%2 == 1 {
			entries[i].Type = fs.ModeDir
		}
	}
	return entries
}

func TestCountingEnds(t *testing.T) {
	request, view := fixture("rm -r src")
	request.View = endless{view}
	check(t, request, Review, "at least")
}

type broken struct{ *memory }

func (broken) Link(string) (string, bool) { panic("broken") }

func TestPanicIsNeverRun(t *testing.T) {
	for _, command := range []string{"rm -r src", "./clean.sh"} {
		request, view := fixture(command)
		request.View = broken{view}
		if report := check(t, request, Review, "the analysis failed"); fmt.Sprint(report.Targets) != "[/]" {
			t.Errorf("%s: targets %q", command, report.Targets)
		}
	}
}
