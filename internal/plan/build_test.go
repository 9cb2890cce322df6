package plan

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

type viewCase struct {
	name            string
	tree            []string
	allow, rw, deny []string
	env             []string
	change          func(*Input)
	// want is pairs of an access and a path, with ~ for /home/u.
	want          string
	notice, fails string
}

func (c viewCase) run(t *testing.T) {
	root := rooted(testkit.TempDir(t))
	expand := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = strings.ReplaceAll(texts[i], "~", "/home/u")
		}
		return texts
	}
	plant(t, string(root), slices.Concat(baseTree, expand(c.tree))...)
	in := baseInput()
	in.Policy.Allow, in.Policy.RW = flagged("--allow", expand(c.allow)...), flagged("--rw", expand(c.rw)...)
	in.Policy.Deny, in.Environ = flagged("--deny", expand(c.deny)...), expand(c.env)
	if c.change != nil {
		c.change(&in)
	}
	p, notices, err := build(in, newHost(root))
	if c.fails != "" {
		if err == nil || !strings.Contains(err.Error()+problem.HintOf(err), c.fails) || problem.HintOf(err) == "" {
			t.Fatalf("got error %v, want %q and a hint", err, c.fails)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	checkContract(t, p, root)
	if got := fmt.Sprint(notices); !strings.Contains(got, c.notice) || c.notice == "" && len(notices) > 0 {
		t.Errorf("got notices %s, want %q", got, c.notice)
	}
	s := p.inside(newHost(root))
	for pair := range slices.Chunk(expand(strings.Fields(c.want)), 2) {
		if got := s.access(pair[1]); got != pair[0] {
			t.Errorf("%s is %s, want %s", pair[1], got, pair[0])
		}
	}
	if t.Failed() {
		t.Log("\n" + p.Text())
	}
}

func runViews(t *testing.T, cases []viewCase) {
	for _, c := range cases {
		t.Run(c.name, c.run)
	}
}

func inPlace(readOnly ...string) func(*Input) {
	return func(in *Input) { in.Policy.Mode, in.InPlaceReadOnly = policy.InPlace, readOnly }
}

func TestDefaultView(t *testing.T) {
	runViews(t, []viewCase{
		{name: "plain", tree: []string{"/home/other/f", "/tmp/f", "/srv/f", "~/notes"},
			want: "ro /bin/sh  ro /etc/passwd  private ~  private /tmp  cow ~/code/app  absent /tmp/f  absent /srv  absent /run " +
				"absent /home/other  absent ~/notes  absent ~/.ssh  absent ~/.parcai  absent /sys/fs"},
		{name: "a resolver behind two links",
			tree: []string{"/etc/resolv.conf -> ../var/run/net/resolv.conf", "/var/run -> /run", "/run/net/resolv.conf", "/run/net/socket|"},
			want: "ro /etc/resolv.conf  absent /run/net/socket"},
		{name: "NixOS", tree: []string{"/nix/store/x/sw/bin/ls*", "/run/current-system -> /nix/store/x"}, want: "ro /run/current-system/sw/bin/ls"},
		{name: "ssh's includes", tree: []string{"/etc/ssh/ssh_config.d/a.conf"}, want: "skeleton /etc/ssh/ssh_config.d  absent /etc/ssh/ssh_config.d/a.conf"},
		{name: "ssh's includes as root", tree: []string{"/etc/ssh/ssh_config.d/a.conf"}, change: func(in *Input) { in.UID = 0 },
			want: "ro /etc/ssh/ssh_config.d/a.conf"},
		{name: "HOME through a link", tree: []string{"/users -> home", "~/go/bin/x*"}, change: func(in *Input) { in.Home = "/users/u" },
			want: "private /users/u  private ~  cow /users/u/go/bin/x  absent /users/u/.ssh"},
		{name: "HOME through a link in /tmp", tree: []string{"/tmp/h -> /home/u", "~/go/bin/x*"}, change: func(in *Input) { in.Home = "/tmp/h" },
			want: "private /tmp/h  cow /tmp/h/go/bin/x  cow /tmp/h/code/app  absent /tmp/h/.ssh"},
		{name: "a home in a system folder", tree: []string{"/opt/me/.ssh/id", "/opt/tool"}, change: func(in *Input) { in.Home = "/opt/me" },
			want: "ro /opt  private /opt/me  absent /opt/me/.ssh"},
		{name: "a missing home in a system folder", tree: []string{"/opt/tool"}, change: func(in *Input) { in.Home = "/opt/me" },
			want: "skeleton /opt  ro /opt/tool  private /opt/me"},
		{name: "HOME is the root", change: func(in *Input) { in.Home = "/" }, want: "private /run/parcai-home  ro /usr"},
		{name: "state in a system folder", tree: []string{"/opt/state/db", "/opt/tool"}, change: func(in *Input) { in.StateDir = "/opt/state" },
			want: "absent /opt/state  ro /opt/tool"},
	})
}

func TestGrants(t *testing.T) {
	data := []string{"/data/a/f", "/data/b/f", "/data/pipe|"}
	runViews(t, []viewCase{
		{name: "both kinds", tree: data, allow: []string{"/data/a"}, rw: []string{"/data/b/f"}, want: "ro /data/a/f  rw /data/b/f  absent /data/pipe"},
		{name: "the narrower wins", tree: data, allow: []string{"/data/a"}, rw: []string{"/data"}, want: "ro /data/a/f  rw /data/b/f"},
		{name: "rw wins a tie", tree: data, allow: []string{"/data"}, rw: []string{"/data"}, want: "rw /data/a/f"},
		{name: "through links", tree: append([]string{"/l -> data", "~/l -> /data/b"}, data...), allow: []string{"/l/a"}, rw: []string{"~/l"},
			want: "ro /l/a/f  ro /data/a/f  rw ~/l/f  rw /data/b/f"},
		{name: "the home", tree: []string{"~/notes", "~/.config/gcloud/t", "~/.config/x/f", "~/keys -> .ssh", "~/.cache/pip/f"}, allow: []string{"~"},
			want: "skeleton ~  ro ~/notes  ro ~/.config/x/f  absent ~/.config/gcloud  absent ~/keys/id  absent ~/.netrc  absent ~/.parcai " +
				"cow ~/code/app  cow ~/.cache/pip/f  private /run/parcai-home"},
		{name: "the home, writable", tree: []string{"~/notes", "~/.cache/pip/f"}, rw: []string{"~"}, notice: "entries cannot be made",
			want: "skeleton ~  rw ~/notes  rw ~/.cache/pip/f  cow ~/code/app  absent ~/.ssh"},
		{name: "above a path made later", tree: []string{"~/.config/x/f"}, rw: []string{"~/.config"}, notice: "entries cannot be made",
			want: "skeleton ~/.config  rw ~/.config/x/f"},
		{name: "where credentials' links lead", allow: []string{"~/dots"},
			tree: []string{"~/.aws -> dots/aws", "~/dots/aws/c", "~/.ssh/key -> ../dots/key", "~/dots/key", "~/dots/vimrc", "~/.ssh/up -> ..", "~/.npmrc -> /dev/null"},
			want: "ro ~/dots/vimrc  absent ~/dots/aws  absent ~/dots/key"},
		{name: "another home", tree: []string{"/root/.ssh/id", "/root/f"}, allow: []string{"/root"},
			change: func(in *Input) { in.OtherHomes = []string{"/root"} }, want: "ro /root/f  absent /root/.ssh"},
		{name: "everything", tree: append([]string{"/tmp/f", "~/notes"}, data...), allow: []string{"/"},
			want: "ro /data/a/f  ro ~/notes  ro /bin/sh  absent /run/user  absent /sys/fs  absent ~/.ssh  absent /tmp/f  cow ~/code/app"},
		{name: "the host's /tmp", tree: []string{"/tmp/f"}, allow: []string{"/tmp"}, want: "ro /tmp/f"},
		{name: "removable media", tree: []string{"/run/media/u/f"}, allow: []string{"/run/media/u"}, want: "ro /run/media/u/f"},
		{name: "allow in the project", allow: []string{"~/code/app/src", "~/code/app"}, want: "cow ~/code/app/src/main.c"},
		{name: "rw in the project", rw: []string{"~/code/app/src"}, want: "rw ~/code/app/src/main.c  cow ~/code/app"},
		{name: "rw above the project, by a link", tree: []string{"/tmp/l -> /home/u/code", "~/code/f"}, rw: []string{"/tmp/l"},
			want: "rw /tmp/l/f  cow /tmp/l/app/src/main.c  cow ~/code/app/src/main.c"},
		{name: "missing, from a file", change: func(in *Input) { in.Policy.Allow = flagged("/p/.parcai.json", "/gone") }, notice: "does not exist", want: "absent /gone"},

		{name: "allow, by a link in the project", tree: []string{"~/code/app/out -> ~/docs", "~/docs/f"}, allow: []string{"~/code/app/out"},
			notice: "a link in the project", want: "ro ~/docs/f"},

		{name: "rw, by a link in the project", tree: []string{"~/code/app/out -> ~/docs", "~/docs/f"}, rw: []string{"~/code/app/out"}, fails: "could have made that link"},
		{name: "missing", allow: []string{"/gone"}, fails: "does not exist"},
		{name: "a link loop", tree: []string{"/loop -> loop"}, allow: []string{"/loop"}, fails: "does not exist"},
		{name: "the project", rw: []string{"~/code/app"}, fails: "--in-place"},
		{name: "protected", allow: []string{"~/.ssh/id"}, fails: "protected"},
		{name: "protected and missing", rw: []string{"~/.kube"}, fails: "protected"},
		{name: "protected, by a link", tree: []string{"/l -> /home/u/.ssh"}, allow: []string{"/l"}, fails: "protected"},
		{name: "state", allow: []string{"~/.parcai/s"}, fails: "protected"},
		{name: "/proc", allow: []string{"/proc/1"}, fails: "processes"},
		{name: "/run, by a link", tree: []string{"/var/run -> /run"}, rw: []string{"/var/run/user"}, fails: "services"},
		{name: "a pipe", tree: data, allow: []string{"/data/pipe"}, fails: "pipe"},
		{name: "a protected project", change: func(in *Input) { in.Project = "/home/u/.ssh" }, fails: "move the project"},
	})
}

func TestDenials(t *testing.T) {
	data := []string{"/data/a/f", "/data/b/f", "/data/b/g", "/data/pipe|"}
	runViews(t, []viewCase{
		{name: "a folder", tree: data, rw: []string{"/data"}, deny: []string{"/data/a"}, want: "rw /data  absent /data/a/f"},
		{name: "a file", tree: data, allow: []string{"/data"}, deny: []string{"/data/b/f"}, want: "skeleton /data/b  ro /data/b/g  absent /data/b/f  absent /data/pipe"},
		{name: "a missing path", tree: data, allow: []string{"/data/b"}, deny: []string{"/data/b/later/x"}, notice: "does not exist", want: "skeleton /data/b  ro /data/b/f"},
		{name: "by a link", tree: append([]string{"/l -> data/a"}, data...), allow: []string{"/data"}, deny: []string{"/l"}, want: "absent /data/a/f  ro /data/b/f"},
		{name: "under a grant's other name", tree: append([]string{"~/l -> /data"}, data...), rw: []string{"~/l"}, deny: []string{"/data/a"},
			want: "absent ~/l/a/f  rw ~/l/b/f"},
		{name: "beats a grant", tree: data, rw: []string{"/data/a"}, deny: []string{"/data"}, notice: "denied by --deny", want: "absent /data/a"},
		{name: "in the system", tree: []string{"/etc/group"}, deny: []string{"/etc/passwd", "/opt"}, want: "absent /etc/passwd  ro /etc/group  absent /opt"},
		{name: "beats a toolchain", tree: []string{"~/go/bin/x*", "~/go/bin/y*", "~/.cache/pip/f"}, deny: []string{"~/go/bin/x", "~/.cache"},
			want: "absent ~/go/bin/x  ro ~/go/bin/y  absent ~/.cache/pip"},
		{name: "under rw in the project", rw: []string{"~/code/app/src"}, deny: []string{"~/code/app/src/main.c"},
			want: "rw ~/code/app/src  absent ~/code/app/src/main.c"},
		{name: "in place", tree: []string{"~/code/app/.git/HEAD", "~/code/app/.envrc -> /data/a/f", "/data/a/f", "/main/.git/HEAD"},
			deny: []string{"~/code/app/src/main.c", "~/code/app/later"}, notice: "does not exist", change: inPlace("/home/u/code/app/.git", "/home/u/code/app/.envrc", "/main/.git"),
			want: "rw ~/code/app  ro ~/code/app/.git/HEAD  ro /main/.git/HEAD  absent /data/a/f  absent ~/code/app/src/main.c"},
		{name: "holds the project", deny: []string{"~/code"}, fails: "narrower"},
		{name: "a device", deny: []string{"/dev/null"}, fails: "its own /proc and /dev"},
	})
}

func TestToolchains(t *testing.T) {
	runViews(t, []viewCase{
		{name: "parts only",
			tree: []string{"~/.cargo/bin/cargo*", "~/.cargo/credentials.toml", "~/.rustup/toolchains/t/f", "~/.m2/repository/f", "~/.m2/settings.xml", "~/.pyenv/shims/p*"},
			want: "cow ~/.cargo/bin/cargo  private ~/.cargo  absent ~/.cargo/credentials.toml  ro ~/.rustup/toolchains/t/f " +
				"cow ~/.m2/repository/f  absent ~/.m2/settings.xml  cow ~/.pyenv/shims/p"},
		{name: "off", tree: []string{"~/go/bin/x*", "~/bin/y*"}, env: []string{"PATH=~/bin"}, change: func(in *Input) { in.Policy.Toolchains = false },
			want: "absent ~/go  absent ~/bin"},
		{name: "moved", tree: []string{"~/g/pkg/mod/f", "~/c/pip/f", "~/.cache/pip/f", "/out/registry/f"},
			env:  []string{"GOPATH=~/g:/x", "XDG_CACHE_HOME=~/c", "CARGO_HOME=/out"},
			want: "cow ~/g/pkg/mod/f  cow ~/c/pip/f  absent ~/.cache/pip  absent /out"},
		{name: "a linked cache", tree: []string{"~/.cache -> /big", "/big/pip/f", "/big/other"}, want: "cow ~/.cache/pip/f  absent /big/other"},
		{name: "careless variables", tree: []string{"~/notes", "~/.config/gh/hosts.yml", "~/.cargo/credentials.toml", "~/.local/share/keyrings/k"},
			env:  []string{"PATH=~:~/.config:~/.cargo:~/.local:~/.ssh:/home:bin", "GOCACHE=~", "GOBIN=~/.local/share"},
			want: "absent ~/notes  absent ~/.config  absent ~/.cargo  absent ~/.local  absent ~/.ssh"},
		{name: "PATH", env: []string{"PATH=~/bin:~/other/bin:~/node/bin:/srv/bin"},
			tree: []string{"~/bin/x*", "~/other/bin/python*", "~/other/pyvenv.cfg", "~/other/lib/f", "~/other/secret", "/srv/bin/x*",
				"~/node/bin/node*", "~/node/lib/node_modules/npm/f", "~/node/etc/npmrc"},
			want: "ro ~/bin/x  ro ~/other/lib/f  absent ~/other/secret  ro ~/node/lib/node_modules/npm/f  absent ~/node/etc  absent /srv"},
		{name: "links on PATH", env: []string{"PATH=~/.local/bin"},
			tree: []string{"~/.local/bin/a -> ../../tools/a", "~/tools/a*", "~/tools/b*", "~/.local/bin/text -> ~/notes", "~/notes",
				"~/.local/bin/key -> ~/.ssh/run", "~/.ssh/run*", "~/.local/bin/js -> ~/n/node_modules/p/cli.js", "~/n/node_modules/p/cli.js*", "~/n/node_modules/q/f"},
			want: "ro ~/.local/bin/a  absent ~/tools/b  absent ~/notes  absent ~/.local/bin/key  ro ~/.local/bin/js  ro ~/n/node_modules/q/f"},
		{name: "a repository's links on PATH", env: []string{"PATH=~/code/app/bin:~/code/app/.venv/bin"},
			tree: []string{"~/code/app/bin -> ~/docs", "~/docs/tax", "~/code/app/.venv -> ~/v", "~/v/pyvenv.cfg", "~/v/bin/python*"},
			want: "absent ~/docs  ro ~/v/bin/python"},
		{name: "a repository's link in a tool's variable", env: []string{"GOBIN=~/code/app/bin"}, tree: []string{"~/code/app/bin -> ~/docs", "~/docs/tax"},
			want: "absent ~/docs"},
		{name: "a profile in the store", env: []string{"PATH=~/.nix-profile/bin"}, tree: []string{"~/.nix-profile -> /nix/store/p", "/nix/store/p/bin/x*"},
			want: "ro ~/.nix-profile/bin/x"},
	})
}

func TestFoldersAboveACoverArePinned(t *testing.T) {
	root := rooted(testkit.TempDir(t))
	plant(t, string(root), append([]string{"/data/a/b/secret/"}, baseTree...)...)
	in := baseInput()
	in.Policy.RW, in.Policy.Deny = flagged("--rw", "/data"), flagged("--deny", "/data/a/b/secret")
	p, _, err := build(in, newHost(root))
	for _, folder := range []string{"/data/a", "/data/a/b"} {
		if mountOn(p, folder).Kind != Writable {
			t.Errorf("%s can be renamed (%v):\n%s", folder, err, p.Text())
		}
	}
}

func TestTooManyEntriesToSplit(t *testing.T) {
	c := viewCase{allow: []string{"/big"}, deny: []string{"/big/later"}, fails: "narrower folder"}
	for i := range maxMounts {
		c.tree = append(c.tree, fmt.Sprint("/big/", i))
	}
	c.run(t)
}

func TestHiddenIn(t *testing.T) {
	in := realInput(t, "app/private/x", "app/l -> conf/real", "app/conf/real", ".aws -> app/aws", "app/aws/")
	in.Policy.Deny = flagged("--deny", in.Project+"/private/x", in.Project+"/private", in.Project+"/l", in.Project+"/later", in.Project+"2")
	if got, want := AbsentFromClone(in), []string{"aws", "conf/real", "l", "later", "private"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Protected(in); !slices.Contains(got, in.Project+"/aws") || slices.Contains(got, in.Project+"/private") {
		t.Errorf("protected: %q", got)
	}
	if slices.ContainsFunc(mustBuild(t, in).Mounts, func(m Mount) bool { return below(m.Target, in.Project) }) {
		t.Error("the plan mounts inside the clone")
	}
}

func TestKeyTextAndWritesHost(t *testing.T) {
	const odd = "da\x1b[2Jta\xff"
	in := realInput(t, odd+"/", "other/", "go/bin/")
	plain := mustBuild(t, in)
	in.Policy.RW = flagged("--rw", in.Home+"/"+odd)
	granted := mustBuild(t, in)
	if plain.WritesHost() || !granted.WritesHost() || plain.Key() == granted.Key() {
		t.Error("a grant made no difference")
	}
	if text := granted.Text(); strings.ContainsRune(text, 0x1b) || !strings.Contains(text, `da\x1b[2Jta\xff"  (--rw)`) {
		t.Errorf("text:\n%q", text)
	}
	if len(plain.Overlays) != 1 || plain.Overlays[0].Name != granted.Overlays[0].Name {
		t.Errorf("overlays %v, then %v", plain.Overlays, granted.Overlays)
	}
	in.Policy.RW[0].From = "/some/file"
	if mustBuild(t, in).Key() != granted.Key() {
		t.Error("the same grant from a file has another key")
	}
	if err := os.Remove(in.Policy.RW[0].Path); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(in.Home+"/other", in.Policy.RW[0].Path); err != nil {
		t.Fatal(err)
	}
	if mustBuild(t, in).Key() == granted.Key() {
		t.Error("a replaced folder has the same key")
	}
	if in.UID = 0; len(mustBuild(t, in).HidePrivate) == 0 || len(plain.HidePrivate) != 0 {
		t.Error("root's files are hidden from the wrong user")
	}
}

func TestOneCommandsInputsDoNotShareTheirRules(t *testing.T) {
	in := realInput(t).ForOneCommand()
	denying, otherHome, otherState := in, in, in
	denying.Policy.Deny = flagged("--deny", in.Project+"/key")
	otherHome.OtherHomes = []string{in.Project}
	otherState.StateDir = in.Project + "/state"
	for want, each := range map[string]Input{"key": denying, ".ssh": otherHome, "state": otherState} {
		if hidden := AbsentFromClone(each); !slices.Contains(hidden, want) {
			t.Errorf("%s is not among %q", want, hidden)
		}
		if hidden := AbsentFromClone(in); len(hidden) > 0 {
			t.Errorf("after %s: %q is hidden", want, hidden)
		}
	}
}
