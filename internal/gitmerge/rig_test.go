package gitmerge

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Unprivileged(m)) }

// flavour is the git of the two people, how it stores things, and the git that the merge runs.
type flavour struct {
	name, hash, refs  string
	newGit, newRunner bool
	packed            bool
}

var flavours = []flavour{
	{name: "loose", hash: "sha1", refs: "files"},
	{name: "packed-sha256", hash: "sha256", refs: "files", packed: true},
	{name: "new-packed", hash: "sha1", refs: "files", packed: true, newGit: true, newRunner: true},
	{name: "new-reftable", hash: "sha1", refs: "reftable", newGit: true},
	{name: "new-reftable-sha256", hash: "sha256", refs: "reftable", newGit: true, newRunner: true},
}

// rig has a project on three sides, each in a folder named as in sideFolders.
type rig struct {
	testing.TB
	flavour
	dir   string
	calls []string
}

var sideFolders = [3]string{"base", "clone", "host"}

func (r *rig) git(newest bool) string {
	if newest {
		return testkit.NewGit(r)
	}
	return testkit.Need(r, "git")
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

const prelude = `
commit() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" >>"$f"; git add "$f"; git commit -qm "$f"; done; }
edit() { sed "$1s/.*/$2/" text >text.new; mv text.new text; }
log() { echo $(git log --format=%s "$@"); }
refs() { echo $(git for-each-ref --format='%(refname:short)' "$@"); }
staged() { echo staged: $(git diff --cached --name-status); }
on() { git symbolic-ref -q --short HEAD || echo detached; }
`

// sh runs a script in a side's project. All sides have one path meanwhile, as they do for a sandbox.
func (r *rig) sh(side int, script string) string {
	r.Helper()
	home, live := filepath.Join(r.dir, sideFolders[side]), filepath.Join(r.dir, "live")
	r.check(os.Rename(home, live))
	defer func() { r.check(os.Rename(live, home)) }()
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir, cmd.Stderr = live, &stderr
	who := sideFolders[side]
	cmd.Env = []string{
		"PATH=" + filepath.Dir(r.git(r.newGit)) + ":/usr/bin:/bin", "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "GIT_EDITOR=true",
		"GIT_AUTHOR_NAME=" + who, "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=" + who, "GIT_COMMITTER_EMAIL=a@example.test",
		"GIT_DEFAULT_HASH=" + r.hash, "GIT_DEFAULT_REF_FORMAT=" + r.refs, "LC_ALL=C",
	}
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

const usualStart = `git init -q; seq 40 >text; git add text; git commit -qm first; git tag -am v1 v1; git branch old;`

func newRig(t testing.TB, f flavour, start string) *rig {
	r := &rig{TB: t, flavour: f, dir: testkit.TempDir(t)}
	config := "[init]\ndefaultBranch = main\ntemplateDir =\n[maintenance]\nauto = false\n[core]\nfsync = none\n[advice]\nsparseIndexExpanded = false\n"
	r.check(os.WriteFile(filepath.Join(r.dir, ".gitconfig"), []byte(config), 0o600))
	r.check(os.Mkdir(filepath.Join(r.dir, "host"), 0o755))
	if f.packed {
		start += "\nif test -e .git; then git pack-refs --all; fi"
	}
	r.sh(host, start)
	r.fork()
	return r
}

// fork makes the base and the clone from the host.
func (r *rig) fork() { r.sh(host, "rm -rf ../base ../clone; cp -a . ../base; cp -a . ../clone") }

func (r *rig) gitDir(side int) string { return filepath.Join(r.dir, sideFolders[side], ".git") }

// copyTree adds to a folder what it lacks of the paths in another that Omits names, or of those that it does not.
func (r *rig) copyTree(from, to string, omitted bool) {
	source, err := nofollow.Open(from)
	if nofollow.IsGone(err) {
		return
	}
	r.check(errors.Join(err, os.MkdirAll(to, 0o755)))
	defer source.Close()
	target, err := nofollow.Open(to)
	r.check(err)
	defer target.Close()
	isGitDir := func(folder string) bool { return source.Version(path.Join(folder, "HEAD")).Stamp.Exists() }
	r.check(source.Walk(".", func(name string, stamp nofollow.Stamp) error {
		inside := gitfile.InGitDir(name, isGitDir)
		if Omits(inside) != omitted || target.Version(name).Stamp.Exists() || strings.HasPrefix(inside, "objects/info/") {
			return nil
		}
		if stamp.IsFolder() {
			return os.MkdirAll(filepath.Join(to, name), fs.ModePerm)
		}
		return source.Version(name).CopyTo(target, name, stamp.Mode)
	}))
}

func (r *rig) run(c Command) (Output, error) {
	r.calls = append(r.calls, c.Args[0])
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(r.git(r.newRunner), c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, slices.Concat(c.Env, []string{"PATH=/usr/bin:/bin"}), c.Stdin, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Output{}, err
	}
	return Output{stdout.Bytes(), stderr.Bytes(), cmd.ProcessState.ExitCode()}, nil
}

func (r *rig) input() Input {
	var copies [3]string
	for side := range copies {
		copies[side] = testkit.TempDir(r)
		r.copyTree(r.gitDir(side), copies[side], false)
	}
	return Input{
		Base: copies[base], Clone: copies[clone], Host: copies[host], Stores: []string{r.gitDir(host), r.gitDir(clone)},
		Scratch: testkit.TempDir(r), Git: r.run, Session: "s",
	}
}

const eachRepo = `for d in $(test ! -e .git || find .git -name objects -type d -prune); do export GIT_DIR=${d%/objects} GIT_WORK_TREE=.; `

// merge puts the merged git folder in the place of the host's, and checks that it is sound and has lost nothing unannounced.
func (r *rig) merge(adjust func(*Input)) (*Merge, error) {
	r.Helper()
	input := r.input()
	if adjust != nil {
		adjust(&input)
	}
	m, err := Compare(input)
	if err != nil {
		return nil, err
	}
	r.Cleanup(m.Close)
	if err := m.Build(); err != nil {
		return nil, err
	}
	const inventory = eachRepo + `git rev-list --all $(git log -g --format=%H refs/stash -- 2>/dev/null); git for-each-ref --format='%(refname)'; done`
	before := r.sh(host, inventory)
	r.copyTree(r.gitDir(host), input.Host, true)
	r.copyTree(r.gitDir(clone), input.Host, true)
	r.sh(host, "if test -e .git/objects/info/alternates; then cp .git/objects/info/alternates "+input.Host+"/objects/info; fi; rm -rf .git; mv "+input.Host+" .git")
	if said := r.sh(host, eachRepo+`git fsck --strict --no-dangling 2>&1 | grep -v ^notice: || true; done`); said != "" {
		r.Errorf("git fsck: %s", said)
	}
	after := r.sh(host, inventory)
	for _, c := range m.Changes {
		for _, dropped := range c.Dropped {
			after += "\n" + dropped.ID.String()
			if c.Ref == stash {
				after += "\n" + r.sh(host, "git rev-parse "+dropped.ID.String()+"^@")
			}
		}
		if strings.Contains(c.Text, "deleted") || strings.HasSuffix(c.Text, "dropped") {
			after += "\n" + c.Ref
		}
	}
	for line := range strings.Lines(before) {
		if !strings.Contains(after+"\n", line) {
			r.Errorf("the host has lost %s", line)
		}
	}
	return m, nil
}
