package clone

import (
	"testing"

	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/testkit"
)

func TestGitFolders(t *testing.T) {
	testkit.Need(t, "git")
	const (
		repository = "git init -q --template=; echo 1 >f; echo 1 >g; git add .; git commit -qm first"
		commitF    = "echo 2 >f; git commit -qam clone"
		commitG    = "echo 2 >g; git commit -qam host"
		refresh    = "touch -d 2001-01-01 g; git status --short"
		log        = "git fsck --no-dangling; git log --format=%s; git status --short"
	)
	playAll(t, []scenario{
		{"commit, apply and undo", repository, func(p play) {
			p.run(commitF)
			p.is(must(p.Status(nil)).GitFolders[0].Summary, "1 new commit")
			p.is(p.apply(), "")
			p.is(p.host(log), "clone first")
			p.lists("")
			commit := p.host("git rev-parse HEAD")
			p.undo()
			p.is(p.host(log+"; git cat-file -t "+commit), "first commit")
			p.is(p.run(log), "clone first")
			p.is(p.apply(), "")
			p.host(commitG)
			p.is(p.run(log), "host clone first")
		}},
		{"commits on both sides", repository, func(p play) {
			p.run("echo 2 >f; git add f")
			p.host(commitG)
			p.run("git commit -qm clone")
			p.is(p.apply(), "")
			p.is(p.host(log), "clone host first")
			p.lists("")
		}},
		{"a replay", repository, func(p play) {
			p.run(commitF)
			p.host(commitG)
			p.is(p.run(log), "clone host first")
			p.host("git commit -q --allow-empty -m more; git gc -q")
			p.is(p.apply(), "")
			p.is(p.host(log), "clone more host first")
			p.lists("")
		}},
		{"commits that clash", "mkdir d; echo 1 >d/old; " + repository, func(p play) {
			p.run(commitF)
			p.host("echo 3 >f; git rm -qr d; mkdir n; echo 1 >n/new; git add n; " + commitG)
			p.is(p.run(log+"; cat g d/old"), "clone first 1 1")
			p.stop()
			p.start()
			p.is(p.run("echo 1 >more; git add .; git commit -qm more; echo 1 >loose; "+log), "more clone first ?? loose")
			p.is(p.apply(), "")
			p.is(p.host(log+"; git log --format=%s parcai/s/master; git diff --name-only HEAD~ parcai/s/master"), "host first more clone first f more")
			p.is(p.run(log), "host first ?? loose")
			p.lists("+loose")
			p.undo()
			p.undo()
			p.is(p.run(log), "more clone first ?? loose")
			p.discard()
			p.is(p.run(log), "host first")
			p.lists("")
		}},
		{"no git is run while the host's is unchanged", repository, func(p play) {
			p.config.RunGit = func(_ string, command gitmerge.Command) (gitmerge.Output, error) { panic(command.Args) }
			p.runAnd(commitF, p.applyAtEnd)
			p.run("git commit -q --amend -m amended")
			p.host("echo 3 >g")
			p.is(must(p.Status(nil)).GitFolders[0].Changes[0].Text, "master: 1 new commit, drops 1 commit")
			p.is(p.apply(), "")
			p.is(p.host(log), "amended first M g")
		}},
		{"a tool call sees the host's commit", repository, func(p play) {
			p.run(commitF)
			agent := &history.Activity{Idle: true}
			p.Enter(agent)
			p.host(commitG)
			p.Enter(&history.Activity{Parent: agent})
			p.is(string(p.areas[0].view.ReadSmall(".git/refs/heads/master")[:40]), must(p.Status(nil)).GitFolders[0].Changes[0].Commits[0].ID.String())
			p.is(p.run(log), "clone host first")
		}},
		{"index refresh", repository, func(p play) {
			p.run(refresh)
			p.lists("")
			p.run(commitF)
			p.host(refresh)
			p.is(p.apply(), "")
			p.is(p.host(log), "clone first")
		}},
		{"host commit after a look", repository, func(p play) {
			p.run("git status --short")
			p.host(commitG)
			p.is(p.run(log), "host first")
			p.run(refresh)
			p.host("git commit -q --allow-empty -m empty; echo 3 >f; git commit -qam again")
			p.is(p.run(log), "again empty host first")
			p.lists("")
		}},
		{"held hook beside a commit", repository, func(p play) {
			p.run("mkdir .git/hooks; echo true >.git/hooks/pre-push; " + commitF)
			p.is(p.apply(), ".git/hooks/pre-push")
			p.is(p.host("test ! -e .git/hooks/pre-push; "+commitG+"; "+log), "host clone first")
			p.is(p.run(log), "host clone first")
			p.lists("+.git/hooks/pre-push?")
		}},
		{"undo of a discard after a host commit", repository, func(p play) {
			p.run(commitF)
			p.discard()
			p.host(commitG)
			p.is(p.run(log), "host first")
			p.undo()
			p.is(p.run(log), "clone host first")
			p.is(p.apply(), "")
			p.is(p.host(log), "clone host first")
		}},
		{"linked worktree", "mkdir ../main; cd ../main; " + repository + "; git worktree add -q ../project", func(p play) {
			p.run(commitF)
			p.is(p.host(log), "first")
			p.host("cd ../main; " + commitG)
			p.is(p.apply(), "")
			p.is(p.host(log+"; cd ../main; "+log), "clone first host first")
		}},
	})
}
