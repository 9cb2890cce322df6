package review

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestDescribeGit(t *testing.T) {
	for porcelain, want := range map[string]string{
		"":                                   "not known",
		"## main...origin/main\x00":          `On branch "main", whose commits are all pushed. There are no uncommitted changes`,
		"## a...o/a [ahead 2, behind 1]\x00": "with 2 unpushed commits",
		"## a...o/a [gone]\x00":              "no upstream",
		"## No commits yet on a\x00":         "no commits yet",
		"## a\x00UU x\ny\x00":                `1 path with unresolved conflicts: "x\ny".`,
		"## a\x00?? d/" + strings.Repeat("k", maxName): `restore: "d/…".`,
		"## a\x00" + strings.Repeat("?? n\x00", 7):     `7 paths untracked, which git cannot restore: "n", "n", "n", "n", "n" and 2 more.`,
	} {
		if got := DescribeGit([]byte(porcelain)); !strings.Contains(got, want) {
			t.Errorf("%q: %s", porcelain, got)
		}
	}
}

func TestDescribeARealRepository(t *testing.T) {
	testkit.Need(t, "git")
	script := exec.Command("sh", "-ec", `git init -qb main; echo one >'?? old'; echo two >b; echo log >.gitignore; git add .
		git -c user.name=a -c user.email=a@a.test commit -qm a; git mv '?? old' new; echo more >>b; touch log u
		git status --porcelain=v1 -z --branch --ignored`)
	script.Dir = t.TempDir()
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	porcelain, err := script.Output()
	want := `On branch "main", which has no upstream, so its commits may exist only here. 2 paths with uncommitted changes, which git cannot restore: "b", "new". ` +
		`1 path untracked, which git cannot restore: "u". 1 path ignored, which git cannot restore: "log".`
	if got := DescribeGit(porcelain); err != nil || got != want {
		t.Errorf("%v: %s", err, got)
	}
}
