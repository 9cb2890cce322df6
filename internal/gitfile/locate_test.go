package gitfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

// locateAfter runs script beside the repository "main", and locates the project "p".
func locateAfter(t *testing.T, script string) (dir string, layout Layout, err error) {
	dir = testkit.TempDir(t)
	sh(t, dir, "git init -q main; git -C main commit --allow-empty -m one; "+script)
	layout, err = Locate(filepath.Join(dir, "p"))
	return dir, layout, err
}

func TestLocateAgreesWithGit(t *testing.T) {
	const submodule = "git init -q super; git -C super submodule add ../main lib/sub; "
	for name, script := range map[string]string{
		"plain":               "git init -q p",
		"project as a link":   "ln -s main p",
		"worktree":            "git -C main worktree add ../p",
		"relative worktree":   "git -C main worktree add ../p; printf 'gitdir: ../main/.git/worktrees/p\r\n' >p/.git; echo ../../../../p/.git >main/.git/worktrees/p/gitdir",
		"worktree of a bare":  "git clone --bare main bare; git -C bare worktree add ../p",
		"submodule":           submodule + "ln -s super/lib/sub p",
		"sparse submodule":    submodule + "git -C super/lib/sub sparse-checkout set x; ln -s super/lib/sub p",
		"submodule, worktree": submodule + `git -C super/lib/sub worktree add "$PWD/p"`,
		"file leading inside": "git init -q p; mv p/.git p/.store; echo 'gitdir: .store' >p/.git",
		"link leading inside": "git init -q p; mv p/.git p/.store; ln -s .store p/.git",
		"separate, as hinted": `git init -q --separate-git-dir store p; cd p; git config core.worktree "$PWD"`,
	} {
		t.Run(name, func(t *testing.T) {
			dir, got, err := locateAfter(t, script)
			want := sh(t, dir, "git -C p rev-parse --path-format=absolute --git-dir --git-common-dir")
			if err != nil || got.GitDir+"\n"+got.CommonDir+"\n" != want {
				t.Errorf("got %+v, %v; git says\n%s", got, err, want)
			}
		})
	}
}

func TestLocateWithoutGit(t *testing.T) {
	if got, err := Locate(t.TempDir()); got != (Layout{}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLocateRefuses(t *testing.T) {
	for _, test := range []struct{ script, want string }{
		{"mkdir p; echo 'gitdir: ../main/.git' >p/.git", "does not name this project"},
		{"mkdir p; ln -s ../main/.git p/.git", "does not name this project"},
		{"mkdir p; ln -s ../main/.git p/in; echo 'gitdir: in' >p/.git", "does not name this project"},
		{"git -C main worktree add ../w; mkdir p; cp w/.git p", "does not name this project"},
		{"git -C main worktree add ../w; mkdir p; ln -s ../w/.git p/.git", "does not name this project"},
		{"mkdir p decoy; echo 'gitdir: ../decoy' >p/.git", "not a git folder"},
		{"mkdir p; echo 'gitdir: ..' >p/.git", "not a git folder"},
		{"git init -q p; echo ../../main/.git >p/.git/commondir", "does not own"},
		{"git -C main worktree add ../p; git init -q other; echo $PWD/other/.git >main/.git/worktrees/p/commondir", "does not own"},
		{"mkdir p; echo 'gitdir: gone' >p/.git", "no such file"},
		{"mkdir p; echo text >p/.git", "gitdir: "},
		{"mkdir p; ln -s .git p/.git", "symbolic links"},
		{"mkdir p; mkfifo p/.git", "not a regular file"},
		{"git init -q p; mkfifo p/.git/commondir", "not a regular file"},
		{"git -C main worktree add ../p; cd main/.git/worktrees/p; rm gitdir; mkfifo gitdir config", "does not name this project"},
	} {
		_, got, err := locateAfter(t, test.script)
		if got != (Layout{}) || err == nil || !strings.Contains(err.Error(), test.want) || problem.HintOf(err) == "" {
			t.Errorf("%s: got %+v, %v; want %q with a hint", test.script, got, err, test.want)
		}
	}
}
