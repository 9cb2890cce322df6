package plan

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/testkit"
)

func TestNoGrantOrLinkShowsASecret(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	places := []string{
		"/", "/home", "/home/u", "/home/u/.config", "/home/u/.config/x", "/home/u/.cache", "/home/u/.cache/pip", "/home/u/code", "/home/u/code/app/src",
		"/data", "/data/a", "/data/a/f", "/data/a/later", "/tmp", "/tmp/t", "/opt", "/var", "/etc/passwd",
	}
	links := []string{"/l", "/tmp/l", "/tmp/t/l", "/home/u/l", "/data/l", "/home/u/.aws", "/home/u/.ssh/l", "/home/u/go", "/home/u/code/app/l"}
	names := rapid.SampledFrom(append(append([]string{"/l/a", "/tmp/l/l", "/home/u/l/u"}, places...), links...))
	root := rooted(testkit.TempDir(t))
	plant(t, string(root), append([]string{"/home/u/.config/x/f", "/home/u/.cache/pip/f", "/data/a/f", "/data/bin/f", "/tmp/t/f"}, baseTree...)...)

	rapid.Check(t, func(t *rapid.T) {
		for _, link := range links {
			_ = os.Remove(string(root) + link)
			if rapid.Bool().Draw(t, link) {
				if err := plantOne(string(root), link+" -> "+names.Draw(t, "target")); err != nil {
					t.Fatal(err)
				}
			}
		}
		in := baseInput()
		in.Policy.Allow = flagged("/file", rapid.SliceOfN(names, 0, 3).Draw(t, "allow")...)
		in.Policy.RW = flagged("/file", rapid.SliceOfN(names, 0, 3).Draw(t, "rw")...)
		in.Policy.Deny = flagged("/file", rapid.SliceOfN(names, 0, 2).Draw(t, "deny")...)
		in.Environ = []string{"PATH=" + names.Draw(t, "PATH")}
		if rapid.Bool().Draw(t, "in place") {
			in.Policy.Mode = policy.InPlace
		}
		p, _, err := build(in, newHost(root))
		if err != nil {
			return
		}
		checkContract(t, p, root)
		if err := leak(in, p, root); err != nil {
			t.Fatalf("%v\n%s", err, p.Text())
		}
	})
}

// leak finds a mount through which a hidden path, or the real project, can be reached.
func leak(in Input, p Plan, files filesystem) error {
	h := newHost(files)
	var hidden []string
	for _, name := range append([]string{".parcai"}, credentialPaths...) {
		hidden = append(hidden, filepath.Join(in.Home, name))
	}
	for _, denial := range in.Policy.Deny {
		hidden = append(hidden, denial.Path)
	}
	for _, m := range p.Mounts {
		source := m.Source
		for _, o := range p.Overlays {
			if o.Name == m.Source {
				source = o.Lower[0]
			}
		}
		if !m.showsHost() && source == m.Source {
			continue
		}
		open := func(path string) bool {
			if !below(path, source) {
				return false
			}
			cover := p.MountAt(rebase(path, source, m.Target))
			return cover.Target == m.Target
		}
		for _, name := range hidden {
			path, f := h.resolve(name)
			if name == in.Home+"/.aws" && within(in.Home, path) || !f.exists && h.lstat(name).isLink() {
				continue // a link back up to the home, or to nowhere
			}
			if within(source, path) || open(path) {
				return fmt.Errorf("%s shows %s", m.Target, name)
			}
		}
		if !in.inPlace() && (source == in.Project || open(in.Project)) {
			return fmt.Errorf("%s shows the real project", m.Target)
		}
	}
	return nil
}

func TestResolveAgreesWithTheKernel(t *testing.T) {
	root := testkit.TempDir(t)
	plant(t, root, "a/b/f", "a/up -> ..", "l -> a/b/", "abs -> "+root+"/l/f", "loop -> loop", "top -> /", "gone -> nowhere")
	names := []string{"", ".", "..", "a", "b", "f", "up", "l", "abs", "loop", "top", "gone"}
	for i := range len(names) * len(names) * len(names) {
		path := root + "/" + names[i%len(names)] + "/" + names[i/len(names)%len(names)] + "/" + names[i/len(names)/len(names)]
		path = strings.TrimRight(path, "/")
		got, f := newHost(disk{}).resolve(path)
		if want, err := filepath.EvalSymlinks(path); f.exists != (err == nil) || f.exists && got != want {
			t.Errorf("%s: got %s (%v), want %s (%v)", path, got, f.exists, want, err)
		}
	}
}
