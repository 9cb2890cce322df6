package agent

import (
	"bufio"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const (
	maxPackages = 2000
	// pnpmStore holds packages that find each other through links.
	pnpmStore = "/node_modules/.pnpm/"
	// alwaysShown needs no grant.
	alwaysShown = "/usr /bin /sbin /lib /lib64 /etc /opt /nix /snap /System"
	// prefixParts is what a program in a bin folder needs of the folder above.
	prefixParts = "bin lib lib64 libexec pyvenv.cfg"
)

// Grants returns what the agent must read in order to start, and the hosts that
// it must reach. env, home and cwd are the caller's.
func (p Preset) Grants(env []string, home, project, cwd, argv0 string) (allow []string, hosts []hostrule.Rule) {
	for name := range strings.FieldsSeq(p.hosts) {
		if rule, err := hostrule.Parse(name); err == nil {
			hosts = append(hosts, rule)
		}
	}
	var state []string
	if dir := environ.Get(env, "PARCAI_HOME"); filepath.IsAbs(dir) {
		state = append(state, dir)
	}
	s := installScan{host: newHost(home, project, state...), cwd: cwd, path: environ.Get(env, "PATH"), beside: p.beside, packages: map[string]bool{}}
	if interpreter := s.addProgram(argv0); interpreter != "" {
		s.addProgram(interpreter)
	}
	return s.allow, hosts
}

// installScan collects the parts of an install.
type installScan struct {
	host
	cwd, path, beside string
	packages          map[string]bool
	allow             []string
}

// addProgram returns the program's interpreter, if it has one. A program in the
// project adds nothing, since a command could have written it.
func (s *installScan) addProgram(name string) (interpreter string) {
	named := s.lookPath(name)
	program, err := s.resolve(named)
	if named == "" || err != nil || within(program, s.project) {
		return ""
	}
	switch folder, root := filepath.Dir(program), packageRoot(program); {
	case strings.Contains(root, pnpmStore):
		store, _, _ := strings.Cut(root, pnpmStore)
		s.add(filepath.Clean(store + pnpmStore))
	case root != "":
		s.addPackage(root)
	case filepath.Base(folder) == "bin":
		for part := range strings.FieldsSeq(prefixParts + " " + s.beside) {
			s.add(filepath.Join(filepath.Dir(folder), part))
		}
	case !s.isCommons(folder):
		s.add(folder)
	}
	s.addLinks(named)
	s.add(named)
	return interpreterOf(program)
}

// isCommons reports a folder like ~/Downloads or /tmp, where a program does not own its neighbours.
func (s *installScan) isCommons(folder string) bool {
	parent := filepath.Dir(folder)
	return filepath.Base(folder) != "bin" && (parent == s.home || hostpath.IsRoot(parent) || folder == "/var/tmp" || folder == "/private/tmp")
}

// addLinks adds the folders of the links to a program. Granted by itself, a link
// would show as a file, and a script would look for its modules beside it.
func (s *installScan) addLinks(link string) {
	for range hostpath.MaxLinks {
		text, err := os.Readlink(link)
		if err != nil {
			return
		}
		folder := hostpath.Real(filepath.Dir(link))
		if !s.isCommons(folder) {
			s.add(filepath.Dir(link))
		}
		link = text
		if !filepath.IsAbs(text) {
			link = filepath.Join(folder, text)
		}
	}
}

func (s *installScan) lookPath(name string) string {
	folders := filepath.SplitList(s.path)
	if filepath.Base(name) != name {
		folders = []string{""}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.cwd, path)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func (s *installScan) add(named string) {
	path, err := s.resolve(named)
	if err != nil || within(s.home, path) || within(s.project, path) || within(path, s.project) || within(path, "/run") {
		return
	}
	if !s.shows(path) {
		s.allow = append(s.allow, path)
	}
	if !s.shows(named) {
		s.allow = append(s.allow, named)
	}
}

func (s *installScan) shows(path string) bool {
	holds := func(folder string) bool { return relpath.Holds(folder, path) }
	return slices.ContainsFunc(strings.Fields(alwaysShown), holds) || slices.ContainsFunc(s.allow, holds)
}

// packageRoot returns the npm package that holds a file, or "".
func packageRoot(path string) string {
	for ; !hostpath.IsRoot(path); path = filepath.Dir(path) {
		parent := filepath.Dir(path)
		if strings.HasPrefix(filepath.Base(parent), "@") {
			parent = filepath.Dir(parent)
		}
		if filepath.Base(parent) == "node_modules" {
			return path
		}
	}
	return ""
}

// addPackage adds an npm package and those it depends on, which may lie beside it.
func (s *installScan) addPackage(named string) {
	root, err := s.resolve(named)
	if err != nil || within(root, s.project) || len(s.packages) >= maxPackages {
		return
	}
	s.add(named)
	if s.packages[root] {
		return
	}
	s.packages[root] = true
	var manifest struct{ Dependencies, OptionalDependencies, PeerDependencies map[string]string }
	if f, err := s.read(filepath.Join(root, "package.json"), maxFile); err != nil || json.Unmarshal(f.content, &manifest) != nil {
		return
	}
	for _, needs := range []map[string]string{manifest.Dependencies, manifest.OptionalDependencies, manifest.PeerDependencies} {
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			if found := findPackage(root, name); found != "" {
				s.addPackage(found)
			}
		}
	}
}

// findPackage looks where Node does.
func findPackage(from, name string) string {
	for ; !hostpath.IsRoot(from) && filepath.IsLocal(name); from = filepath.Dir(from) {
		path := filepath.Join(from, "node_modules", name)
		if _, err := os.Stat(filepath.Join(path, "package.json")); err == nil {
			return path
		}
	}
	return ""
}

// interpreterOf reads a script's #! line.
func interpreterOf(program string) string {
	script, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer script.Close()
	first, _, _ := bufio.NewReader(script).ReadLine()
	if line, ok := strings.CutPrefix(string(first), "#!"); ok {
		for word := range strings.FieldsSeq(line) {
			if filepath.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=") {
				return word
			}
		}
	}
	return ""
}
