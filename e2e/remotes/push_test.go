//go:build linux

package remotes

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestWhileAPushWaits(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(t *testing.T, s *scene, url func(string) string) {
		s.clone(url("app"))
		person := s.watch()

		// The person commits and pushes, and the agent's forced push then takes nothing of theirs.
		wait := s.start(commit + s.unseen("git push -f"))
		id := person.sees("push", "pushes 1 commit to origin/main")
		theirs := s.host("echo p >person.txt; git add person.txt; git commit -qm person; git push -q; git rev-parse HEAD")
		s.Run("approve", id)
		wait().fails().says("remote rejected", "the server turned down the push that pushes 1 commit")
		if s.tip("main") != theirs {
			t.Fatal("the person's commit is gone")
		}
		s.ctl("report").says("0 pushed", "(turned down by the server)  pushes 1 commit to origin/main")

		// Git is killed, with more to send than any pipe holds, and the command goes on.
		killed := "-9 $git"
		if strings.HasPrefix(url("app"), "https:") {
			killed = "-9 -$git" // Its helper would finish the push by itself, as it does on the host.
		}
		s.Write(s.Outside+"/flags/ready", "")
		await := func(flag string) string { return "until [ -e $OUTSIDE/flags/" + flag + " ]; do sleep 0.05; done; " }
		wait = s.start("head -c 6000000 /dev/urandom >mine.txt; "+commit+"setsid "+s.unseen("exec git push origin HEAD:late")+" & git=$!; "+
			await("kill")+"kill "+killed+"; "+await("end"), "--allow", s.Outside+"/flags")
		id = person.sees("push", "creates the branch late")
		s.Write(s.Outside+"/flags/kill", "")
		rig.Eventually(t, "the prompt's end", func() bool {
			return strings.Contains(s.ctl("log", "--kind", "effect").output, "answered by disconnection")
		})
		s.startCtl("approve", id)().says("no prompt")
		s.Write(s.Outside+"/flags/end", "")
		wait().succeeds()
		if s.tip("late") != "" {
			t.Error("the push was sent")
		}
	})
}

func TestAYesToAForcedPushCoversOnlyWhatItShowed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.clone(transports["folder"](s)("app"))
	s.Write("Makefile", "force:\n\tgit push -f origin main\n")
	s.host(commit + "git push -q; git tag v3; git push -q origin v3")
	person := s.watch()

	wait := s.start("git commit -q --amend -m second; git push -f")
	id := person.sees("command", "replaces the current branch")
	s.ctl("watch", "--once").says("main on origin loses no commit, unless the command itself rewrites")
	s.Run("approve", id)
	wait().succeeds().says("forced update")

	s.inside("git commit -q --amend -m third").succeeds()
	wait = s.start("make force")
	id = person.sees("command", "replaces the branch main")
	s.ctl("watch", "--once").says("as of the last fetch, it replaces main on origin and drops 1 commit", " second")
	s.Run("approve", id)
	wait().succeeds().says("forced update")

	// Somebody pushes while the prompt waits, and a fetch does not widen the yes.
	wait = s.start("make force")
	id = person.sees("command", "replaces the branch main")
	theirs := s.colleague("app")
	s.host("git fetch -q")
	s.Run("approve", id)
	person.answers("push", "replaces main on origin and drops ", "deny")
	wait().fails()
	if s.tip("main") != theirs {
		t.Error("their commit is gone")
	}

	wait = s.start("git push origin :v3", "--yes")
	person.answers("push", "deletes the tag v3", "approve")
	wait().succeeds().says("needs a yes of its own").lacks("--yes: this deletes")
	s.ctl("report").says("2 pushed, 0 published, 1 deleted")
}

func TestNoCommandMakesADroppingPushReadAsHarmless(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.clone(transports["folder"](s)("app"))
	s.host(commit + "git push -q")
	old, push := s.tip("main"), s.unseen("git push -f")
	s.inside("git commit -q --amend -m other; git replace --graft HEAD " + old + "; echo $(git rev-parse HEAD) " + old + " >.git/info/grafts").succeeds()
	s.inside(push, "--yes").fails().says("replaces main on origin and drops 1 commit")

	// The file of the new commit's parent now holds one that builds on the remote's.
	s.inside(`git replace -d HEAD; rm .git/info/grafts; `+commit+`file() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }
		forged=$(git commit-tree -m forged -p `+old+` HEAD^{tree}); cp -f $(file $forged) $(file $(git rev-parse HEAD~))
		git merge-base --is-ancestor `+old+` HEAD; `+push, "--yes").fails().says("may replace main on origin")

	// Neither --yes nor a rule was written for what a file holds.
	s.Write("release.sh", "git push -f origin HEAD:main\n")
	s.inside("sh release.sh", "--yes").fails().says("may replace main on origin")
	s.config(`{"commands": [{"match": "sh release.sh", "action": "allow"}]}`)
	s.startCtl("exec", "--", "sh", "release.sh")().fails().says("may replace main on origin")
	if s.tip("main") != old {
		t.Error("the remote has lost a commit")
	}

	// A person who was shown it is not asked again.
	s.config(`{}`)
	person := s.watch()
	wait := s.start("git update-ref HEAD " + old + "~; sh release.sh")
	person.answers("command", "replaces the branch main on origin (in ", "approve")
	wait().succeeds().says("forced update")
}

func TestThePromptIsRightInEachKindOfRepository(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const token = "ghp_" + "q7Zk2Lw9Xb4Rt6Ym1Nc8Vd3Hs5Jf0PgAe2Ku"
	s.host(`cd $OUTSIDE; rm -rf app.git; git init -q --bare --object-format=sha256 app.git; git init -q --object-format=sha256 new; cd new
		for n in 1 2 3; do git commit -q --allow-empty -m "$(printf 'step\033[2J %s ` + token + `' $n)"; done; git push -q ../app.git main
		cd $PROJECT; git clone -q --depth 2 file://$OUTSIDE/app.git .`)
	s.secrets = append(s.secrets, token, "\x1b")
	person := s.watch()
	wait := s.start("git worktree add -q -b side /tmp/side HEAD~; mkdir /tmp/side/sub; cd /tmp/side/sub; " + commit + commit +
		s.unseen("git push -qf origin side:main") + " || git merge -q --no-edit main; " + s.unseen("git push -q origin side:main"))
	id := person.sees("push", "replaces main on origin and drops 1 commit")
	s.ctl("watch", "--once").says(`step\x1b[2J 3`, "adds ")
	s.Run("deny", id)
	person.answers("push", "pushes 3 commits to origin/main", "deny")
	wait().fails()
}
