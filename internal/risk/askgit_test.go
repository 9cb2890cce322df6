package risk

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

// withRealGit answers git's queries from a repository with the same files.
type withRealGit struct {
	*memory
	dir     string
	queries [][]string
}

func (v *withRealGit) run(argv ...string) ([]byte, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = v.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + v.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0"}
	return cmd.Output()
}

func (v *withRealGit) Git(_ string, args ...string) ([]byte, error) {
	v.queries = append(v.queries, args)
	return v.run(append([]string{"git"}, args...)...)
}

func realRepository(t *testing.T) *withRealGit {
	testkit.Need(t, "git")
	view := &withRealGit{memory: &memory{files: map[string]string{}}, dir: t.TempDir()}
	_, err := view.run("sh", "-ec", `
		mkdir -p src/deep many
		printf 'build/\n*.log\n' >.gitignore
		for f in clean edited staged touched uncached deep/clean '[x]' x; do echo 1 >"src/$f"; done
		for i in 0 1 2 3 4 5 6 7 8 9; do echo 1 >many/$i; done
		git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm first
		for f in src/edited src/staged 'src/[x]' many/9; do echo 22 >"$f"; done
		git add src/staged; git rm -q --cached src/uncached; touch -t 200001010000 src/touched
		mkdir -p build/deep new/deep
		touch build/deep/out new/deep/file new/a.log src/new src/a.log ':(top)'`)
	if err == nil {
		err = filepath.WalkDir(view.dir, func(name string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				view.files[project+strings.TrimPrefix(name, view.dir)] = ""
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func TestGitIsAskedOnlyAboutWhatIsAtStake(t *testing.T) {
	view := realRepository(t)
	index, _ := os.ReadFile(filepath.Join(view.dir, ".git", "index"))
	for _, c := range []struct{ command, lost, asked string }{
		{`rm src/clean src/staged src/touched`, "", "src/clean src/staged src/touched"},
		{`rm src/edited`, "src/edited", "src/edited"},
		{`rm src/uncached; rm src/new; rm src/a.log`, "src/a.log src/new src/uncached", "src/a.log src/new src/uncached"},
		{`rm 'src/[x]'`, "src/[x]", "src/[x]"},
		{`rm ':(top)'`, ":(top)", ":(top)"},
		{`rm build/deep/out`, "build/deep/out", "build/deep/out"},
		{`rm -r build/deep src/deep`, "build/deep/out", "build/deep src/deep"},
		{`rm new/deep/file new/a.log`, "new/a.log new/deep/file", "new/a.log new/deep/file"},
		{`rm -r new`, "new/a.log new/deep/file", "new"},
		{`rm many/*`, "many/9", "many"},
		{`git restore src`, "src/[x] src/edited", "src"},
		{`git checkout HEAD -- src/staged src/clean`, "src/staged", "src/clean src/staged"},
		{`git reset --hard`, "many/9 src/[x] src/edited src/staged src/uncached", ""},
		{`git clean -fd new`, "new/deep/file", "new"},
	} {
		view.queries = nil
		report := Analyze(Request{Script: &c.command, Dir: project, Project: project, Home: home, View: view})
		var lost, asked []string
		for _, finding := range report.Findings {
			lost = append(lost, finding.Unrestorable...)
		}
		if len(view.queries) != 1 {
			t.Fatalf("%s: git was asked %q", c.command, view.queries)
		}
		for _, spec := range view.queries[0][slices.Index(view.queries[0], "--")+1:] {
			asked = append(asked, strings.TrimPrefix(spec, ":(literal)"))
		}
		slices.Sort(lost)
		slices.Sort(asked)
		if strings.Join(lost, " ") != c.lost || strings.Join(asked, " ") != c.asked {
			t.Errorf("%s loses %q, not %q, and asks about %q, not %q", c.command, lost, c.lost, asked, c.asked)
		}
	}
	if now, _ := os.ReadFile(filepath.Join(view.dir, ".git", "index")); !slices.Equal(now, index) {
		t.Error("the queries wrote git's index")
	}
}

func TestPathspecsWidenToTheWholeRepository(t *testing.T) {
	var scattered []string
	for i := range maxPathspecs + 1 {
		scattered = append(scattered, fmt.Sprintf("%s/%d/file", project, i))
	}
	for _, paths := range [][]string{scattered, {project + "/a", home}, {project}} {
		if specs := pathspecs(project, paths); specs != nil {
			t.Errorf("%q gives %q", paths, specs)
		}
	}
}
