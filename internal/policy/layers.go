package policy

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/projectdir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Sources says where the files are, and what their paths are read against. A
// file that is absent or not named is empty. Project is a real path.
type Sources struct{ AdminFile, UserFile, Project, Home, Cwd string }

// Layers is the files as read.
type Layers struct {
	admin, user, project layer
	// enclosing is the files of the folders above the project. They only tighten, so
	// that a `git init` in a subfolder does not shake them off.
	enclosing  []*layer
	flagOrigin origin
}

// Load reads and checks the files.
func Load(s Sources) (*Layers, error) {
	everyProject := origin{base: s.Project, home: s.Home, everyProject: true}
	l := &Layers{
		admin:      layer{file: s.AdminFile, origin: everyProject},
		user:       layer{file: s.UserFile, origin: everyProject, isUser: true},
		project:    layer{origin: origin{base: s.Project, home: s.Home}, isProject: true},
		flagOrigin: origin{base: s.Cwd, home: s.Home},
	}
	if s.Project != "" {
		l.project.file = filepath.Join(s.Project, ProjectFile)
		homes := []string{realHome(s.Home, s.Project)}
		for folder := filepath.Dir(s.Project); projectdir.Unfit(folder, homes) == ""; folder = filepath.Dir(folder) {
			l.enclosing = append(l.enclosing, &layer{file: filepath.Join(folder, ProjectFile), origin: origin{base: folder, home: s.Home}, isProject: true})
		}
	}
	for _, each := range l.files() {
		if err := each.load(); err != nil {
			return nil, err
		}
	}
	for _, each := range l.enclosing {
		each.withholdGrants()
		each.onExit, each.verbose = nil, nil
	}
	if err := l.checkReview(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Layers) files() []*layer {
	return append([]*layer{&l.admin, &l.user, &l.project}, l.enclosing...)
}

func (l *layer) load() error {
	if l.file == "" {
		return nil
	}
	data, err := readFile(l.file, !l.isProject)
	if err != nil || len(data) == 0 {
		return err
	}
	return l.readText(data)
}

func (l *layer) readText(data []byte) error {
	top, err := parse(l.file, data)
	if err != nil {
		return err
	}
	l.read = map[string]node{}
	return l.readObject(top)
}

// Resolve lays the flags over the files. Unless trusted, the project's Grants are left out.
func (l *Layers) Resolve(f Flags, trusted bool) (Policy, error) {
	flags, err := f.layer(l.flagOrigin)
	if err != nil {
		return Policy{}, err
	}
	admin, project := &l.admin, l.project
	withheld := !trusted && project.widens()
	if withheld {
		project.withholdGrants()
	}
	for _, file := range l.files() {
		if err := file.forbids(f); err != nil {
			return Policy{}, err
		}
	}
	if f.Mode != Stage && !admin.permits(f.Mode) {
		return Policy{}, problem.New("--%s is not allowed: %s sets \"on_exit\"", f.Mode, termsafe.Name(admin.file)).
			Hint("run without it, or ask this machine's administrator")
	}
	p := Policy{
		Toolchains:    true,
		AwaitsTrust:   withheld,
		Env:           slices.Concat(l.user.env, project.env, flags.env, admin.env),
		Clone:         cmp.Or(pinned(admin.clone), l.user.clone, "auto"),
		HistoryBudget: cmp.Or(admin.historyBudget, l.user.historyBudget),
		Backend:       cmp.Or(pinned(admin.backend), flags.backend, l.user.backend, backendname.Auto),
	}
	all := append([]*layer{admin, &l.user, &project, &flags}, l.enclosing...)
	p.Review = l.review()
	p.EscalationNeedsPerson = admin.confines()
	for _, each := range all {
		p.Allow = append(p.Allow, each.allow...)
		p.RW = append(p.RW, each.rw...)
		p.Deny = append(p.Deny, each.deny...)
		if each.network.closed() && !p.NoNetwork {
			p.NoNetwork, p.NoNetworkFrom = true, cmp.Or(each.file, "--no-network")
		}
		if each.toolchains != nil && !*each.toolchains {
			p.Toolchains = false
		}
		if each.verbose != nil {
			p.Verbose = *each.verbose
		}
		if each.onExit != nil && admin.permits(*each.onExit) {
			p.Mode = *each.onExit
		}
	}
	if file := p.Review.APIKeyFile; file != "" {
		p.Deny = append(p.Deny, Path{Path: file, From: "review.api_key_file"})
	}
	p.Sockets = p.grantEndpoints(all, "sockets", func(each *layer) endpoints { return each.sockets })
	p.Devices = p.grantEndpoints(all, "devices", func(each *layer) endpoints { return each.devices })
	l.resolveHostRule(&p, f, flags)
	l.resolveSecrets(&p, all)
	l.resolveNetwork(&p, trusted)
	hosts := slices.Concat(l.resolveCommands(&p, all, f), f.Hosts)
	grantHosts(&p, hosts, l.user.file, l.project.file)
	l.resolveAsk(&p, trusted, hosts)
	return p, nil
}

// permits reports whether a mode is no looser than this layer's.
func (l *layer) permits(mode Mode) bool {
	return l.onExit == nil || mode.reach() <= l.onExit.reach()
}

// pinned is the administrator's choice, if it is one.
func pinned(choice string) string {
	if choice == "auto" {
		return ""
	}
	return choice
}

func (f Flags) layer(from origin) (layer, error) {
	l := layer{origin: from, network: network{off: f.NoNetwork}}
	if f.Secrets {
		l.secrets.masking = maskAll
	}
	for _, flag := range []struct {
		name   string
		values []string
		add    func(string) error
	}{
		{"--allow", f.Allow, l.addAllow}, {"--rw", f.RW, l.addRW}, {"--deny", f.Deny, l.addDeny}, {"--env", f.Env, l.addEnv},
		{"--socket", f.Sockets, l.addSocket}, {"--device", f.Devices, l.addDevice},
	} {
		for _, value := range flag.values {
			if err := flag.add(value); err != nil {
				return layer{}, locate(flag.name, err)
			}
		}
	}
	if f.Verbose {
		l.verbose = new(true)
	}
	if f.Mode != Stage {
		l.onExit = new(f.Mode)
	}
	if f.Backend != "" {
		var err error
		if l.backend, err = choose(f.Backend, backendname.Choices); err != nil {
			return layer{}, locate("--backend", err)
		}
	}
	return l, nil
}
