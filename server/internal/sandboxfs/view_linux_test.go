package sandboxfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(testkit.Unprivileged(m))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type idle struct{ *executor.Holder }

func (idle) Busy() bool                       { return false }
func (idle) Watching() bool                   { return false }
func (idle) OpenFiles(string) map[string]bool { return nil }

// world is a made-up home with a project, two grants and a cache, and a sandbox that shows it.
type world struct {
	home, project, private string
	plan                   plan.Plan
	clone                  *clone.Clone
	box                    *executor.Sandbox
}

const inPlace clone.Kind = "in-place"

func newWorld(t *testing.T, kind clone.Kind) world {
	top := testkit.TempDir(t)
	setUp := exec.Command("sh", "-ec", `mkdir -p home state/home state/tmp state/holder; cd home
		mkdir -p code/app/src code/app/.git out/sub out/denied data .ssh go/pkg/mod
		for f in code/app/src/f code/app/g code/app/.git/HEAD out/f out/sub/f out/denied/f data/f .ssh/id go/pkg/mod/f; do echo $f >$f; done`)
	setUp.Dir = top
	check(setUp.Run())
	w := world{home: top + "/home", project: top + "/home/code/app", private: top + "/state/home"}
	in := plan.Input{Project: w.project, Home: w.home, StateDir: top + "/state", SessionDir: top + "/state", UID: os.Getuid(), Capabilities: plan.Capabilities{Overlays: true}, Policy: policy.Policy{
		Toolchains: true, NoNetwork: true,
		RW:    []policy.Path{{Path: w.home + "/out", From: "--rw"}},
		Allow: []policy.Path{{Path: w.home + "/data", From: "--allow"}},
		Deny:  []policy.Path{{Path: w.home + "/out/denied", From: "--deny"}},
	}}
	holder := must(executor.StartHolder(top + "/state/holder"))
	t.Cleanup(func() { check(holder.Close()) })
	if kind == inPlace {
		in.Policy.Mode, in.InPlaceReadOnly = policy.InPlace, []string{w.project + "/.git"}
	} else {
		config := clone.Config{
			Dir: in.SessionDir, Project: w.project, Home: w.private, Shape: clone.Shape{Kind: kind},
			Sandboxes: idle{holder}, Changed: func() {}, Progress: func(string, int, int) error { return nil },
		}
		w.clone, in.Clone = must(clone.Open(config)), clone.Mounts(config, kind)
		t.Cleanup(w.clone.Close)
		check(w.clone.Refresh())
	}
	var err error
	w.plan, _, err = plan.Build(in)
	check(cmp.Or(err, plan.Prepare(in)))
	w.box = must(holder.Launch(w.plan))
	return w
}

func (w world) run(script string) string {
	var output strings.Builder
	command := executor.Command{Argv: []string{"sh", "-c", script}, Env: []string{"HOME=" + w.home}, Dir: w.project, Umask: 0o022, Stdout: &output}
	must(must(w.box.Start(command)).Wait())
	return output.String()
}

func (w world) expand(name string) string { return strings.Replace(name, "~", w.home, 1) }

// describe lists a tree as find does.
func describe(v *View, name string) []string {
	mode, _ := v.Type(name)
	text, _ := v.Link(name)
	letter := map[fs.FileMode]string{0: "f", fs.ModeDir: "d", fs.ModeSymlink: "l", fs.ModeNamedPipe: "p", fs.ModeDevice | fs.ModeCharDevice: "c"}
	lines := []string{fmt.Sprintf("%s %s %s", name, letter[mode], text)}
	for _, entry := range v.List(name, 1000) {
		child := path.Join(name, entry.Name)
		if mode, exists := v.Type(child); !exists || mode != entry.Type {
			lines = append(lines, child+" is listed as another type")
		}
		lines = append(lines, describe(v, child)...)
	}
	return lines
}

func TestAViewShowsWhatACommandFinds(t *testing.T) {
	for _, kind := range []clone.Kind{clone.Overlay, clone.Copy, inPlace} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t, kind)
			w.run(`rm g; echo new >new; echo note >~/note; echo t >/tmp/t; mkfifo pipe; ln -s ~/.ssh keys; ln -s ~/.ssh ~/out/keys; ln -s src inner`)
			v := Confined(w.plan, w.clone.OpenView, w.private)
			defer v.Close()
			found := w.run(`find ~ /dev \( -name denied -o -name mqueue -o -path /dev/.parcai -o -path /dev/pts/ptmx \) -prune -o -type c -printf '%p c \n' -o -printf '%p %y %l\n' | sed -E 's,^(/dev/[a-z]+) f,\1 c,'`)
			want := strings.Split(strings.TrimSuffix(found, "\n"), "\n")
			got := append(describe(v, w.home), describe(v, "/dev")...)
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			for name, want := range map[string]string{
				"~/code/app/new": "new\n", "~/note": "note\n", "/tmp/t": "t\n", "~/go/pkg/mod/f": "go/pk", "~/data/f": "data/",
				"~/code/app/pipe": "", "~/code/app/keys/id": "", "~/code/app/inner/f": "", "~/out/keys/id": "", "~/out/../.ssh/id": "",
				"~/out/denied/f": "", "~/.ssh/id": "", "/dev/zero": "", "~/code/app/src": "",
			} {
				if got, ok := v.Read(w.expand(name), 5); string(got) != want || ok != (want != "") {
					t.Errorf("%s: read %q, %t", name, got, ok)
				}
			}
			project, git := risk.Clone, risk.Clone
			if kind == inPlace {
				project, git = risk.Real, risk.Closed
			}
			for name, want := range map[string]risk.Place{
				"~/code/app/x": project, "~/code/app/.git/x": git, "~": risk.PrivateHome, "~/code": risk.PrivateHome, "~/out/x": risk.Real,
				"/var/tmp/x": risk.Scratch, "/dev/shm/x": risk.Scratch, "~/go/pkg/mod/f": risk.Scratch,
				"~/out/denied/f": risk.Closed, "~/data": risk.Closed, "/usr/bin": risk.Closed, "/": risk.Closed, "/dev/sda": risk.Closed,
			} {
				if got := v.Place(w.expand(name)); got != want {
					t.Errorf("%s: place %d, want %d", name, got, want)
				}
			}
			if got := v.List(w.home, 2); len(got) != 2 {
				t.Errorf("a limit of 2 gave %v", got)
			}
		})
	}
}

func TestHostAndWhatOnlyRootMayRead(t *testing.T) {
	top := testkit.TempDir(t)
	check(cmp.Or(os.WriteFile(top+"/shadow", []byte("x"), 0o600), os.WriteFile(top+"/open", []byte("x"), 0o600), os.Chmod(top+"/open", 0o644)))
	host := Host()
	confined := Confined(plan.Plan{Mounts: []plan.Mount{{Kind: plan.ReadOnly, Target: "/etc", Source: top}}, HidePrivate: []string{"/etc"}}, nil, "")
	defer confined.Close()
	if _, ok := host.Read(top+"/shadow", 9); !ok || host.Place("/") != risk.Real {
		t.Error("the host's view is confined")
	}
	if _, ok := confined.Read("/etc/shadow", 9); ok || !slices.Equal(confined.List("/etc", 9), []risk.Entry{{Name: "open"}}) {
		t.Error("a private file is shown")
	}
	if mode, _ := host.Type("/dev/null"); mode != fs.ModeDevice|fs.ModeCharDevice {
		t.Errorf("/dev/null is %v", mode)
	}
	host.Close()
	if _, ok := host.Type(top); ok {
		t.Error("a closed view opens folders")
	}
}

func TestScope(t *testing.T) {
	staged, direct := newWorld(t, clone.Overlay), newWorld(t, inPlace)
	for _, c := range []struct {
		world
		targets, want string
	}{
		{staged, "/", "[~/code/app] [.] [~/out/f ~/out/sub]"},
		{staged, "~/code", "[~/code/app] [code] []"},
		{staged, "~/code/app/src ~/code/app/src/f ~/x ~/out/sub/new", "[~/code/app/src] [x] [~/out/sub/new]"},
		{staged, "~/out/denied/f ~/data /usr /var/tmp ~/go/pkg/mod/f", "[] [] []"},
		{direct, "~/code/app", "[] [] [~/code/app/g ~/code/app/src]"},
		{direct, "~/code/app/.git/HEAD", "[] [] []"},
	} {
		got := Scope(c.plan, c.private, c.project, strings.Fields(strings.ReplaceAll(c.targets, "~", c.home)))
		if text := strings.ReplaceAll(fmt.Sprint(got.Clone, got.Home, got.Real), c.home, "~"); text != c.want {
			t.Errorf("%s: got %s, want %s", c.targets, text, c.want)
		}
	}
	if got := RealPaths(direct.plan); !slices.Equal(got, []string{direct.project, direct.home + "/out"}) {
		t.Errorf("real paths: %v", got)
	}
}

func TestUndoAfterTheHomeWasDeleted(t *testing.T) {
	const everything = `find ~ \( -name denied -o -name go \) -prune -o -printf '%p %y %m\n' -type f -exec cat {} + | sort`
	for _, kind := range []clone.Kind{clone.Overlay, clone.Copy} {
		for _, apply := range []bool{false, true} {
			w := newWorld(t, kind)
			w.run(`mkdir -p ~/.config/tool; echo note >~/.config/tool/note; echo beside >~/code/beside; echo staged >staged`)
			before := w.run(everything)
			command := &history.Activity{Guard: must(w.clone.Guard(Scope(w.plan, w.private, w.project, []string{w.home}), ""))}
			w.clone.Enter(command)
			if left := w.run(`rm -rf "$HOME" 2>/dev/null; find ~ -type f 2>/dev/null`); left != w.home+"/data/f\n" {
				t.Fatalf("left: %s", left)
			}
			w.clone.End(command, false)
			if apply {
				must(w.clone.Apply(clone.ApplyOptions{Automatic: true}))
			}
			w.clone.Leave()
			if must(w.clone.Undo(clone.UndoOptions{})).Step.ID != command.Step {
				t.Error("the undo names another step")
			}
			if after := w.run(everything); after != before {
				t.Errorf("%s, applied %t: got\n%s\nwant\n%s", kind, apply, after, before)
			}
		}
	}
}
