package plan

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/testkit"
)

func wantEnv(t *testing.T, env []string, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := environ.Get(env, name); got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
}

func TestBubblewrapShowsProgramsAndKeepsCachesPrivate(t *testing.T) {
	want := map[string]string{
		"go/bin/tool": "ro", ".cargo/bin/cargo": "ro", ".local/lib/python3/x": "ro", ".pyenv/shims/python": "ro", ".local/share/uv/tools/x": "ro",
		"go/pkg/mod/x": "absent", ".cache/go-build/x": "absent", ".cargo/registry/x": "absent", ".npm/_cacache/x": "absent",
	}
	in := realInput(t)
	for name := range want {
		plant(t, in.Home, name)
	}
	in.Policy.Backend, in.Capabilities = backendname.Bubblewrap, Capabilities{}
	in.Clone[0] = Mount{Kind: Writable, Target: in.Project, Source: in.SessionDir + "/clone", Private: true}
	p := mustBuild(t, in)
	checkContract(t, p, disk{})
	if len(p.Overlays) > 0 || strings.Contains(p.Text(), "copy-on-write") || p.WritesHost() || p.Project != in.Project {
		t.Errorf("project at %s:\n%s", p.Project, p.Text())
	}
	for name, access := range want {
		if got := p.inside(in.host()).access(in.Home + "/" + name); got != access {
			t.Errorf("%s is %s, want %s", name, got, access)
		}
	}
	env, _ := environment(t, in)
	wantEnv(t, env, map[string]string{"PARCAI_BACKEND": "bubblewrap", "GOCACHE": "", "GOPATH": "", "npm_config_store_dir": ""})
}

func TestBubblewrapRedirectsCachesThatCannotBeWritten(t *testing.T) {
	in := realInput(t, "shared/build/", "out/", ".local/share/pnpm/pnpm*")
	in.Capabilities = Capabilities{}
	in.Policy.Allow, in.Policy.RW = flagged("--allow", in.Home+"/shared"), flagged("--rw", in.Home+"/out")
	in.Environ = []string{"GOCACHE=" + in.Home + "/shared/build", "PIP_CACHE_DIR=" + in.Home + "/out", "UV_CACHE_DIR=" + in.Home + "/moved"}
	env, _ := environment(t, in)
	wantEnv(t, env, map[string]string{
		"GOCACHE": in.Home + "/.cache/go-build", "PIP_CACHE_DIR": in.Home + "/out", "UV_CACHE_DIR": in.Home + "/moved",
		"npm_config_store_dir": in.Home + "/.cache/pnpm-store",
	})

	in.Policy.Allow, in.Environ = flagged("--allow", in.Home), nil
	env, _ = environment(t, in)
	wantEnv(t, env, map[string]string{"GOMODCACHE": spareHome + "/go/pkg/mod", "npm_config_cache": spareHome + "/.npm"})
}

func TestGitAndGoFollowTheRedirection(t *testing.T) {
	in := onMac(realInput(t, ".gitconfig = [user]\nname = Ada\n[credential]\nhelper = store", ".config/git/ignore = *.mine"))
	plant(t, in.SessionDir, "clone/")
	if err := Prepare(in); err != nil {
		t.Fatal(err)
	}
	env, _ := environment(t, in)
	home, git := in.SessionDir+"/home", testkit.Need(t, "git")
	for want, argv := range map[string][]string{
		"core.excludesfile=" + home + "/.sandbox/gitignore\nuser.name=Ada\nmaintenance.autodetach=false\ngc.autodetach=false\n": {git, "config", "--global", "--list"},
		home + "/.cache/go-build\n" + home + "/go/pkg/mod\n":                                                                    {testkit.Need(t, "go"), "env", "GOCACHE", "GOMODCACHE"},
	} {
		command := exec.Command(argv[0], argv[1:]...)
		// Go's telemetry would go on writing while the folder is removed.
		command.Env, command.Dir = MergeEnv(env, []string{"HOME=/dev/null", "XDG_CONFIG_HOME=/dev/null"}), in.SessionDir+"/clone"
		if got, err := command.Output(); err != nil || string(got) != want {
			t.Errorf("%v: got %q, %v, want %q", argv, got, err, want)
		}
	}
}
