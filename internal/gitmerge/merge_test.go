package gitmerge

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
)

// story is what both sides do, the lines for review, and what check prints on the host afterwards.
type story struct {
	name, start, clone, host string
	adjust                   func(*Input)
	lines, apart, fails      string
	check, want              string
}

const (
	upstream  = `git init -q ../up; (cd ../up; commit u1 u2 u3);`
	cloned    = upstream + `git clone -q ../up .;`
	submodule = usualStart + upstream + `git submodule -q add ../up lib/sub; git commit -qm sub;`
	worktree  = usualStart + `git worktree add -q -b side wt;`
	conflict  = usualStart + `git switch -q old; edit 1 old; git commit -qam old; git switch -q main; edit 1 main; git commit -qam main;`
)

func asBranch(name string, files ...File) func(*Input) {
	return func(in *Input) { in.AsBranch = &Branch{Name: name, GitDir: ".", Files: files, Message: "rest"} }
}

func fileOf(path, content string, mode uint32) File {
	return File{path, mode, int64(len(content)), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

func outside(in *Input) { in.Outside = func(gitDir string) bool { return gitDir != "." } }

var stories = []story{
	{
		name: "both commit", clone: "commit a1 a2", host: "commit b",
		lines: "main: 2 new commits (replayed on the host's commits)",
		check: "log; log --format=%an/%cn; staged; log -1 main@{1}; log -1 HEAD@{1}",
		want:  "a2 a1 b first; clone/clone clone/clone host/host host/host; staged:; b; b",
	},
	{
		name: "a tag on a replayed commit", clone: "git tag v0; commit a; git tag -m x v2; git tag v3", host: "commit b",
		lines: "main: 1 new commit (replayed on the host's commits); tag v0 created at ID; tag v2 created at ID, on no branch; tag v3 created at ID, on no branch",
		check: "log; log v2", want: "a b first; a first",
	},
	{
		name: "both commit to one file", clone: "edit 1 a; git commit -qam a", host: "edit 40 b; git commit -qam b",
		check: "log; staged; git show :text | grep '[ab]'", want: "a b first; staged:; a; b",
	},
	{
		name: "both commit to one line", clone: "edit 1 a; git commit -qam a", host: "edit 1 b; git commit -qam b",
		lines: "main: 1 new commit (lands on parcai/s/main)", apart: "cannot be replayed",
		check: "log; log parcai/s/main; git status -s", want: "b first; a first",
	},
	{
		name: "both make one change", clone: "edit 1 x; git commit -qam a; git commit -q --allow-empty -m empty; commit c", host: "edit 1 x; git commit -qam b",
		check: "log; staged", want: "c empty b first; staged:",
	},
	{
		name: "the host renames what the clone edits", clone: "edit 1 a; git commit -qam a", host: "git mv text moved; git commit -qm b",
		apart: "cannot be replayed", check: "log; log parcai/s/main", want: "b first; a first",
	},
	{
		name: "a merge is not replayed", clone: "git switch -q old; commit o; git switch -q main; git merge -q --no-ff -m m old", host: "commit b",
		apart: "cannot be replayed", check: "log; log -1 parcai/s/main; log old", want: "b first; m; o first",
	},
	{
		name: "the clone amends", clone: "git commit -q --amend -m amended", host: "commit b", apart: "cannot be replayed",
		lines: "main: 1 new commit, drops 1 commit (lands on parcai/s/main)", check: "log", want: "b first",
	},
	{
		name: "the host takes a commit back", start: usualStart + "commit wrong", clone: "commit a", host: "git reset -q --hard HEAD^",
		check: "log; staged", want: "a first; staged:",
	},
	{
		name: "the clone takes a commit back", start: usualStart + "commit x", clone: "git reset -q --hard HEAD^", host: "git tag t v1",
		lines: "main: drops 1 commit", check: "log; staged", want: "first; staged:",
	},
	{
		name: "the clone takes back what the host builds on", start: usualStart + "commit x", clone: "git reset -q --hard HEAD^", host: "commit b",
		apart: "cannot be replayed", check: "log; git status -s", want: "b x first",
	},
	{
		name: "the host collects garbage", clone: "git switch -qc feat; commit a1 a2", host: "git gc -q",
		lines: "feat: 2 new commits; HEAD: now on feat",
		check: "refs; on; log; staged; git rev-parse --abbrev-ref @{-1}", want: "feat main old v1; feat; a2 a1 first; staged:; main",
	},
	{
		name: "the clone collects garbage", clone: "commit a; git reflog expire --expire=now --all; git gc -q --prune=now", host: "git branch other",
		check: "refs; log; log -g main", want: "main old other v1; a first; a first",
	},
	{
		name: "the host pulls", start: cloned, clone: "git switch -qc feat; commit a", host: "(cd ../up; commit u4); git pull -q",
		apart: "both sides have moved HEAD", check: "on; log; log feat; git status -s", want: "main; u4 u3 u2 u1; a u3 u2 u1",
	},
	{
		name: "pulled commits are not replayed", start: cloned, clone: "(cd ../up; commit u4); git pull -q; commit a", host: "commit b",
		apart: "were pulled", check: "log; log parcai/s/main", want: "b u3 u2 u1; a u4 u3 u2 u1",
	},
	{
		name: "pushed commits are not replayed", start: cloned, clone: "commit a; git push -q origin main:pushed", host: "commit b",
		apart: "already pushed", check: "log; log parcai/s/main", want: "b u3 u2 u1; a u3 u2 u1",
	},
	{name: "commits on a remote's are replayed", start: cloned, clone: "commit a", host: "commit b", check: "log", want: "a b u3 u2 u1"},
	{name: "a fetch brings nothing", start: cloned, clone: "git fetch -q", host: "commit b", lines: "-", check: "log -1; git status -s", want: "b"},
	{
		name: "both fetch", start: cloned + "(cd ../up; commit u4)", host: "git fetch -q", clone: "(cd ../up; commit u5); git fetch -q",
		check: "log -1 origin/main; log -1 origin/HEAD", want: "u5; u5",
	},
	{name: "the host stages", clone: "commit a", host: "echo b >b; git add b", check: "log; staged", want: "a first; staged: A b"},
	{
		name: "the host stages another line", clone: "edit 1 a; git commit -qam a", host: "edit 40 b; git add text",
		check: "log; git diff --cached | grep '^[-+][^-+]'", want: "a first; -40; +b",
	},
	{
		name: "the host stages the same line", clone: "edit 1 a; git commit -qam a", host: "edit 1 b; git add text", apart: "staged in text",
		check: "log; log parcai/s/main; git show :text | sed -n 1p", want: "first; a first; b",
	},
	{
		name: "the host commits what the clone unstages", start: usualStart + "edit 1 x; git add text", clone: "git reset -q; commit a", host: "git commit -qm b",
		check: "log; staged", want: "a b first; staged:",
	},
	{
		name: "the clone commits what the host unstages", start: usualStart + "echo >n; git add n", clone: "git commit -qm a", host: "git reset -q",
		check: "log; git status -s", want: "a first",
	},
	{
		name: "the clone stages what the host commits over", clone: "edit 1 a; git add text", host: "edit 1 b; git commit -qam b",
		check: "log; git status -s", want: "b first",
	},
	{
		name: "the clone collects what it took back", clone: "commit a; git reset -q --hard HEAD^; git reflog expire --expire=now --all; git gc -q --prune=now",
		host: "commit b", lines: "-", check: "log; git status -s", want: "b first",
	},
	{name: "a file against a folder", clone: "commit x/y", host: "echo >x; git add x", apart: "staged in x/y", check: "staged", want: "staged: A x"},
	{
		name: "the host's flags and intents stay", start: usualStart + "commit k", clone: "git rm -q text; commit a",
		host:  "git update-index --skip-worktree k; echo >n; git add -N n; git update-index --index-version 4",
		check: "git ls-files -v; staged", want: "H a; S k; H n; staged:",
	},
	{
		name: "split indexes", start: usualStart + "git config core.splitIndex true; git update-index --split-index", clone: "commit a", host: "commit b",
		check: "git ls-files; staged", want: "a; b; text; staged:",
	},
	{name: "only the clone splits", clone: "commit a; git update-index --split-index", check: "git ls-files", want: "a; text"},
	{
		name: "a sparse index", start: usualStart + "commit in/1 out/1; git sparse-checkout set --sparse-index in", clone: "commit in/a", host: "commit in/b",
		check: "git ls-files; staged", want: "in/1; in/a; in/b; out/1; text; staged:",
	},
	{
		name: "a side branch and a deleted tag", clone: "git switch -qc feat; commit a; git switch -q main; git tag -d v1; git branch -d old", host: "commit b",
		lines: "feat: 1 new commit; old deleted; tag v1 deleted", check: "refs; log", want: "feat main; b first",
	},
	{
		name: "a deletion against a move", clone: "git branch -d old", host: "commit b; git branch -f old",
		lines: "old deleted (the host's stays)", check: "log old", want: "b first",
	},
	{
		name: "a move against a deletion", clone: "commit a; git branch -f old", host: "git branch -d old",
		check: "refs", want: "main parcai/s/old v1",
	},
	{
		name: "names clash", clone: "commit a; git branch feat; git tag v2; git branch -m old old/x", host: "git branch feat/x; git tag v2",
		check: "refs; log v2; log parcai/s/v2", want: "feat/x main old/x parcai/s/feat parcai/s/v2 v1 v2; first; a first",
	},
	{
		name: "the other name is taken", clone: "edit 1 a; git commit -qam a", host: "edit 1 b; git commit -qam b; git branch parcai/s/main",
		apart: "replayed", check: "log parcai/s/main; log parcai/s/main-2", want: "b first; a first",
	},
	{
		name: "the host switches to the clone's branch", clone: "git switch -q old; commit a; git switch -q main", host: "git switch -q old",
		check: "on; log; log parcai/s/old; git status -s", want: "old; first; a first",
	},
	{
		name: "the host switches away", clone: "commit a", host: "git switch -q old", apart: "both sides have moved HEAD",
		check: "on; log main; git status -s", want: "old; a first",
	},
	{
		name: "the clone detaches", clone: "git switch -q --detach; commit a", host: "commit b", apart: "both sides",
		lines: "HEAD: now detached at ID, with 1 new commit (lands on parcai/s/detached)",
		check: "on; log parcai/s/detached", want: "main; a first",
	},
	{name: "only the clone detaches", clone: "git switch -q --detach; commit a", host: "git branch x", check: "on; log", want: "detached; a first"},
	{
		name: "stashes", start: usualStart + "for s in s1 s2; do edit 1 $s; git stash -qm $s; done",
		clone: "git stash drop -q stash@{1}; edit 2 a; git stash -qm a", host: "edit 3 b; git stash -qm b",
		lines: "stash: 1 new; stash: 1 dropped", check: "git stash list --format=%gs; git stash drop -q; git stash pop -q; grep b text",
		want: "On main: a; On main: b; On main: s2; b",
	},
	{name: "the last stash goes", start: usualStart + "edit 1 s; git stash -q", clone: "git stash pop -q", host: "commit b", check: "git stash list; refs", want: "main old v1"},
	{
		name: "config", start: usualStart + "echo '# mine' >>.git/config; git config x.gone 1; git config x.both 0",
		clone: "git config x.a 1; git config x.both a; git config --unset x.gone; git config --add y.many 1; git config --add y.many 2",
		host:  "git config x.b 1; git config x.both b",
		lines: "config: 3 settings changed; config: 1 setting changed (the host's stays)",
		check: `git config --get-regexp '^[xy]\.'; grep mine .git/config`, want: "x.both b; x.b 1; x.a 1; y.many 1; y.many 2; # mine",
	},
	{
		name: "other files", clone: "mkdir -p .git/info; echo a >.git/info/exclude; echo a >.git/description", host: "echo b >.git/description",
		check: "cat .git/info/exclude .git/description", want: "a; b",
	},
	{
		name: "the host is rebasing", start: conflict, clone: "commit a", host: "! git rebase old", apart: "rebase is under way on the host",
		check: "git rebase --abort; log; log parcai/s/main", want: "main first; a main first",
	},
	{name: "the host is picking", start: conflict, clone: "commit a", host: "! git cherry-pick old", apart: "cherry-pick is under way on the host"},
	{
		name: "the clone is merging", start: conflict, clone: "! git merge old", host: "commit b", apart: "merge is under way in the clone",
		check: "git status -s; test ! -e .git/MERGE_HEAD",
	},
	{
		name: "only the clone is picking", start: conflict, clone: "! git cherry-pick old", host: "git branch x",
		check: "log -1 CHERRY_PICK_HEAD; git ls-files -u | grep -c text", want: "old; 3",
	},
	{
		name: "the clone ends its own rebase", start: conflict + "! git rebase old", clone: "git add text; git rebase --continue", host: "git tag t v1",
		adjust: func(in *Input) { in.Resume = true }, check: "on; log; staged; test ! -e .git/rebase-merge", want: "main; main old first; staged:",
	},
	{name: "a new repository", start: ":", clone: usualStart, check: "refs; log; staged", want: "main old v1; first; staged:"},
	{name: "both make one", start: ":", clone: "git init -q; commit a", host: "git init -q", check: "log; staged", want: "a; staged:"},
	{name: "an unborn branch", start: "git init -q", clone: "commit a", host: "echo >b; git add b", check: "log; staged", want: "a; staged: A b"},
	{name: "two roots", start: "git init -q", clone: "commit a", host: "commit b", apart: "replayed", check: "log; log parcai/s/main", want: "b; a"},
	{name: "shallow", start: upstream + `git clone -q --depth 1 "file://$PWD/../up" .`, clone: "commit a", host: "commit b", check: "log", want: "a b u3"},
	{
		name: "the clone deepens", start: upstream + `git clone -q --depth 1 "file://$PWD/../up" .`, clone: "git fetch -q --deepen 1", host: "commit b",
		check: "log", want: "b u3 u2",
	},
	{
		name:  "a partial clone",
		start: upstream + `git -C ../up config uploadpack.allowFilter true; (cd ../up; commit far/1); git clone -q --sparse --filter=blob:none "file://$PWD/../up" .`,
		clone: "commit a", host: "commit b", check: "log -3; git rev-list --objects --missing=print HEAD | grep -c '^?'", want: "a b far/1; 1",
	},
	{name: "the host borrows objects", start: upstream + "git clone -q --shared ../up .", clone: "commit a", host: "commit b", check: "log", want: "a b u3 u2 u1"},
	{
		name: "a submodule", start: submodule, clone: "cd lib/sub; commit a", host: "commit top; cd lib/sub; commit b",
		lines: "modules/lib/sub: main: 1 new commit (replayed on the host's commits)",
		check: "cd lib/sub; log; staged", want: "a b u3 u2 u1; staged:",
	},
	{
		name: "a submodule's commit that is named", start: submodule, clone: "(cd lib/sub; commit a); git commit -qam bump", host: "cd lib/sub; commit b",
		apart: "replayed", check: "id=$(git rev-parse HEAD:lib/sub); cd lib/sub; git branch --contains $id", want: "parcai/s/main",
	},
	{
		name: "a new submodule", start: usualStart + upstream, clone: "git submodule -q add ../up sub; git commit -qm sub", host: "commit b",
		check: "log; git submodule -q update; cd sub; log", want: "sub b first; u3 u2 u1",
	},
	{
		name: "a worktree", start: worktree, clone: "cd wt; commit a", host: "commit top; cd wt; commit b",
		check: "log; cd wt; log; staged", want: "top first; a b first; staged:",
	},
	{
		name: "a worktree outside", start: worktree, clone: "commit a; rm -rf wt; git worktree prune; git branch -f side", host: "git tag t", adjust: outside,
		check: "log; log parcai/s/side; cd wt; log; git status -s", want: "a first; a first; first",
	},
	{
		name: "the main checkout is outside", start: worktree, clone: "cd wt; commit a; git update-ref refs/heads/main HEAD", host: "cd wt; commit b",
		adjust: func(in *Input) { in.Outside = func(gitDir string) bool { return gitDir == "." } },
		check:  "git status -s -uno; log; log parcai/s/main; cd wt; log; staged", want: "first; a first; a b first; staged:",
	},
	{name: "a new worktree", clone: "git worktree add -q -b side wt; cd wt; commit a", host: "commit b", check: "log worktrees/wt/HEAD", want: "a first"},
	{
		name: "a removed worktree", start: worktree, clone: "git worktree remove wt; git branch -d side", host: "commit b",
		lines: "side deleted; worktrees/wt: the worktree was removed", check: "refs; test ! -e .git/worktrees/wt", want: "main old v1",
	},
	{
		name: "a removed worktree in use", start: worktree, clone: "git worktree remove wt; git branch -d side", host: "cd wt; echo >b; git add b",
		apart: "removed a worktree", check: "cd wt; log; staged", want: "first; staged: A b",
	},
	{
		name: "as a branch", clone: "commit a", host: "edit 1 dirty", apart: "branch of its own",
		adjust: asBranch("fix/x", fileOf("text/\"new\"\n", "1", ModeProgram), File{Path: "text"}, fileOf("link", "a", ModeLink)),
		lines:  "main: 1 new commit (lands on fix/x); fix/x: 2 new commits",
		check:  "refs; log; log fix/x; git ls-tree -r --format='%(objectmode) %(objectsize)' fix/x; git status -s",
		want:   "fix/x main old v1; first; rest a first; 100644 2; 120000 1; 100755 1;  M text",
	},
	{
		name: "as its own branch, with no more", clone: "git switch -qc feat; commit a", adjust: asBranch("feat", fileOf("a", "a\n", ModeFile)),
		apart: "own", check: "on; log feat", want: "main; a first",
	},
	{name: "as the first branch", start: "git init -q", adjust: asBranch("x", fileOf("a", "", ModeFile)), apart: "own", check: "log x", want: "rest"},
	{name: "as a branch in use", clone: "commit a", adjust: asBranch("main"), fails: "is checked out"},
	{name: "as a branch with other commits", clone: "commit a", host: "commit b; git branch x", adjust: asBranch("x"), fails: "has other commits"},
	{name: "as no branch", adjust: asBranch("--force"), fails: "not a valid branch name"},
	{name: "as a branch with a hook", adjust: asBranch("x", fileOf(".git/hooks/x", "", ModeFile)), fails: "cannot record"},

	{
		name: "the clone's settings run nothing", host: "edit 40 b; git commit -qam b",
		clone: `echo '* merge=x' >.gitattributes; git add .; edit 1 a; git commit -qam a; git update-ref refs/heads/--all HEAD
			git config merge.x.driver "touch $HOME/ran"; git config x.y z; mkdir -p .git/info; cp .gitattributes .git/info/attributes`,
		check: "log; test ! -e ../ran; git merge-tree --write-tree HEAD^ refs/heads/--all >/dev/null; test -e ../ran", want: "a b first",
	},
	{
		name: "the clone cuts history", start: usualStart + "commit x", clone: "git rev-parse HEAD >.git/shallow", host: "commit b",
		check: "log", want: "b x first",
	},
	{
		name: "the clone borrows objects", start: usualStart + upstream,
		clone: "echo $PWD/../up/.git/objects | sed s,/live/..,, >.git/objects/info/alternates; git tag x $(git -C ../up rev-parse HEAD)", fails: "are whole",
	},
	{
		name: "an object is missing", clone: `commit a; id=$(git rev-parse HEAD:a); git rm -q a; rm -f .git/objects/$(echo $id | sed 's,..,&/,')`, fails: "are whole",
	},
	{name: "a damaged index", clone: "echo junk >.git/index", fails: "cannot read the index of the clone"},
	{name: "a linked config", clone: "mv .git/config .git/other; ln -s other .git/config", fails: "no plain file"},
	{
		name: "git cannot be run", clone: "commit a", fails: "cannot run git: no sandbox",
		adjust: func(in *Input) { in.Git = func(Command) (Output, error) { return Output{}, errors.New("no sandbox") } },
	},
	{
		name: "git is too old to replay", clone: "commit a", host: "commit b", apart: "cannot be replayed", check: "log parcai/s/main", want: "a first",
		adjust: func(in *Input) {
			run := in.Git
			in.Git = func(c Command) (Output, error) {
				if c.Args[0] == "merge-tree" {
					c.Args[1] = "--unknown"
				}
				return run(c)
			}
		},
	},
	{name: "no git folder", clone: "rm -rf .git", fails: "is gone"},
	{name: "a folder around a submodule", start: submodule, clone: "cp .git/HEAD .git/modules/lib", fails: "around the host's"},
}

var shortID = regexp.MustCompile(`at [0-9a-f]{7}`)

func (s story) test(t *testing.T, f flavour) {
	r := newRig(t, f, cmp.Or(s.start, usualStart))
	r.sh(host, s.host)
	r.sh(clone, s.clone)
	m, err := r.merge(s.adjust)
	if s.fails != "" {
		if err == nil || !strings.Contains(err.Error(), s.fails) {
			t.Fatalf("got the error %v, want %q", err, s.fails)
		}
		return
	}
	r.check(err)
	if got := m.Apart(); !strings.Contains(got, s.apart) || s.apart == "" && got != "" {
		t.Errorf("apart: got %q, want %q", got, s.apart)
	}
	var lines []string
	for _, c := range m.Changes {
		lines = append(lines, shortID.ReplaceAllString(c.String(), "at ID"))
	}
	if got := cmp.Or(strings.Join(lines, "; "), "-"); s.lines != "" && got != s.lines {
		t.Errorf("lines:\n got %s\nwant %s", got, s.lines)
	}
	for _, k := range m.Checkouts {
		if got := r.sh(host, "git --git-dir .git/"+k.GitDir+" --work-tree . rev-parse -q --verify HEAD || true"); got != k.Merged.Commit.String() {
			t.Errorf("HEAD of %s is %s, but was said to be %s", k.GitDir, got, k.Merged.Commit)
		}
	}
	if got := strings.ReplaceAll(r.sh(host, s.check), "\n", "; "); got != s.want {
		t.Errorf("%s:\n got %s\nwant %s", s.check, got, s.want)
	}
}

func TestStories(t *testing.T) {
	for _, f := range flavours {
		for _, s := range stories {
			t.Run(f.name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				s.test(t, f)
			})
		}
	}
}
