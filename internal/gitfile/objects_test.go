package gitfile

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestObjectsAgreeWithGit(t *testing.T) {
	eachIndexFormat(t, func(t *testing.T, dir string, idSize int) {
		sh(t, dir, `for i in 1 2 3; do seq $i 30000 >d/long; git add .; git commit -qm $i; done
			git checkout -qb side HEAD~; git rm -qr d e; mkdir e; echo 1 >e/f; echo 2 >d; git add .; git commit -qm swap
			git merge -q -s ours --no-commit -; echo 3 >a; git commit -qam merge`)
		for _, store := range []string{"true", "git repack -qad", "git -c repack.useDeltaBaseOffset=false repack -qadf"} {
			sh(t, dir, store)
			var objects Objects
			if err := objects.Add(must(nofollow.Open(filepath.Join(dir, ".git/objects")))); err != nil {
				t.Fatal(err)
			}
			for hash := range strings.FieldsSeq(sh(t, dir, "git rev-list --all")) {
				checkCommit(t, dir, &objects, hash)
			}
			absent := ObjectID(strings.Repeat("x", idSize))
			if _, err := objects.Blob(absent); objects.Has(absent) || !errors.Is(err, ErrNoObject) {
				t.Errorf("an absent object gave %v", err)
			}
			objects.Close()
		}
	})
}

func checkCommit(t *testing.T, dir string, objects *Objects, hash string) {
	commit := must(objects.Commit(ParseID(hash)))
	var before []ObjectID
	for _, parent := range commit.Parents {
		before = append(before, must(objects.Commit(parent)).Tree)
	}
	var got []string
	err := objects.Changes(commit.Tree, before, func(path string, id ObjectID) error {
		got = append(got, path)
		if id == "" {
			return nil
		}
		if string(must(objects.Blob(id))) != sh(t, dir, "git show "+hash+":"+path) || must(objects.Lookup(commit.Tree, path)) != id || must(objects.Commit(id)) != nil {
			t.Errorf("%s:%s is not as git has it", hash, path)
		}
		return nil
	})
	want := strings.Fields(sh(t, dir, "git diff-tree -r -c --root --no-commit-id --name-only "+hash))
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s changes %q, %v; want %q", hash, got, err, want)
	}
}

func TestTreesThatRepeatThemselvesAreGivenUp(t *testing.T) {
	eachIndexFormat(t, func(t *testing.T, dir string, _ int) {
		tree := sh(t, dir, `id=$(git write-tree); for level in $(seq 12); do
			id=$(for i in $(seq 10); do printf '040000 tree %s\t%s\n' $id $i; done | git mktree); done; printf $id`)
		objects := Objects{effort: 4<<30 - 10<<20}
		defer objects.Close()
		if err := objects.Add(must(nofollow.Open(filepath.Join(dir, ".git/objects")))); err != nil {
			t.Fatal(err)
		}
		if err := objects.Changes(ParseID(tree), nil, func(string, ObjectID) error { return nil }); !errors.Is(err, errTooMuch) {
			t.Errorf("got %v", err)
		}
	})
}

func TestInGitDir(t *testing.T) {
	gitDirs := []string{"modules/lfs", "modules/src/objects", "worktrees/objects", "worktrees/objects/modules/a"}
	for path, want := range map[string]string{
		"objects/ab": "objects/ab", "modules": "modules", "modules/lfs": "", "modules/src": "", "modules/none/objects": "",
		"modules/lfs/HEAD": "HEAD", "modules/src/objects/objects/ab": "objects/ab", "modules/lfs/refs/heads/objects": "refs/heads/objects",
		"worktrees/objects/index": "index", "worktrees/objects/modules/a/lfs": "lfs",
	} {
		if got := InGitDir(path, func(folder string) bool { return slices.Contains(gitDirs, folder) }); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
