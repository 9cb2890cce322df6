package seatbelt

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/text/termsafe"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	home    = "/Users/u"
	project = home + "/code/app"
	state   = home + "/.parcai"
	session = state + "/sessions/1"
	program = state + "/bin/parcaid"
)

func at(kind plan.Kind, paths ...string) (mounts []plan.Mount) {
	for _, path := range paths {
		mounts = append(mounts, plan.Mount{Kind: kind, Target: path, Source: path, Private: strings.HasPrefix(path, session)})
	}
	return mounts
}

func planOf(where string, more ...[]plan.Mount) plan.Plan {
	p := plan.Plan{Project: where, OwnPaths: true}
	for _, mounts := range append(more,
		at(plan.ReadOnly, "/System", "/usr", "/private/etc", home+"/go/bin"), at(plan.Writable, session+"/home", session+"/tmp"),
		at(plan.Hidden, "/System/Volumes/Data", state, home+"/.ssh", home+"/.config/gcloud")) {
		p.Mounts = append(p.Mounts, mounts...)
	}
	return p
}

func examples() map[string]plan.Plan {
	open := planOf(session+"/clone", at(plan.Writable, session+"/clone"), at(plan.Hidden, project))
	filtered := planOf(session+"/clone", at(plan.Writable, session+"/clone", home), at(plan.Hidden, project))
	filtered.Gateway = &plan.Gateway{}
	inPlace := planOf(project, at(plan.Writable, project), at(plan.ReadOnly, project+"/.git", project+"/.vscode/tasks.json"))
	inPlace.NoNetwork = true
	return map[string]plan.Plan{"open": open, "filtered-rw-home": filtered, "in-place-no-network": inPlace}
}

func mustProfile(t interface{ Fatal(...any) }, p plan.Plan) Sandbox {
	sandbox, err := Profile(p, Options{Program: program, ProxyPort: 50000})
	if err != nil {
		t.Fatal(err)
	}
	return sandbox
}

func TestGoldenProfiles(t *testing.T) {
	for name, p := range examples() {
		file, got := "testdata/"+name+".sb", []byte(mustProfile(t, p).String())
		if *update {
			if err := os.WriteFile(file, got, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(file)
		if change := diff.Diff(file, want, "got", got); change != nil {
			t.Errorf("%s", change)
		}
	}
}

func TestFiles(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"open": {
			"/": "sr", "/Users": "s", "/Users/other/f": "", home: "s", home + "/notes": "", home + "/go/bin/tool": "sr", project + "/f": "",
			"/usr/bin/git": "sr", "/tmp": "s", "/private/tmp/f": "", "/System/Volumes/Data/Users/u/notes": "", program: "sr",
			state: "s", state + "/config.json": "", state + "/run/parcaid.sock": "", state + "/sessions/2/clone/f": "", session + "/undo": "",
			session + "/clone": "srw", session + "/clone/f": "srwm", session + "/tmp": "srw", session + "/home/.gitconfig": "srwm",
			"/dev/null": "srwm", "/dev/fd/1": "srwm", "/dev/urandom": "sr", "/dev/disk0": "s", "/dev/ttys001": "s",
		},
		"filtered-rw-home": {
			home: "srw", home + "/notes": "srwm", home + "/.ssh": "", home + "/.ssh/id": "", home + "/.SSH/authorized_keys": "", home + "/.\u017fsh": "",
			home + "/.sshd": "srwm", home + "/.config": "srw", home + "/.config/other": "srwm", home + "/.CONFIG/GCloud/key": "",
			home + "/code": "srw", project + "/f": "", home + "/go": "srw", state: "s", state + "/run": "", session + "/clone/f": "srwm",
		},
		"in-place-no-network": {
			project: "srw", project + "/f": "srwm", project + "/.git": "sr", project + "/.git/hooks/new": "sr", project + "/.gitignore": "srwm",
			project + "/.vscode": "srw", project + "/.vscode/tasks.json": "sr", home + "/code": "s",
		},
	} {
		rules := parse(mustProfile(t, examples()[name]))
		for path, access := range want {
			if got := rules.access(path); got != access {
				t.Errorf("%s: %s is %q, want %q", name, path, got, access)
			}
		}
	}
}

func TestOtherOperations(t *testing.T) {
	const all, open, filtered, inPlace = "open filtered-rw-home in-place-no-network", "open", "filtered-rw-home", "in-place-no-network"
	socket := func(end, path string) request { return request{end: "unix-socket", "path": path} }
	for _, c := range []struct {
		operation string
		request   request
		allowedIn string
	}{
		{"network-outbound", request{"remote": "tcp example.test:443", "local": "tcp localhost:50000"}, open},
		{"network-outbound", request{"remote": "tcp localhost:50000"}, open + filtered},
		{"network-outbound", request{"remote": "tcp localhost:50001"}, open},
		{"network-outbound", request{"remote": "udp localhost:50000"}, open},
		{"network-bind", request{"local": "tcp localhost:8080"}, open},
		{"network-outbound", socket("remote", "/private/var/run/mDNSResponder"), open},
		{"network-outbound", socket("remote", state+"/run/parcaid.sock"), ""},
		{"network-outbound", socket("remote", home+"/agent.sock"), ""},
		{"network-outbound", socket("remote", project+"/.git/fsmonitor--daemon.ipc"), ""},
		{"network-outbound", socket("remote", project+"/own.sock"), inPlace},
		{"network-outbound", socket("remote", session+"/tmp/own.sock"), all},
		{"network-bind", socket("local", session+"/tmp/own.sock"), all},
		{"network-bind", socket("local", state+"/run/parcaid.sock"), ""},
		{"mach-lookup", request{"global-name": "com.apple.trustd.agent"}, open + filtered},
		{"mach-lookup", request{"global-name": "com.apple.dnssd.service"}, open},
		{"mach-lookup", request{"global-name": "com.apple.FSEvents"}, all},
		{"mach-lookup", request{"global-name": "com.apple.SecurityServer"}, ""},
		{"signal", request{"target": "same-sandbox"}, all}, {"signal", nil, ""}, {"process-info-pidinfo", nil, ""},
		{"sysctl-read", request{"sysctl-name": "hw.ncpu"}, all}, {"sysctl-read", request{"sysctl-name": "kern.procargs2"}, ""},
		{"file-write-data", request{"path": "/dev/ttys001", "extension": "com.apple.sandbox.pty"}, all},
		{"system-fcntl", request{"fcntl-command": "110"}, ""}, {"lsopen", nil, ""}, {"appleevent-send", nil, ""}, {"ipc-posix-sem", nil, all},
	} {
		for name, p := range examples() {
			if got := parse(mustProfile(t, p)).allows(c.operation, c.request); got != strings.Contains(c.allowedIn, name) {
				t.Errorf("%s: %s %v: allowed is %t", name, c.operation, c.request, got)
			}
		}
	}
	if before, _ := Profile(examples()[filtered], Options{}); strings.Contains(before.Text, "localhost") || before.Text == "" {
		t.Errorf("without a port:\n%s", before.Text)
	}
}

func TestNoNameReachesTheProfile(t *testing.T) {
	with := func(name string) Sandbox {
		return mustProfile(t, planOf(project, at(plan.Writable, "/data/"+name), at(plan.Hidden, "/data/"+name+"/"+name)))
	}
	for _, name := range []string{`")) (allow default) ;`, "a\n(allow default)", `a\`, ".*", "a|b", "[a", "a=b -D c", "\x1b[2J\u202e", "\xff", "$(x)"} {
		sandbox := with(name)
		if sandbox.Text != with("plain").Text {
			t.Errorf("%q changed the profile", name)
		}
		rules, folder := parse(sandbox), "/data/"+name
		if got := []string{rules.access(folder + "/f"), rules.access(folder + "/" + name + "/f"), rules.access("/data/f")}; fmt.Sprintf("%q", got) != `["srwm" "" ""]` {
			t.Errorf("%q: got %q", name, got)
		}
		for line := range strings.SplitSeq(strings.TrimPrefix(sandbox.String(), sandbox.Text), "\n") {
			if line != "" && line[0] != ';' || termsafe.Line(line) != line {
				t.Errorf("%q prints %q", name, line)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	var many []string
	for i := range 5000 {
		many = append(many, fmt.Sprint("/data/", i))
	}
	for want, p := range map[string]plan.Plan{
		"not made for":          {},
		"needs a mount":         planOf(project, at(plan.CopyOnWrite, project)),
		"/a needs a mount":      planOf(project, []plan.Mount{{Kind: plan.ReadOnly, Target: "/a", Source: "/b"}}),
		"a is not a clean":      planOf(project, at(plan.Hidden, "a")),
		`\x00b" is not a clean`: planOf(project, at(plan.Writable, "/a\x00b")),
		"longer than":           planOf(project, at(plan.Hidden, strings.Repeat("/a", 512))),
		"larger than":           planOf(project, at(plan.ReadOnly, many...)),
	} {
		if _, err := Profile(p, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
