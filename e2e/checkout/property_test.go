//go:build linux

package checkout

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

var (
	firstSeed = flag.Int("seed", 1, "the first seed of TestTwoActors")
	seeds     = flag.Int("seeds", 1, "how many seeds TestTwoActors tries in each setup")
)

// Each edit adds a line of its own, and no actor removes one. So a line tells whose it is, and one that is gone was lost.
// A line that starts with "kept" is written and committed by one command, so git must never show it as uncommitted.

// lookScript prints a repository as facts, one a line.
const lookScript = `
git fsck --strict --no-dangling --no-progress 2>&1 | grep -v '^notice\|^Checking' | sed 's/^/fsck /'
stashes=$(git log -g --format=%H refs/stash -- 2>/dev/null)
git for-each-ref --format='ref %(refname)%0atip %(refname) %(objectname)'
echo "tip HEAD $(git symbolic-ref -q HEAD) $(git rev-parse HEAD)"
git log --format='commit %s %H%nsubject %s' --branches --tags HEAD --
git log -g --format='stash %gs %H' refs/stash -- 2>/dev/null
git grep -h - HEAD -- | sed 's/^/head /'
git grep -h --cached - | sed 's/^/index /'
cat -- * | sed -n 's/.*-.*/file &/p'
git grep -h - $(git rev-list --all $stashes) -- | sort -u | sed 's/^/stored /'
`

// facts is the lines of lookScript by their first word.
type facts map[string]map[string]bool

func parseFacts(text string) facts {
	f := facts{}
	for line := range strings.Lines(text) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if f[kind] == nil {
			f[kind] = map[string]bool{}
		}
		f[kind][rest] = true
	}
	return f
}

// all returns the facts of some kinds that contain a word.
func (f facts) all(word string, kinds ...string) (found []string) {
	for _, kind := range kinds {
		found = slices.AppendSeq(found, maps.Keys(f[kind]))
	}
	found = slices.DeleteFunc(found, func(fact string) bool { return !strings.Contains(fact, word) })
	slices.Sort(found)
	return slices.Compact(found)
}

func without(these, those []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(one string) bool { return slices.Contains(those, one) })
}

// falselyDirty returns the committed lines with a word that the index or the files have and HEAD has not, or the reverse.
func (f facts) falselyDirty(word string) []string {
	head, index, files := f.all(word, "head"), f.all(word, "index"), f.all(word, "file")
	return slices.Concat(without(head, index), without(index, head), without(head, files), without(files, head))
}

type game struct {
	*checkout
	random *rand.Rand
	count  int
	// branches may or may not exist on either side.
	branches []string
	// pending is the subjects of the agent's commits that were neither discarded nor undone.
	pending []string
}

func TestTwoActors(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, s setup) {
		name := fnv.New64()
		fmt.Fprint(name, s)
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				g := &game{checkout: newCheckout(t, s), random: rand.New(rand.NewPCG(uint64(seed), name.Sum64())), branches: []string{"main"}}
				for range 30 {
					g.move()
				}
				g.apply()
			})
		}
	})
}

func (g *game) move() {
	switch n := g.random.IntN(20); {
	case n < 6:
		script := g.script("person")
		out, _ := g.try("sh", "-c", script)
		g.tell(script, out)
	case n < 11:
		g.agent()
	case n < 13:
		g.guarded(keepsEdits, func() { g.agent("--apply") })
		g.checkArrived()
	case n < 16:
		g.apply()
	case n < 17:
		g.takeBack("discard")
	default:
		choices := [][]string{{"undo"}, {"undo"}, {"undo", "--force"}, {"redo"}}
		g.takeBack(choices[g.random.IntN(len(choices))]...)
	}
}

// script returns one thing that an actor does. Neither rewrites the other's commits, nor pops the other's stash.
func (g *game) script(actor string) string {
	g.count++
	name := fmt.Sprintf("%s-%d", actor, g.count)
	file, line, branch := fmt.Sprint("f", g.random.IntN(3)), 1+g.random.IntN(24), g.branches[g.random.IntN(len(g.branches))]
	write := func(text string) string { return fmt.Sprintf("sed -i '/^%d$/a %s' %s", line, text, file) }
	if g.random.IntN(4) == 0 {
		write = func(text string) string { return fmt.Sprintf("echo %s >new%d", text, g.count) }
	}
	onlyOwn := func(commits string) string {
		return fmt.Sprintf("! git log --format=%%s %s -- | grep -qv ^%s && ", commits, actor)
	}
	commit := fmt.Sprintf("%s && git add -A && git commit -qm %s && echo made %[2]s", write("kept-"+name), name)
	switch g.random.IntN(19) {
	case 0, 1:
		return write(name)
	case 2:
		return write(name) + " && git add -A"
	case 3:
		return onlyOwn("-1") + write("kept-"+name) + " && git add -A && git commit -q --amend --no-edit"
	case 4:
		g.branches = append(g.branches, name)
		return "git branch " + name
	case 5:
		g.branches = append(g.branches, name)
		return "git switch -qc " + name + " && " + commit
	case 6, 7:
		return "git switch -q " + branch
	case 8:
		return "git tag -am tag tag-" + name
	case 9:
		return write(name) + " && git stash push -qum " + name
	case 10:
		return fmt.Sprintf(`git stash list -1 | grep -q ': %s' && test -z "$(git status -s)" && { git stash pop -q || { git reset -q --hard; git clean -qf; }; }`, actor)
	case 11:
		return onlyOwn(branch+"..HEAD") + "{ git rebase -q " + branch + " >/dev/null 2>&1 || git rebase --abort; }"
	case 12:
		return "git pack-refs --all"
	case 13:
		return []string{"git gc -q", "git gc -q --prune=now"}[g.random.IntN(2)]
	}
	return commit
}

func (g *game) agent(flags ...string) {
	out, _ := g.ctl(slices.Concat([]string{"exec"}, flags, []string{"-c", g.script("agent")})...)
	g.pending = append(g.pending, parseFacts(out).all("", "made")...)
}

func (g *game) lookAtHost() facts {
	out, _ := g.try("env", "GIT_OPTIONAL_LOCKS=0", "sh", "-c", lookScript)
	return parseFacts(out)
}

func (g *game) lookInside() facts {
	out, _ := g.try(rig.Program("parcaictl"), "exec", "--", "sh", "-c", lookScript)
	f := parseFacts(out)
	g.tell("# a look inside", "")
	g.require(len(f["tip"]) > 0, "git does not work inside: %s", out)
	g.require(len(f["fsck"]) == 0, "fsck inside: %q", f.all("", "fsck"))
	g.require(len(f.falselyDirty("kept-person")) == 0, "the host's commits are uncommitted work inside: %q", f.falselyDirty("kept-person"))
	return f
}

// Only --force may set an uncommitted edit of the host's aside.
const keepsEdits = true

// guarded checks all that must hold across one call of parcai, and returns the host before and after it.
func (g *game) guarded(edits bool, call func()) (before, after facts) {
	before = g.lookAtHost()
	call()
	after = g.lookAtHost()
	g.require(len(after["fsck"]) == 0, "fsck on the host: %q", after.all("", "fsck"))
	kinds := [][]string{{"commit"}, {"ref"}, {"stash"}}
	if edits {
		kinds = append(kinds, []string{"file", "index", "stored"})
	}
	for _, kind := range kinds {
		word := "person"
		if kind[0] == "stash" {
			word = ": person"
		}
		lost := without(before.all(word, kind...), after.all(word, kind...))
		g.require(len(lost) == 0, "the host has lost a %s: %q", kind[0], lost)
	}
	g.require(len(after.falselyDirty("kept-")) == 0, "falsely dirty on the host: %q", after.falselyDirty("kept-"))
	locks, _ := g.try("find", ".git", "-name", "*.lock")
	g.require(locks == "", "locks were left: %s", locks)
	return before, after
}

func (g *game) apply() {
	applied := false
	before, after := g.guarded(keepsEdits, func() { _, applied = g.ctl("apply") })
	g.checkArrived()
	if !applied || maps.Equal(before["tip"], after["tip"]) || g.random.IntN(2) > 0 {
		return
	}
	// At once, an undo has nothing to refuse. After a gc it may, but must otherwise be as right.
	packs, done := g.random.IntN(2) == 0, false
	if packs {
		g.person("git gc -q")
	}
	_, undone := g.guarded(keepsEdits, func() { _, done = g.ctl("undo") })
	g.require(done || packs, "the undo was refused")
	if !done {
		before = after
	}
	for _, kind := range []string{"tip", "stash", "index", "file"} {
		g.require(maps.Equal(before[kind], undone[kind]), "the undo left %q, not %q", undone.all("", kind), before.all("", kind))
	}
	g.checkArrived()
}

// checkArrived looks for the agent's commits inside, and on the host unless git's changes are still staged.
func (g *game) checkArrived() {
	lost := without(g.pending, g.lookInside().all("", "subject"))
	g.require(len(lost) == 0, "the agent's commits are gone inside: %q", lost)
	if !g.isGitStaged() {
		lost = without(g.pending, g.lookAtHost().all("", "subject"))
		g.require(len(lost) == 0, "the agent's commits have not arrived: %q", lost)
	}
}

func (g *game) takeBack(args ...string) {
	done := false
	before, after := g.guarded(!slices.Contains(args, "--force"), func() { _, done = g.ctl(args...) })
	for _, kind := range []string{"tip", "index", "file"} {
		g.require(done || maps.Equal(before[kind], after[kind]), "a refusal changed the host's %s", kind)
	}
	if inside := g.lookInside(); done {
		g.pending = slices.DeleteFunc(g.pending, func(subject string) bool { return !inside["subject"][subject] })
	}
}
