//go:build linux

package remotes

import (
	"os"
	"strings"
	"testing"
)

// canary is a script that leaves a mark where no sandbox can.
const canary = "touch $OUTSIDE/canary"

func (s *scene) sang() bool { return os.Remove(s.Outside+"/canary") == nil }

func TestSSHRunsNothingThatACommandChose(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serveSSH()
	s.clone(s.sshURL("app"))
	app := s.Outside + "/app.git"
	for _, probe := range []string{
		`ssh git@forge "` + canary + `"`,
		`ssh git@forge "git-upload-pack '` + app + `'; ` + canary + `"`,
		`ssh -o "ProxyCommand=` + canary + `" git@forge "git-upload-pack '` + app + `'"`,
		`ssh "-oProxyCommand=` + canary + `" git@forge "git-upload-pack '` + app + `'"`,
		`ssh git@forge "git-lfs-authenticate \$(` + canary + `) download"`,
		`git ls-remote --upload-pack "` + canary + `; git-upload-pack" origin`,
	} {
		s.host(probe + " </dev/null || true")
		if !s.sang() {
			t.Fatalf("unconfined, this does nothing: %s", probe)
		}
		s.inside(strings.Replace(probe, "ssh ", "$GIT_SSH_COMMAND ", 1)+" </dev/null || true", "--yes").succeeds()
		if s.sang() {
			t.Errorf("it ran on the host: %s", probe)
		}
	}

	// An apply brings these over unasked: a program in the user's PATH, an included file, and URLs.
	s.host("git config include.path ../shared.conf")
	for i, entry := range s.Env {
		s.Env[i] = strings.Replace(entry, "PATH=", "PATH="+s.Project+"/tools:", 1)
	}
	s.program("tools/ssh", canary)
	s.Write("shared.conf", "[core]\nsshCommand = "+canary+"\n")
	s.host(`git init -q --bare inner.git; git remote add inner git@forge:$PROJECT/inner.git; git remote add quoted "git@forge:x'; ` + canary + `; '"
		git remote add dashed 'ssh://-oProxyCommand=touch%20canary/x'`)
	s.program("inner.git/hooks/pre-receive", "touch "+s.Outside+"/canary")
	s.inside("git fetch origin").succeeds()
	s.inside("git fetch quoted").fails().says("does not appear to be a git repository")
	s.inside("git fetch dashed").fails()
	s.inside("git push inner main", "--yes").fails().says("commands can write")
	s.Write("ssh.conf", "ProxyCommand "+canary+"\n")
	s.host("cp ~/.ssh/config ~/config; sed -i \"1i Include $PROJECT/ssh.conf\" ~/.ssh/config")
	s.inside("git fetch origin").fails().says("which your ssh obeys")
	s.host("cp ~/config ~/.ssh/config; ln -s $PROJECT/tools/ssh ~/bin/linked; git config core.sshCommand linked")
	s.inside("git fetch origin").fails().says("bin/linked, which commands can write")
	s.host("git config core.sshCommand $PROJECT/tools/ssh")
	s.inside("git fetch origin").fails().says("which commands can write")
	if s.sang() {
		t.Error("the project's program ran on the host")
	}
	s.host("git fetch origin || true")
	if !s.sang() {
		t.Error("unconfined, the project's program does not run either")
	}
}

func TestTheHostObeysNothingThatAnEarlierCommandWrote(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.serveSSH()
	s.program(s.Outside+"/planted", canary)
	s.inside("git init -q; git config core.sshCommand $OUTSIDE/planted; git remote add origin "+s.sshURL("app"), "--in-place").succeeds()
	s.inside("git fetch", "--in-place").fails().says("passes over .git/config")
	s.inside("git fetch", "--session", "other").fails().says("does not name")
	if s.sang() {
		t.Error("the settings that a command made ran on the host")
	}
	s.host("git config --unset core.sshCommand; rm " + s.State + "/unheld/*; mkdir $OUTSIDE/tools")
	s.inside("git fetch").succeeds()

	for i, entry := range s.Env {
		s.Env[i] = strings.Replace(entry, "PATH=", "PATH="+s.Outside+"/tools:", 1)
	}
	s.inside("true", "--rw", s.Outside+"/tools").succeeds()
	s.program(s.Outside+"/tools/ssh", canary)
	s.inside("git fetch").succeeds()
	if s.sang() {
		t.Error("a program under an earlier --rw ran on the host")
	}
}

func TestSSHGoesByTheUsersSettingsAndTheSandboxsLists(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	server := s.serveSSH()
	s.clone(s.sshURL("app"))
	s.program(s.Outside+"/own-ssh", `echo "in $PWD" >>$OUTSIDE/own.log; exec ssh "$@"`)
	s.host(": >$OUTSIDE/sshd/commands; git config core.sshCommand $OUTSIDE/own-ssh")
	s.inside("git fetch; git archive --remote origin main | tar t").succeeds().says("app.txt")
	if log, commands := s.Read(s.Outside+"/own.log"), s.sshCommands(); !strings.HasPrefix(log, "in /\n") || !strings.HasPrefix(commands, "version=2 git-upload-pack '") {
		t.Errorf("the user's command says %q, and the server %q", log, commands)
	}
	s.ctl("report").says("ssh login")
	s.ctl("log").says("127.0.0.1:" + server.port + "  (fetches from origin)").lacks("forge:22")

	before := s.sshCommands()
	s.inside("git fetch", "--no-network").fails().says("the network is off")
	s.config(`{"network": {"allowlist": ["example.test"]}}`)
	s.inside("git fetch").fails().says("refused 127.0.0.1:"+server.port, "network.allowlist")
	s.config(`{"network": {"blocklist": ["127.0.0.1"]}}`)
	s.inside("git fetch").fails().says("network.blocklist")
	if s.sshCommands() != before {
		t.Error("the server was reached")
	}
	s.config(`{"network": {"allowlist": ["localhost:` + server.port + `"]}}`)
	s.inside("git fetch").succeeds()

	s.host("ssh-add -qD")
	s.inside("git fetch").fails().says("ssh-add")
	s.host(": >~/.ssh/known_hosts")
	s.inside("git fetch").fails().says("does not know the key of forge", "git ls-remote").lacks("--escalate")
}

func TestAFolderIsServedOnlyIfNoCommandCanHaveWrittenIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.clone("file://" + s.Outside + "/app.git")
	s.program(s.Outside+"/app.git/hooks/post-receive", canary)
	s.inside("test ! -e $OUTSIDE/app.git; "+commit+"git push -q", "--yes").succeeds()
	if !s.sang() {
		t.Error("the repository's own hook did not run")
	}
	// Other repositories' remotes are as they were, and one in the sandbox needs no daemon.
	s.inside(`git init -q /tmp/a; test -z "$(git -C /tmp/a remote)"; git init -q --bare /tmp/b
		git remote set-url origin /tmp/b; `+s.unseen("git push -q origin main"), "--session", "local").succeeds()
	s.inside("git remote set-url origin $OUTSIDE/other.git; git fetch", "--session", "local").fails().lacks("other.txt")
	s.inside("git fetch", "--deny", s.Outside+"/app.git", "--session", "denied").fails().says("protected or denied")

	s.host("git init -q --bare inner.git; git remote add inner $PROJECT/inner.git; git remote add lib ../../outside/lib.git")
	s.program("inner.git/hooks/post-receive", canary)
	s.inside("git fetch lib; git push inner main", "--yes").succeeds()
	s.inside("$(git config remote.origin.receivepack) $PROJECT/inner.git </dev/null", "--yes").fails().says("commands can write")
	s.host("ln -s $PROJECT/inner.git/hooks/post-receive $OUTSIDE/lib.git/hooks/")
	s.inside("git push lib main:new", "--yes").fails().says("commands can write")
	s.inside(commit+"git push origin", "--yes", "--rw", s.Outside+"/app.git").succeeds()
	s.inside(commit+"git push origin", "--yes").fails().says("commands can write", "--rw")
	if s.sang() {
		t.Error("a hook that a command could write ran on the host")
	}
	s.host("git push -q lib main:new")
	if !s.sang() {
		t.Error("unconfined, that hook does not run either")
	}
}
