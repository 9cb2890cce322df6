package held

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/testkit"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.test",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// heldIn lists what would be held if the whole tree were new.
func heldIn(t *testing.T, dir string) (held []string) {
	t.Helper()
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		content := func() ([]byte, error) { return fs.ReadFile(tree, path) }
		inGitDir := func() string {
			return gitfile.InGitDir(strings.TrimPrefix(path, ".git/"), func(folder string) bool {
				_, err := fs.ReadFile(tree, ".git/"+folder+"/HEAD")
				return err == nil
			})
		}
		if Reason(Change{Path: path, Folder: entry.IsDir(), Link: entry.Type() == fs.ModeSymlink, New: content, InGitDir: inGitDir}) != "" {
			held = append(held, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return held
}

func TestOrdinaryGitWorkIsNotHeld(t *testing.T) {
	testkit.Need(t, "git")
	dir := testkit.TempDir(t)
	sh(t, dir, `
		git init -q -b main origin; cd origin; echo 1 >f; git add f; git commit -m one; git branch config; git branch hooks/fix; cd ..
		git clone origin p; cd p
		git clone --depth 1 "file://$PWD/../origin" vendor/shallow; git init --object-format=sha256 fresh
		git config user.name Me; git remote add upstream ../upstream.git; git branch --track topic origin/config
		for name in lib/sub hooks tools/hooks config; do git submodule add ../origin $name; done; git commit -m modules
		git worktree add trees/hooks; git -C trees/hooks submodule update --init; git -C trees/hooks sparse-checkout set lib
		git -C lib/sub worktree add "$PWD/trees/sub"; git -C hooks fetch; git -C hooks commit --allow-empty -m two
		echo 2 >f; git commit -m two f; git checkout topic; echo 3 >f; git commit -m three f
		git rebase main || test -f .git/rebase-merge/git-rebase-todo`)
	project := filepath.Join(dir, "p")
	if held := heldIn(t, project); held != nil {
		t.Errorf("held: %q", held)
	}
	sh(t, project, `git -C lib/sub config core.pager less; echo >.git/modules/tools/hooks/hooks/pre-commit
		git rebase --abort; git rebase --exec true main || true`)
	want := []string{".git/modules/lib/sub/config", ".git/modules/tools/hooks/hooks/pre-commit", ".git/rebase-merge/git-rebase-todo"}
	if held := heldIn(t, project); !slices.Equal(held, want) {
		t.Errorf("held %q, want %q", held, want)
	}
}

func TestExisting(t *testing.T) {
	dir := testkit.TempDir(t)
	sh(t, dir, `mkdir p; touch outside; cd p; mkdir -p .git/hooks .VSCode .claude/skills/a sub tools
		touch .git/config .parcai.json .VSCode/tasks.json .VSCode/extensions.json a.code-workspace main.go sub/.envrc tools/env
		ln -s tools/env .envrc; ln -s ../outside .mcp.json; ln -s gone .exrc; ln -s . .husky; mkfifo .cursor`)
	got := strings.ReplaceAll(strings.Join(Existing(dir+"/p"), " "), dir+"/p/", "")
	if want := ".VSCode/tasks.json .claude/skills .git/config .git/hooks .parcai.json a.code-workspace tools/env"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
