package remote

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/server/internal/broker"
)

// Session is what the brokers of a session's sandboxes learn for its later commands. The zero value is ready.
type Session struct {
	mu sync.Mutex
	// sites are https servers that git has asked a login for. lfs says that git-lfs has logged in over ssh.
	sites []address
	lfs   bool
}

// Wiring is how a command's git is led to the daemon.
type Wiring struct {
	// sites are the https servers for which the user has a login.
	sites []address
	// lfs says that git-lfs may be sent to any server, by an ssh remote.
	lfs bool
	// logins says that the user has one for some server.
	logins  bool
	folders []remote
	// CAFile is where the user's git settings have the certificates for those servers, if anywhere.
	CAFile string
}

// site is an address without its repository.
func (a address) site() address { return address{transport: a.transport, host: a.host, port: a.port} }

// Wire looks at the host's repository. It comes before every command, and so runs no program.
// Git needs no daemon for a folder that is inside: one that this command can write.
func (s *Session) Wire(host *broker.Host, inside func(folder string) bool) Wiring {
	s.mu.Lock()
	w := Wiring{sites: slices.Clone(s.sites), lfs: s.lfs, logins: hasLogins(host, host.Settings)}
	s.mu.Unlock()
	all := named(host, onlyProject)
	if slices.ContainsFunc(all, func(r remote) bool { return r.transport == inFolder }) {
		all = named(host, allSubmodules)
	}
	for _, r := range all {
		switch {
		case r.transport == overSSH:
			w.lfs = w.lfs || r.name == all[0].name && hostpath.Exists(filepath.Join(r.of.CommonDir, "lfs", "objects"))
		case r.transport == inFolder && r.name != "" && !r.lfs && !inside(r.folder(host)):
			w.folders = append(w.folders, r)
		case r.transport == overHTTPS && (w.logins || r.password != "") && !slices.Contains(w.sites, r.site()) && obstacle(host, r) == "":
			w.sites = append(w.sites, r.site())
			w.CAFile = cmp.Or(w.CAFile, host.Expand(httpSetting(r.of.settings, r.address, "sslcainfo")))
		}
	}
	w.lfs = w.lfs && obstacle(host, anyServer) == ""
	return w
}

// anyServer stands for the LFS server of an ssh remote, which is not known beforehand.
var anyServer = remote{address: address{transport: overHTTPS, port: httpsPort}}

// Proxied reports whether git needs the proxy.
func (w Wiring) Proxied() bool { return len(w.sites) > 0 || w.lfs }

// Use tells the broker how the latest command is wired.
func (b *Broker) Use(w Wiring) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wiring = w
}

func callOf(program, verb string) string { return shellword.QuoteIfNeeded(program) + " " + verb }

// Variables are for a command that finds parcaid at program. They outrank a repository's core.sshCommand.
func Variables(program string) []string {
	return []string{"GIT_SSH_COMMAND=" + callOf(program, brokercall.GitSSH), "GIT_SSH_VARIANT=ssh"}
}

// Settings are for all of a command's repositories. proxyURL is "" where all traffic passes the proxy anyway.
func (w Wiring) Settings(program, proxyURL string) (settings gitfile.Settings) {
	if w.logins {
		settings = append(settings, gitfile.SettingNamed("credential.helper", "!"+callOf(program, brokercall.GitLogin)))
	}
	viaProxy := func(url string) {
		settings = append(settings,
			gitfile.Setting{Section: "http", Subsection: url, Key: "proxy", Value: proxyURL},
			gitfile.Setting{Section: "http", Subsection: url, Key: "proxyauthmethod", Value: "basic"})
	}
	if proxyURL == "" {
		return settings
	}
	if w.lfs {
		viaProxy("")
	}
	for _, site := range w.sites {
		viaProxy(site.String())
	}
	return settings
}

// FolderSettings are for single repositories, by git folder. Another repository's origin must not get them.
func (w Wiring) FolderSettings(program string) map[string]gitfile.Settings {
	byGitDir := map[string]gitfile.Settings{}
	for _, r := range w.folders {
		key, service := "uploadpack", uploadPack
		if r.pushes {
			key, service = "receivepack", receivePack
		}
		s := gitfile.Setting{Section: "remote", Subsection: r.name, Key: key, Value: callOf(program, brokercall.GitFolder) + " " + service}
		if !slices.Contains(byGitDir[r.of.CommonDir], s) {
			byGitDir[r.of.CommonDir] = append(byGitDir[r.of.CommonDir], s)
		}
	}
	return byGitDir
}
