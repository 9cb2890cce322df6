package clone

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func (p play) diff() string {
	diff := must(p.Diff(nil))
	defer diff.Close()
	var text strings.Builder
	check(diff.Stream(&text))
	return text.String()
}

func TestNoSurprises(t *testing.T) {
	playAll(t, []scenario{
		{"a file that was changed back follows the host", "echo 1 >f; echo 1 >g", func(p play) {
			p.run("echo 2 >f; echo 1 >f; touch g")
			p.host("echo host | tee f g")
			p.is(p.run("cat f g"), "host host")
			p.lists("")
		}},
		{"a touch does not stand in undo's way", "echo 1 >f", func(p play) {
			p.run("echo 2 >f")
			p.apply()
			p.host("touch -d 2001-01-01 f")
			p.undo()
			p.is(p.host("cat f"), "1")
		}},
		{"undo brings a conflict back", "echo 1 >f", func(p play) {
			p.run("echo clone >f")
			p.host("echo host >f")
			must(p.Apply(ApplyOptions{Prefer: CloneSide}))
			p.undo()
			p.lists("~f!")
		}},
		{"a mistyped path is refused, and a settled one is not", "echo 1 >f", func(p play) {
			p.run("rm f; touch secret")
			_, err := p.Discard(DiscardOptions{Paths: p.abs("secrt")})
			p.refuses(err, "there is no")
			p.is(p.apply("f")+p.apply("f"), "")
			p.lists("+secret")
		}},
		{"undo does not show a denied file", "echo 1 >key", func(p play) {
			p.run("echo 2 >>key")
			p.apply()
			check(p.hide("key"))
			p.undo()
			p.is(p.host("cat key")+p.run("ls"), "1")
			_, err := p.Undo(UndoOptions{})
			p.refuses(err, "now denied")
		}},
		{"a sparse file pushes no step out", "echo 1 >f", func(p play) {
			for _, script := range []string{"echo 2 >f", "truncate -s 3G sparse"} {
				p.run(script)
				p.discard()
			}
			if steps := p.Steps(); len(steps) != 4 || steps[2].Dropped {
				p.t.Fatalf("steps: %+v", steps)
			}
		}},
		{"a linked .envrc is held by its target", "echo 1 >env.sh; ln -s env.sh .envrc", func(p play) {
			p.run("echo 2 >>.envrc")
			p.lists("~env.sh?")
		}},
	})
}

func TestNoSurprisesFromGit(t *testing.T) {
	testkit.Need(t, "git")
	const repository = "git init -q --template=; echo 1 >f; git add .; git commit -qm first"
	playAll(t, []scenario{
		{"a worktree out of sight is not pruned", repository + "; git worktree add -q ../other", func(p play) {
			p.run("git worktree prune; echo 2 >f; git commit -qam clone")
			p.is(p.apply(), "")
			p.is(p.host("git log --format=%s; git -C ../other log --format=%s"), "clone first first")
		}},
		{"collecting garbage takes nothing from the host's new branch", repository + "; git branch b $(git commit-tree -m side HEAD^{tree})", func(p play) {
			p.run("git branch -qD b; git reflog expire --expire=now --all; git gc -q --prune=now")
			p.host("git branch keep b")
			p.is(p.apply(), "")
			p.is(p.host("git fsck --no-dangling; git branch --list b; git log -1 --format=%s keep"), "side")
		}},
		{"diff shows a hook without upsetting git apply", repository, func(p play) {
			p.run("mkdir .git/hooks; echo planted >.git/hooks/pre-commit; echo 2 >f")
			patch := p.diff()
			if !strings.Contains(patch, "\n# +planted\n") {
				p.t.Fatalf("the hook is missing from:\n%s", patch)
			}
			p.is(p.host("git apply <<'END'\n"+patch+"END\ncat f; ls .git | grep -c hooks || true"), "2 0")
		}},
		{"a stale lock can be discarded", repository, func(p play) {
			p.run("touch .git/index.lock")
			p.discard(".git")
			p.run("git commit -q --allow-empty -m next")
		}},
	})
}
