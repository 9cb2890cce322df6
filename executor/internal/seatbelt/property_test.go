package seatbelt

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/testkit"
)

// expected is what a plan means for a path, in the letters of access.
func expected(p plan.Plan, path string) string {
	var deepest plan.Mount
	var leadsOn, holdsRule bool
	for _, m := range p.Mounts {
		if relpath.Holds(m.Target, path) && m.Role != plan.RoleOnlyLink {
			deepest = m
		}
		if relpath.Holds(path, m.Target) {
			leadsOn, holdsRule = leadsOn || m.Kind != plan.Hidden, holdsRule || m.Role != plan.RoleOnlyLink
		}
	}
	switch {
	case deepest.Kind == plan.Writable && holdsRule:
		return "srw"
	case deepest.Kind == plan.Writable:
		return "srwm"
	case deepest.Kind == plan.ReadOnly:
		return "sr"
	case leadsOn:
		return "s"
	}
	return ""
}

func TestProfileAllowsWhatThePlanShows(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	top := testkit.TempDir(t)
	places := []string{top}
	for name := range strings.FieldsSeq(`u u/.ssh u/.config u/.config/x u/go u/go/bin u/code u/code/app u/code/app/.git u/code/app/src u/Library
		u/.parcai u/.parcai/run u/.parcai/s u/.parcai/s/home u/.parcai/s/tmp u/.parcai/s/clone data data/a") data/a")/b.* data/a-b`) {
		places = append(places, filepath.Join(top, name))
		if err := os.Mkdir(filepath.Join(top, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("data", top+"/link"); err != nil {
		t.Fatal(err)
	}
	names := append([]string{"/", top + "/link/a-b", top + "/U/.Config", top + "/u/.SSH", top + "/data/later"}, places...)
	secret := []string{"/.ssh/id", "/.aws/made-later", "/.config/gcloud/key", "/Library/Keychains/login", "/.parcai/run/parcaid.sock", "/.parcai/s/undo"}

	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) (paths []policy.Path) {
			for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 0, 2).Draw(t, label) {
				paths = append(paths, policy.Path{Path: name, From: "/file"})
			}
			return paths
		}
		home := top + "/u"
		in := plan.Input{
			Capabilities: plan.Capabilities{OwnPaths: true},
			Policy:       policy.Policy{Backend: backendname.SandboxExec, Toolchains: true, Allow: draw("allow"), RW: draw("rw"), Deny: draw("deny")},
			Project:      home + "/code/app", Home: home, StateDir: home + "/.parcai", SessionDir: home + "/.parcai/s", InPlaceReadOnly: []string{home + "/code/app/.git"},
			Clone: []plan.Mount{{Kind: plan.Writable, Target: home + "/code/app", Source: home + "/.parcai/s/clone", Private: true}},
		}
		if rapid.Bool().Draw(t, "in place") {
			in.Policy.Mode = policy.InPlace
		}
		p, _, err := plan.Build(in)
		if err != nil {
			t.Skip(err)
		}
		sandbox, err := Profile(p, Options{})
		if err != nil {
			t.Fatal(err)
		}
		rules := parse(sandbox)
		want := func(path, access string) {
			if got := rules.access(path); got != access {
				t.Fatalf("%s is %q, want %q\n%s", path, got, access, p.Text())
			}
		}
		for _, place := range slices.Concat(places, []string{top + "/link"}) {
			want(place, expected(p, place))
			want(place+"/f", expected(p, place+"/f"))
		}
		for _, name := range secret {
			if want(home+name, ""); rules.allows("network-outbound", request{"remote": "unix-socket", "path": home + name}) {
				t.Fatalf("%s can be connected to", name)
			}
		}
		for _, denial := range in.Policy.Deny {
			if slices.Contains(places, denial.Path) && !relpath.Holds(in.StateDir, denial.Path) {
				want(denial.Path+"/f", "")
			}
		}
		if want(p.Project+"/f", "srwm"); p.Project != in.Project {
			want(in.Project+"/f", "")
		}
	})
}
