package remote

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker"
)

// remote is a repository that git wants to reach.
type remote struct {
	address
	// reached is the host and port that are really spoken to, once that is known.
	reached address
	// The rest is known only of one that the host's repository names. name is "" for a submodule's URL.
	name, password string
	of             *repository
	// fetches and pushes say what the URL is used for. lfs marks a server of LFS files alone.
	fetches, pushes, lfs bool
}

// repository is the project's, or a submodule's.
type repository struct {
	gitfile.Layout
	workTree string
	settings gitfile.Settings
}

// String is how a person knows the remote.
func (r remote) String() string { return cmp.Or(r.name, r.address.String()) }

// server is where its login goes, for the trail.
func (r remote) server() address {
	server := cmp.Or(r.reached, r.address)
	if server.transport == overSSH {
		server.port = cmp.Or(server.port, sshPort)
	}
	return server
}

// settings are those that git would go by for it.
func (r remote) settings(host *broker.Host) gitfile.Settings {
	if r.of == nil {
		return host.Settings
	}
	return r.of.settings
}

// Submodules can nest, and each has settings of its own to read.
const (
	onlyProject   = 0
	allSubmodules = 4
)

// named lists the remotes that the host's repository names, down to a depth of submodules.
func named(host *broker.Host, depth int) []remote {
	if host.Git.GitDir == "" {
		return nil
	}
	project := &repository{host.Git, host.Project, host.Settings}
	return onKnownServers(project.remotes(host, depth), project)
}

// onKnownServers drops the submodules that lie on a server where the project has no remote. A command can
// add those unasked, whereas an apply holds a new server among the project's remotes, and any LFS server.
func onKnownServers(all []remote, project *repository) []remote {
	known := map[string]bool{}
	for _, r := range all {
		if r.of == project && r.name != "" {
			known[r.identity().authority()] = true
		}
	}
	return slices.DeleteFunc(all, func(r remote) bool { return r.transport != inFolder && !r.lfs && !known[r.identity().authority()] })
}

// identify returns the named remote at an address, or else one that has only that.
func identify(all []remote, wanted address) remote {
	at := slices.IndexFunc(all, func(r remote) bool { return r.address == wanted && r.name != "" })
	if at < 0 {
		at = slices.IndexFunc(all, func(r remote) bool { return r.identity() == wanted.identity() })
	}
	if at < 0 {
		return remote{address: wanted}
	}
	return all[at]
}

func (r *repository) remotes(host *broker.Host, depth int) (all []remote) {
	add := func(url string, like remote) {
		var ok bool
		like.address, like.password, ok = parseURL(url)
		if ok {
			like.of = r
			all = append(all, like)
		}
	}
	var own []string
	for _, s := range r.settings {
		switch {
		case s.Section == "remote" && s.Key == "url":
			own = append(own, s.Value)
			fetchURL := rewrite(r.settings, "insteadof", s.Value)
			add(cmp.Or(fetchURL, s.Value), remote{name: s.Subsection, fetches: true})
			if r.settings.Get("remote."+s.Subsection+".pushurl") == "" {
				add(cmp.Or(rewrite(r.settings, "pushinsteadof", s.Value), fetchURL, s.Value), remote{name: s.Subsection, pushes: true})
			}
		case s.Section == "remote" && s.Key == "pushurl":
			add(cmp.Or(rewrite(r.settings, "insteadof", s.Value), s.Value), remote{name: s.Subsection, pushes: true})
		case s.Section == "remote" && (s.Key == "lfsurl" || s.Key == "lfspushurl"), s.Name() == "lfs.url", s.Name() == "lfs.pushurl":
			add(strings.TrimSuffix(s.Value, "/"), remote{name: s.Subsection, lfs: true})
		}
	}
	modules := host.Modules(r.workTree)
	for _, s := range slices.Concat(r.settings, modules) {
		if s.Section != "submodule" || s.Key != "url" {
			continue
		}
		for _, url := range submoduleURLs(s.Value, own) {
			// Git would look for a folder itself, and not ask the daemon.
			url = cmp.Or(rewrite(r.settings, "insteadof", url), url)
			if strings.Contains(url, ":") && !strings.HasPrefix(url, "file:") {
				add(url, remote{})
			}
		}
	}
	if depth > onlyProject {
		all = append(r.submodulesRemotes(host, modules, depth-1), all...)
	}
	// The project's own come first, and of a submodule's those that know its work tree.
	slices.SortStableFunc(all, func(a, b remote) int { return cmp.Compare(r.rank(a), r.rank(b)) })
	return all
}

func (r *repository) submodulesRemotes(host *broker.Host, modules gitfile.Settings, depth int) (all []remote) {
	for _, s := range modules {
		gitDir := filepath.Join(r.GitDir, "modules", s.Subsection)
		if s.Key == "path" && filepath.IsLocal(s.Subsection) && filepath.IsLocal(s.Value) && isRepository(gitDir) {
			layout := gitfile.Layout{GitDir: gitDir, CommonDir: gitDir}
			all = append((&repository{layout, filepath.Join(r.workTree, s.Value), host.SettingsOf(layout)}).remotes(host, depth), all...)
		}
	}
	return all
}

func (r *repository) rank(of remote) int {
	switch {
	case of.name == "":
		return 2
	case of.of != r:
		return 1
	}
	return 0
}

// rewrite applies the longest of the rules with a key such as "insteadof". It returns "" if none fits.
func rewrite(settings gitfile.Settings, key, url string) (rewritten string) {
	longest := -1
	for _, s := range settings {
		if s.Section == "url" && s.Key == key && len(s.Value) > longest && strings.HasPrefix(url, s.Value) {
			longest, rewritten = len(s.Value), s.Subsection+url[len(s.Value):]
		}
	}
	return rewritten
}

// submoduleURLs resolves a URL such as ../lib.git against each of the superproject's.
func submoduleURLs(url string, bases []string) (urls []string) {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return []string{url}
	}
	for _, base := range bases {
		base, rest := strings.TrimSuffix(base, "/")+"/", url
		for strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../") {
			step, after, _ := strings.Cut(rest, "/")
			if step == ".." && base != "" {
				base = base[:strings.LastIndexAny(base[:len(base)-1], "/:")+1]
			}
			rest = after
		}
		urls = append(urls, base+rest)
	}
	return urls
}
