package gitfile

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
)

var heads = map[string]string{
	"ref: refs/heads/main\n": "refs/heads/main", "ref:refs/heads/é/x \r\n": "refs/heads/é/x",
	strings.Repeat("a", 40) + "\n": "", "": "", "ref: /etc/passwd": "", "ref: config": "", "ref: refs/../config": "",
	"ref: refs//x": "", "ref: refs/heads/": "", "ref: refs/a\nb": "", "ref: refs/a\x00": "", "ref: refs/heads/.invalid": "",
}

func TestHeadRef(t *testing.T) {
	for head, want := range heads {
		if got := HeadRef([]byte(head)); got != want {
			t.Errorf("HeadRef(%q) = %q, want %q", head, got, want)
		}
	}
}

func FuzzHead(f *testing.F) {
	for head := range heads {
		f.Add([]byte(head))
	}
	f.Add([]byte("0 1 a <a> 1 +0000\tcommit: x\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if ref := HeadRef(data); ref != "" && (!filepath.IsLocal(ref) || filepath.Clean(ref) != ref) {
			t.Errorf("unsafe ref %q", ref)
		}
		if n := NewCommits(data, data); n != 0 {
			t.Errorf("an unchanged reflog gained %d commits", n)
		}
	})
}

func TestNewCommits(t *testing.T) {
	dir := t.TempDir()
	var before []byte
	for _, step := range []struct {
		script string
		want   int
	}{
		{"git init -q -b main; commit a; commit b", 2},
		{"git commit --amend -m 'commit: again'", 0},
		{"git checkout -b side; commit c; git checkout main; git merge side", 1},
		{"git checkout side; commit d; git checkout main; git cherry-pick --ff side", 1},
		{"git checkout side; commit e; git checkout main; commit f; git cherry-pick side", 3},
		{"git revert HEAD", 1},
		{"git merge side", 1},
		{"git reset --hard HEAD~; git pull --no-rebase . side:other", 1},
		{"git reset --hard HEAD~; git merge --no-commit side; git commit", 1},
		{"git reflog delete 'HEAD@{4}'; commit g", 1},
	} {
		sh(t, dir, `commit() { echo $1 >$1; git add $1; git commit -m $1; }; `+step.script)
		after := read(t, dir, ".git/logs/HEAD")
		if got := NewCommits(before, after); got != step.want {
			t.Errorf("%s: got %d, want %d, from\n%s", step.script, got, step.want, bytes.TrimPrefix(after, before))
		}
		before = after
	}
}
