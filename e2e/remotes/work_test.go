//go:build linux

package remotes

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func eachTransport(t *testing.T, test func(t *testing.T, s *scene, url func(string) string)) {
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			test(t, s, serve(s))
		})
	}
}

func TestFetchAndPushBesideThePerson(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"overlay", "copy, worktree and newest git"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			if kind == "overlay" && rig.Bubblewrap() {
				t.Skip("bubblewrap has no overlay")
			}
			eachTransport(t, func(t *testing.T, s *scene, url func(string) string) {
				if kind == "overlay" {
					s.clone(url("app"))
				} else {
					s.config(`{"clone": "copy", "allow": ["` + s.useNewestGit() + `"]}`)
					s.host("git clone -q -n " + url("app") + " ~/main; git -C ~/main checkout -q --detach; git -C ~/main worktree add -q $PROJECT main")
				}
				theirs := s.colleague("app")
				s.inside("git remote -v; git pull -q --ff-only; git rev-parse HEAD").succeeds().says(theirs, s.host("git remote -v")).lacks("parcai:")
				s.host("git fetch -q; git branch person origin/main")

				s.inside(commit+"git push -q", "--yes").succeeds()
				s.inside("git rev-parse HEAD; git branch").says(s.tip("main"), "person")
				s.ctl("apply")
				if got := s.host("git fsck 2>&1; git rev-parse HEAD origin/main"); got != s.tip("main")+"\n"+s.tip("main") {
					t.Errorf("the host stands at %s", got)
				}
				s.searchInside()
				s.ctl("log").says("fetches from origin", "(sent, approved by --yes)  pushes 1 commit to origin/main")
			})
		})
	}
}

func TestAPushWaitsForAYesWhoeverStartsIt(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(t *testing.T, s *scene, url func(string) string) {
		s.clone(url("app"))
		first, push := s.tip("main"), s.unseen("git push")
		wantTip := func(want string) {
			t.Helper()
			if got := s.tip("main"); got != want {
				t.Fatalf("the remote stands at %s, want %s", got, want)
			}
		}
		head := func() string { return strings.TrimSpace(s.inside("git rev-parse HEAD").succeeds().output) }

		// Larger than what git sends in one piece.
		s.inside(push + "; head -c 3000000 /dev/urandom >mine.txt; " + commit + s.unseen("git push --dry-run")).succeeds()
		s.inside(push+" 2>/dev/null").fails().says("pushes 1 commit to origin/main, and nobody could be asked", "--yes")
		s.inside(push).fails().saysOnce("nobody could be asked", "pass --yes")
		s.inside(push+" 2>&1 | sed s/^/git:/; false").fails().says("git:", "nobody could be asked")
		wantTip(first)

		person := s.watch()
		wait := s.start(push)
		person.answers("push", "pushes 1 commit to origin/main", "deny")
		wait().fails().says("the answer was no")
		wantTip(first)

		wait = s.start(push)
		person.answers("push", "pushes 1 commit to origin/main", "approve", "--remember")
		wait().succeeds()
		s.inside(commit + push).succeeds()
		wantTip(head())

		// One yes covers the push that the command's prompt described, and neither another branch nor more harm.
		wait = s.start("git push -q origin HEAD:feat; " + s.unseen("git push origin HEAD:sly || git push origin :feat || git push -f origin HEAD~:main"))
		person.answers("command", "feat", "approve")
		person.answers("push", "creates the branch sly on origin, with no new commit", "deny")
		person.answers("push", "deletes the branch feat on origin, whose commits are all on other branches there", "deny")
		person.answers("push", "replaces main on origin and drops 1 commit", "deny")
		wait().fails()
		wantTip(s.tip("feat"))
		// A yes to a bare forced push is for the branch that is checked out.
		wait = s.start(s.unseen("git push -f origin HEAD~:feat || true") + "; git commit -q --amend -m again; git push -f")
		person.answers("command", "replaces the current branch", "approve")
		person.answers("push", "replaces feat on origin and drops 1 commit", "deny")
		wait().succeeds()
		wantTip(head())
		person.leave()

		s.config(`{"commands": [{"match": "git push origin HEAD:flagged", "action": "deny"}]}`)
		s.inside(s.unseen("git push origin HEAD:flagged"), "--yes").fails().says("nobody could be asked")
		s.config(`{"commands": [{"match": "git push --mirror", "action": "deny"}]}`)
		s.inside(s.unseen("git push origin HEAD:flagged"), "--yes").succeeds()
		s.config(`{}`)
		s.inside(s.unseen("git push -f origin HEAD~:main"), "--yes").fails().says("replaces main on origin and drops 1 commit", "an allow rule")
		s.inside("git push -f origin "+first+":main :feat", "--yes").fails().says("replaces main on origin")
		s.config(`{"commands": [{"match": "git push -f", "action": "allow"}]}`)
		s.ctl("exec", "--", "git", "push", "-f", "origin", first+":main", ":feat").succeeds()
		wantTip(first)
		s.config(`{"commands": [{"match": "git push origin HEAD:allowed", "action": "allow"}]}`)
		s.ctl("exec", "--", "git", "push", "origin", "HEAD:allowed")
		if got := s.host("git -C $OUTSIDE/app.git branch --format '%(refname:short)'"); got != "allowed\nflagged\nmain" {
			t.Errorf("the remote has %q", got)
		}
		s.ctl("report").says("not sent, answered by nobody", "not sent, answered by watcher", "approved by watcher)", "approved by earlier answer)",
			"approved by watcher with its command)", "approved by --yes)", "approved by rule)")
	})
}

// agent stands in for Codex. It tells its hooks of each call that its last argument makes.
//
//go:embed testdata/codex.sh
var agent string

func TestAYesToAnAgentsCallEndsWithIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.clone(transports["folder"](s)("app"))
	s.program(s.Home+"/bin/codex", agent)
	person := s.watch()
	wait := s.startCtl("run", "codex", "exec", commit+"call 'git push -q'; git rev-parse HEAD; "+commit+"git push -q")
	person.answers("command", "pushes the current branch", "approve")
	person.answers("push", "pushes 1 commit to origin/main", "deny")
	wait().fails().says(s.tip("main"))
}

func TestSubmodulesAreNamedAndOtherRemotesAreAQuestion(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ssh", "https"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			url := transports[name](s)
			s.host("cd $OUTSIDE/app; git -c protocol.file.allow=always submodule -q add ../lib.git lib; git commit -qm lib; git push -q")
			// The user's rewrite holds inside, and decides what the repository names.
			s.host("git config --global url." + strings.TrimSuffix(url("app"), "app.git") + ".insteadOf https://forge.test/")
			s.clone("https://forge.test/app.git")
			s.inside("git submodule -q update --init; cat lib/lib.txt; cd lib; git checkout -q main; "+commit+"git push -q", "--yes").succeeds().says("lib\n")

			other := "git ls-remote " + url("other")
			s.inside("git remote add sly "+url("other")+"; git fetch sly", "--yes").fails().says("which the repository does not name, and nobody could be asked", "git remote add")
			person := s.watch()
			wait := s.start("git clone -q " + url("other") + " /tmp/other; " + other)
			person.answers("remote", url("other"), "approve")
			wait().succeeds()
			wait = s.start(other)
			person.answers("remote", url("other"), "approve", "--remember")
			wait().succeeds()
			person.leave()
			s.inside(other).succeeds()
			s.inside("cd /tmp/other; " + commit + s.unseen("git push")).fails().says("pushes 1 commit to the branch main on " + url("other"))
		})
	}
}

func TestLFS(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git-lfs")
	for _, name := range []string{"ssh", "https"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			h := s.serveHTTPS()
			url := h.url("app")
			if name == "ssh" {
				s.serveSSH()
				url = s.sshURL("app")
				s.program(s.Outside+"/sshd/git-lfs-authenticate", `echo '{"href":"https://'$(cat `+s.Outside+`/lfs-host)':`+h.Port+`/app.git/info/lfs","header":{"Authorization":"RemoteAuth `+h.ticket+`"},"expires_in":600}'`)
			} else {
				s.giveHelper(h)
			}
			s.Write(s.Outside+"/lfs-host", "localhost")
			s.clone(url)
			s.host("git lfs install; git lfs track '*.bin'; echo theirs >theirs.bin; git add .; git commit -qm lfs; git push -q")
			// git-lfs takes no proxy to localhost, and on the host it finds no other name.
			s.host("sed -i s/localhost/forge.localhost/ .git/config $OUTSIDE/lfs-host")

			s.inside("rm -r .git/lfs/objects/*; GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git lfs fetch; cat .git/lfs/objects/*/*/*", "--yes").succeeds().says("theirs\n")
			s.inside("echo mine >mine.bin; echo too >too.bin; git add .; git commit -qm mine; " + s.unseen("git lfs push origin main")).fails().says("uploads LFS files to origin, and nobody")
			if h.countObjects() != 1 {
				t.Fatal("a file was uploaded without a yes")
			}
			person := s.watch()
			wait := s.start(s.unseen("git push") + "; git rev-parse HEAD")
			person.answers("push", "uploads LFS files to origin", "approve")
			wait().succeeds().says(s.tip("main"))
			wait = s.start("echo more >more.bin; git add .; git commit -qm more; git push")
			person.answers("command", "pushes", "approve")
			wait().succeeds()
			if count := h.countObjects(); count != 4 {
				t.Errorf("the server has %d files", count)
			}
			s.searchInside()
			s.ctl("log", "--kind", "effect").saysOnce("(sent, approved by watcher)  uploads LFS files to origin", "(sent, approved by watcher with its command)  uploads LFS")
		})
	}
}
