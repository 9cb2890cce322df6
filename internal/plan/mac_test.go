package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/testkit"
)

func onMac(in Input) Input {
	in.Policy.Backend, in.Capabilities = backendname.SandboxExec, Capabilities{OwnPaths: true}
	in.Clone = []Mount{{Kind: Writable, Target: in.Project, Source: in.SessionDir + "/clone", Private: true}}
	return in
}

// madeUpMac is a tree laid out as macOS has it, and a command's input there.
func madeUpMac(t *testing.T) (rooted, Input) {
	root := testkit.TempDir(t)
	plant(t, root, "/tmp -> private/tmp", "/var -> private/var", "/etc -> private/etc", "/private/tmp/Work/f", "/private/etc/hosts", "/usr/bin/git*",
		"/private/var/db/xcode_select_link -> /Applications/Xcode_16.app/Contents/Developer", "/Applications/Xcode_16.app/Contents/Developer/git*",
		"/Applications/Other.app/f", "/Library/Keychains/System.keychain", "/Users/other/f",
		"/Users/u/.ssh/id", "/Users/u/Library/Keychains/login", "/Users/u/Library/Python/3.9/f", "/Users/u/cafe\u0301/f", "/Users/u/notes",
		"/Users/u/go/bin/tool*", "/Users/u/go/pkg/mod/f", "/Users/u/Code/app/.git/HEAD", "/Users/u/Code/app/f",
		"/Users/u/.parcai/config.json", "/Users/u/.parcai/s/home/", "/Users/u/.parcai/s/tmp/", "/Users/u/.parcai/s/clone/f")
	return rooted(root), onMac(Input{
		Policy: policy.Policy{Toolchains: true}, Project: "/Users/u/Code/app", Home: "/Users/u",
		StateDir: "/Users/u/.parcai", SessionDir: "/Users/u/.parcai/s", UID: 501,
	})
}

func wantAccess(t *testing.T, root rooted, in Input, want map[string]string) Plan {
	t.Helper()
	p, _, err := build(in, newHost(root))
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range p.Mounts {
		if m.Target != m.Source || m.Kind != ReadOnly && m.Kind != Writable && m.Kind != Hidden {
			t.Errorf("%+v needs a mount", m)
		}
	}
	for name, access := range want {
		if got := p.inside(newHost(root)).access(name); got != access {
			t.Errorf("%s is %s, want %s", name, got, access)
		}
	}
	return p
}

func TestMacDefaultView(t *testing.T) {
	root, in := madeUpMac(t)
	p := wantAccess(t, root, in, map[string]string{
		"/usr/bin/git": "ro", "/etc/hosts": "ro", "/Applications/Xcode_16.app/Contents/Developer/git": "ro",
		"/Users/u/go/bin/tool": "ro", "/Users/u/Library/Python/3.9/f": "ro", "/Users/u/.parcai/s/clone/f": "private", "/Users/u/.parcai/s/tmp": "private",
		"/Applications/Other.app/f": "absent", "/tmp/Work/f": "absent", "/Users/other/f": "absent", "/Users/u/notes": "absent",
		"/Users/u/go/pkg/mod/f": "absent", "/Users/u/Code/app/f": "absent", "/Users/u/.parcai/config.json": "absent",
		"/Library/Keychains/System.keychain": "absent", "/System/Volumes/Data/Users/u/notes": "absent",
	})
	if p.Project != "/Users/u/.parcai/s/clone" || p.WritesHost() {
		t.Errorf("project at %s:\n%s", p.Project, p.Text())
	}
	for path, want := range map[string]string{
		"/Users/u/Code/app": p.Project, "/users/U/code/APP/Src/f": p.Project + "/Src/f", "/System/Volumes/Data/Users/u/Code/app/f": p.Project + "/f",
		"/Users/u/Code/apple": "/Users/u/Code/apple", "/Users/u/Code/app/../x": "/Users/u/Code/app/../x", "src": "src", "": "",
	} {
		if got := p.Relocate(in.Project, path); got != want {
			t.Errorf("%s is at %s, want %s", path, got, want)
		}
	}
}

func TestMacRefusesEverySpellingOfAProtectedPath(t *testing.T) {
	root, in := madeUpMac(t)
	for _, name := range []string{
		"/Users/u/.SSH", "/USERS/U/.Ssh/ID", "/Users/u/.\u017fsh", "/Users/u/.\u212aube", "/Users/u/.AWS", "/Users/u/.PARCAI/s/home",
		"/System/Volumes/Data/Users/u/.ssh", "/system/volumes/data/users/u/.ssh", "/System/Volumes/Data", "/System/Volumes",
		"/Users/u/library/keychains", "/Library/Keychains/System.keychain", "/etc/master.passwd", "/ETC/Master.passwd", "/var/db/dslocal",
	} {
		in.Policy.Allow = flagged("--allow", name)
		if _, _, err := build(in, newHost(root)); err == nil || !strings.Contains(err.Error(), "cannot be granted") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMacGrantsAndDenialsGetTheSpellingOnDisk(t *testing.T) {
	root, in := madeUpMac(t)
	in.Project = "/users/u/code/APP"
	in = onMac(in)
	in.Policy.Allow, in.Policy.RW = flagged("--allow", "/System/Volumes/Data/Users"), flagged("--rw", "/TMP/work")
	in.Policy.Deny = flagged("--deny", "/Users/u/CAF\u00c9", "/Users/u/NOTES")
	p := wantAccess(t, root, in, map[string]string{
		"/private/tmp/Work/f": "rw", "/Users/other/f": "ro", "/Users/u/go/pkg/mod/f": "ro", "/Users/u/cafe\u0301/f": "absent", "/Users/u/notes": "absent",
		"/Users/u/.ssh/id": "absent", "/Users/u/Library/Keychains/login": "absent", "/Users/u/Code/app/f": "absent",
	})
	for _, target := range []string{"/private/tmp/Work", "/Users", "/Users/u/cafe\u0301", "/Users/u/Code/app", "/Users/u/.aws"} {
		if !slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Target == target }) {
			t.Errorf("no rule for %s:\n%s", target, p.Text())
		}
	}
}

func TestMacLinkedWorktree(t *testing.T) {
	root, in := madeUpMac(t)
	plant(t, string(root), "/Users/u/main/.git/HEAD")
	in.Clone = append(in.Clone, Mount{Kind: Writable, Target: "/Users/u/main/.git", Source: in.SessionDir + "/git", Private: true})
	if _, _, err := build(in, newHost(root)); err == nil || !strings.Contains(err.Error(), "git folder /Users/u/main/.git lies outside") {
		t.Errorf("got %v", err)
	}
	in.Policy.Mode, in.InPlaceReadOnly = policy.InPlace, []string{"/Users/u/code/app/.git", "/Users/u/MAIN/.git"}
	p := wantAccess(t, root, in, map[string]string{"/Users/u/Code/app/f": "rw", "/Users/u/Code/app/.git/HEAD": "ro", "/Users/u/main/.git/HEAD": "ro"})
	if p.Project != in.Project {
		t.Errorf("project at %s", p.Project)
	}
}

func TestMacEnvironment(t *testing.T) {
	in := onMac(realInput(t, "out/", "app/.venv/bin/"))
	in.Policy.RW = flagged("--rw", in.Home+"/out")
	in.Environ = []string{"TMPDIR=/var/folders/x/T/", "GOCACHE=" + in.Home + "/build", "UV_CACHE_DIR=" + in.Home + "/out",
		"VIRTUAL_ENV=" + in.Project + "/.venv", "PATH=" + in.Project + "/.venv/bin"}
	env, _ := environment(t, in)
	home, clone := in.SessionDir+"/home", in.SessionDir+"/clone"
	wantEnv(t, env, map[string]string{
		"HOME": in.Home, "PARCAI_BACKEND": "sandbox-exec", "TMPDIR": in.SessionDir + "/tmp", "ZDOTDIR": home + "/.sandbox",
		"GOCACHE": home + "/.cache/go-build", "npm_config_cache": home + "/.npm", "XDG_CACHE_HOME": home + "/.cache", "UV_CACHE_DIR": in.Home + "/out",
		"VIRTUAL_ENV": clone + "/.venv", "PATH": clone + "/.venv/bin:" + strings.Join(systemPATH, ":"),
	})
	if _, extra, err := Shell(in, mustBuild(t, in), "", nil); err != nil || extra[0] != "ZDOTDIR="+home+"/.sandbox" {
		t.Errorf("shell: %v, %v", extra, err)
	}
}

func TestMacFilteredNetwork(t *testing.T) {
	in := onMac(realInput(t))
	in.Policy.Secrets, in.CAPEM = true, []byte("own")
	in.Environ = []string{"HTTPS_PROXY=http://corp.test:1", "NO_PROXY=corp.test"}
	p := mustBuild(t, in)
	if err := Prepare(in); err != nil || p.Gateway == nil {
		t.Fatal(err, p.Text())
	}
	env, _ := environment(t, in)
	if bundle := environ.Get(env, "SSL_CERT_FILE"); !p.inside(newHost(disk{})).shows(bundle) || !below(bundle, in.SessionDir) {
		t.Errorf("%q is not shown", bundle)
	}
	wantEnv(t, env, map[string]string{"HTTPS_PROXY": ""})
	if notice, _ := p.Explain(in, []byte("Error: connect EPERM 127.0.0.1:5432"), p.Project); !strings.Contains(notice.Message, "port 5432 is out of reach") {
		t.Errorf("got %+v", notice)
	}
	const url = "http://parcai:token@127.0.0.1:5"
	wantEnv(t, Plan{}.WithProxy(env, url, false), map[string]string{"HTTPS_PROXY": url, "http_proxy": url, "NO_PROXY": ""})
}

func TestMacExplains(t *testing.T) {
	in := onMac(realInput(t, ".ssh/id", "notes", "app/f", "go/bin/tool"))
	p := mustBuild(t, in)
	for path, want := range map[string]string{
		in.Home + "/.SSH/id": "protected", in.Home + "/notes": "--allow", in.Project + "/f": "its clone at", in.Home + "/go/bin/new": "read-only",
		"/tmp/parcai-never-made": "$TMPDIR",
	} {
		notice, _ := p.Explain(in, []byte("cat: "+path+": Operation not permitted\n"), p.Project)
		if !strings.Contains(notice.Message+notice.Hint, want) {
			t.Errorf("%s: got %+v, want %q", path, notice, want)
		}
	}
}
