package plan

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/policy"
)

func TestExplain(t *testing.T) {
	base := realInput(t, ".ssh/id", "my notes", "data/f", "out/", "app/private/f", "app/.git/", "app/.envrc", "pipe|", "../far/tool*")
	base.Environ = []string{"PATH=" + filepath.Dir(base.Home) + "/far"}
	base.Policy.Allow, base.Policy.Deny = flagged("--allow", base.Home+"/data"), flagged("--deny", base.Project+"/private")
	offline := func(in *Input) { in.Policy.NoNetwork = true }
	held := inPlace(base.Project+"/.git", base.Project+"/.envrc")
	wholeHome := func(in *Input) { in.Policy.Allow = []policy.Path{{Path: in.Home, From: "--allow"}} }
	setting := func(entry string) func(*Input) { return func(in *Input) { in.Environ = []string{entry} } }
	const noNewPrivileges = `sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`
	const noAgent = "Could not open a connection to your authentication agent."
	for _, c := range []struct {
		output, want string
		change       func(*Input)
	}{
		{output: "touch: cannot touch '/usr/nothing-here': Read-only file system\n", want: "(system folder) | to change the real files, pass --rw /usr\n"},
		{output: "/usr/bin/bash: line 1: ~/data/f: Read-only file system", want: "(--allow) | to change the real files, pass --rw ~/data/f\n"},
		{output: "zsh:1: read-only file system: ../data/new", want: "--rw ~/data\n"},
		{output: "sh: 1: cannot create ~/data/new: Read-only file system\r\n", want: "--rw ~/data\n"},
		{output: "open ~/data/f: read-only file system", want: "--rw ~/data/f\n"},
		{output: "mkdir: cannot create directory ‘/nothing-here’: Read-only file system", want: "create it on the host, and pass --rw /nothing-here\n"},
		{output: "touch: cannot touch '~/new': Read-only file system", change: wholeHome, want: "create it on the host"},
		{output: "touch: cannot touch '~/.npmrc': Read-only file system", change: wholeHome, want: "~/.npmrc cannot be written: it is protected | only --escalate"},
		{output: "FileNotFoundError: [Errno 2] No such file or directory: '~/my notes'", want: "--allow '~/my notes' to read"},
		{output: "Error: ENOENT: no such file or directory, open '~/my notes'\n  at x\n", want: "--allow"},
		{output: "bash: line 1: ~/out/new: No such file or directory", want: "--rw ~/out\n"},
		{output: "cat: ~/.ssh/id: No such file or directory", want: "protected as part of ~/.ssh | only --escalate"},
		{output: "cp: preserving permissions for 'g': Invalid argument", want: "cannot name other users"},
		{output: "cat: private/f: No such file or directory", want: "denied by --deny"},
		{output: "ls: cannot open directory 'private': Permission denied", change: held, want: "denied by --deny"},
		{output: "cat: ~/pipe: No such file or directory", want: "services | only --escalate"},
		{output: "bash: line 1: tool: command not found", want: "far/tool to read"},
		{output: "fatal: Unable to create '~/app/.git/index.lock': Read-only file system", change: held, want: "cannot stage or commit | run without --in-place and apply the commit; with --in-place, only --escalate"},
		{output: "bash: line 1: .envrc: Read-only file system", change: held, want: "--include-held"},
		{output: "curl: (6) Could not resolve host: h.test", change: offline, want: "run without --no-network"},
		{output: noNewPrivileges, want: "(no_new_privs) | only --escalate"},
		{output: "sudo: /usr/bin/sudo must be owned by uid 0 and have the setuid bit set", want: "(no_new_privs)"},
		{output: "sudo: PERM_SUDOERS: setresuid(-1, 1, -1): Invalid argument", want: "(no_new_privs)"},
		{output: "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?", change: setting("DOCKER_CONTEXT=x"), want: "Docker socket is out of the sandbox's reach | pass --socket"},
		{output: noAgent, change: setting("SSH_AUTH_SOCK=/agent"), want: "ssh-agent is out of the sandbox's reach | only --escalate"},
		{output: "git@h.test: Permission denied (publickey).\r\nfatal: Could not read from remote repository.", want: "~/.ssh is protected"},

		{output: "read: Invalid argument"},
		{output: noAgent},
		{output: "Unable to locate credentials."},
		{output: "test.c:3: undefined reference to setresuid"},
		{output: "curl: (6) Could not resolve host: h.test"},
		{output: "cat: nothing: No such file or directory"},
		{output: "cat: ~/nothing: No such file or directory"},
		{output: "cat: ~/.aws/config: No such file or directory"},
		{output: "/usr/bin/bash: line 1: src/x: Read-only file system"},
		{output: "bash: line 1: nothing: command not found"},
		{output: "FAIL: want \"read-only file system\"\nGET /health: 404 Not Found\nread ~/my notes"},
	} {
		in := base
		if c.change != nil {
			c.change(&in)
		}
		notice, ok := mustBuild(t, in).Explain(in, []byte(strings.ReplaceAll(c.output, "~", in.Home)), in.Project)
		got := strings.ReplaceAll(notice.Message+" | "+notice.Hint+"\n", in.Home, "~")
		if ok != (c.want != "") || !strings.Contains(got, c.want) {
			t.Errorf("%q\n got %q\nwant %q", c.output, got, c.want)
		}
	}
}

func TestExplainARefusedLocalPort(t *testing.T) {
	in := realInput(t)
	explain := func(output string) string {
		notice, _ := mustBuild(t, in).Explain(in, []byte(output), in.Project)
		return notice.Message + notice.Hint
	}
	const goError = "dial tcp [::1]:5432: connect: connection refused"
	if got := explain(goError); got != "" {
		t.Errorf("an open network: %q", got)
	}
	in.Policy.Allowlists = hostLists(t, "localhost:1", "localhost:1 127.0.0.1:5432", "localhost:1")
	in.Policy.Allowlists[0].From, in.Policy.Allowlists[2].From = "/a.json", "/c.json"
	for _, output := range []string{
		goError,
		"curl: (7) Failed to connect to localhost port 5432 after 0 ms: Couldn't connect to server",
		"curl: (7) Failed to connect to 127.0.0.1 port 5432 after 0 ms: Could not connect to server",
		"psql: error: connection to server at \"localhost\" (::1), port 5432 failed: Connection refused\n\tIs the server running?\n",
		"Error: connect ECONNREFUSED ::1:5432\n  code: 'ECONNREFUSED',\n",
		"HTTPConnectionPool(host='localhost', port=5432): Max retries exceeded ([Errno 111] Connection refused)",
		"ConnectionRefusedError: [Errno 111] Connect call failed ('127.0.0.1', 5432)",
		"bash: /dev/tcp/localhost/5432: Connection refused",
	} {
		if got := explain(output); !strings.HasSuffix(got, `"localhost:5432" must be in every network.allowlist; it is missing from /a.json and /c.json`) {
			t.Errorf("%q: got %q", output, got)
		}
	}
	for _, output := range []string{
		"localhost:1: connection refused", "notlocalhost:5432: connection refused", "[fe80::1]:5432: connection refused",
		"localhost:70000: connection refused", "listening on localhost:5432",
	} {
		if got := explain(output); got != "" {
			t.Errorf("%q: got %q", output, got)
		}
	}
	in.Policy.AwaitsTrust = true
	if got := explain(goError); !strings.Contains(got, "parcaictl trust") {
		t.Errorf("an untrusted project: %q", got)
	}
	in.Policy.Allowlists, in.Policy.Blocklists = nil, hostLists(t, "localhost")
	if got := explain(goError); !strings.Contains(got, "none yet") || !strings.Contains(got, "blocklist of") {
		t.Errorf("only a blocklist: %q", got)
	}
}
