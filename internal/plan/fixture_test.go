package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/testkit"
)

// rooted is a host whose root is a temporary folder.
type rooted string

func (r rooted) lstat(path string) file         { return disk{}.lstat(string(r) + path) }
func (r rooted) list(path string) []fs.DirEntry { return disk{}.list(string(r) + path) }

func (r rooted) read(path string) []byte { return disk{}.read(string(r) + path) }

// plant makes "folder/", "link -> text", "program*", "pipe|", "file" or "file = content".
func plant(t testing.TB, root string, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		if err := plantOne(root, entry); err != nil {
			t.Fatal(err)
		}
	}
}

func plantOne(root, entry string) error {
	name, content, _ := strings.Cut(entry, " = ")
	name, link, isLink := strings.Cut(name, " -> ")
	path := filepath.Join(root, strings.TrimRight(name, "*|"))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch {
	case isLink:
		return os.Symlink(link, path)
	case strings.HasSuffix(name, "/"):
		return os.MkdirAll(path, 0o755)
	case strings.HasSuffix(name, "|"):
		return syscall.Mkfifo(path, 0o644)
	case strings.HasSuffix(name, "*"):
		return os.WriteFile(path, []byte(content), 0o755)
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

var baseTree = []string{
	"/usr/bin/sh*", "/bin -> usr/bin", "/etc/passwd", "/opt/", "/tmp/", "/var/tmp/", "/proc/1/", "/dev/null", "/run/user/", "/sys/fs/",
	"/home/u/.ssh/id", "/home/u/.netrc", "/home/u/.parcai/s/home/", "/home/u/.parcai/s/tmp/", "/home/u/code/app/src/main.c",
}

func baseInput() Input {
	return Input{
		Policy: policy.Policy{Toolchains: true, Backend: backendname.Namespaces}, Capabilities: Capabilities{Overlays: true},
		Project: "/home/u/code/app", Home: "/home/u", StateDir: "/home/u/.parcai", SessionDir: "/home/u/.parcai/s", UID: 1000,
		Clone: []Mount{{Kind: CopyOnWrite, Target: "/home/u/code/app", Source: "project"}},
	}
}

func flagged(flag string, names ...string) (paths []policy.Path) {
	for _, name := range names {
		paths = append(paths, policy.Path{Path: name, From: flag})
	}
	return paths
}

// realInput is a session on the real host, with its home and project in a temporary folder.
func realInput(t testing.TB, homeEntries ...string) Input {
	t.Helper()
	root := testkit.TempDir(t)
	home := root + "/home"
	plant(t, home, append([]string{".parcai/s/home/", ".parcai/s/tmp/", ".parcai/s/var-tmp/", "app/"}, homeEntries...)...)
	return Input{
		Policy: policy.Policy{Toolchains: true, Backend: backendname.Namespaces}, Capabilities: Capabilities{Overlays: true},
		Project: home + "/app", Home: home, StateDir: home + "/.parcai", SessionDir: home + "/.parcai/s", UID: 1000,
		Clone: []Mount{{Kind: CopyOnWrite, Target: home + "/app", Source: "project"}},
	}
}

func mustBuild(t testing.TB, in Input) Plan {
	t.Helper()
	p, _, err := Build(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// access says what a command finds at a path: absent, ro, rw, cow, private or skeleton.
func (s sandbox) access(name string) string {
	path, f := s.resolve(name)
	m := s.plan.MountAt(path)
	switch {
	case !f.exists:
		return "absent"
	case m.Private:
		return "private"
	}
	return map[Kind]string{0: "skeleton", Skeleton: "skeleton", ReadOnly: "ro", Writable: "rw", CopyOnWrite: "cow"}[m.Kind]
}

// checkContract fails unless a backend could carry the plan out.
func checkContract(t interface{ Fatalf(string, ...any) }, p Plan, files filesystem) {
	h, made := newHost(files), mountTree{}
	for i, m := range p.Mounts {
		fail := func(reason string) { t.Fatalf("%s: %s\n%s", m.Target, reason, p.Text()) }
		if m.Target != filepath.Clean(m.Target) || m.Target == "/" || i > 0 && p.Mounts[i-1].Target >= m.Target {
			fail("out of order, or not clean")
		}
		if source, f := h.resolve(m.Source); m.showsHost() && (source != m.Source || !f.isOrdinary()) {
			fail("the source is missing or has links")
		}
		outer, ok := made.at(m.Target)
		switch {
		case outer.Kind == Link || outer.Kind == Hidden:
			fail("below a link or a hidden path")
		case m.Kind == Link && ok && outer.Kind != Skeleton:
			fail("a link outside the root and Skeletons")
		case outer.showsHost() && m.Kind != Hidden:
			place := rebase(m.Target, outer.Target, outer.Source)
			if path, f := h.resolve(place); path != place || !f.exists {
				fail("a mount point would be made in the user's folder")
			}
		}
		made[m.Target] = m
	}
}

// mountOn returns the mount whose target is exactly this one, or the zero Mount.
func mountOn(p Plan, target string) Mount {
	if m := p.MountAt(target); m.Target == target {
		return m
	}
	return Mount{}
}
