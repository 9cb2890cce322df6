package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// macSystemPaths are listed whether or not they exist, so that any host makes the same plan.
var macSystemPaths = []string{
	"/System", "/Library", "/usr", "/bin", "/sbin", "/private/etc", "/opt/homebrew", "/opt/local", "/opt/X11", "/nix", macXcode,
	"/private/var/db/dyld", "/private/var/db/oah", "/private/var/db/timezone", "/private/var/db/xcode_select_link",
	"/private/var/select", "/private/var/run/resolv.conf",
}

const macXcode = "/Applications/Xcode.app"

// developerLinks lead to the Xcode in which /usr/bin/git and cc find the real programs.
var developerLinks = []string{macXcode, "/private/var/db/xcode_select_link", "/private/var/select/developer_dir"}

// What macOS keeps credentials in, in any home and for the whole machine.
var (
	macCredentialPaths = []string{
		"Library/Keychains", "Library/Cookies", "Library/HTTPStorages", "Library/Accounts", "Library/Safari",
		"Library/Containers/com.apple.Safari", "Library/Containers/com.docker.docker", "Library/Application Support/com.apple.TCC",
	}
	macSystemCredentials = []string{
		"/Library/Keychains", "/Library/Application Support/com.apple.TCC", "/private/var/db/SystemKey", "/private/var/db/dslocal",
		"/private/etc/master.passwd", "/private/etc/kcpassword", "/private/etc/krb5.keytab",
		"/private/etc/ssh/ssh_host_ecdsa_key", "/private/etc/ssh/ssh_host_ed25519_key", "/private/etc/ssh/ssh_host_rsa_key",
	}
)

// macToolchains are the installs that macOS has in other places.
var macToolchains = []toolchain{
	{"", "Library", "Python pnpm Java/JavaVirtualMachines Caches/ms-playwright Developer/Toolchains", ""},
	{"", "Library/Application Support", "fnm/aliases fnm/fnm fnm/node-versions pipx/shared pipx/venvs", ""},
}

// fillAtOwnPaths plans for a backend that can only open and close the host's paths.
func (b *builder) fillAtOwnPaths(p *Plan) (err error) {
	b.addMacSystem()
	b.addPrivate(Mount{Source: b.in.privateTmp(), Role: RoleTemporary})
	b.addPrivate(Mount{Source: b.in.privateHome(), Role: RoleHome})
	if err := b.addGrants(); err != nil {
		return err
	}
	if b.in.inPlace() {
		p.Project = b.in.Project
		b.addProject()
	} else if p.Project, err = b.addCloneAtOwnPath(p.Project); err != nil {
		return err
	}
	b.addToolchains()
	b.dropRedundant()
	for _, path := range b.secrets.outermost() {
		s, _ := b.secrets.covering(path)
		b.close(path, s.rule())
	}
	b.coverMaskedFiles()
	if err := b.addNetwork(p); err != nil {
		return err
	}
	b.openLinks()
	p.Mounts = b.mounts.sorted()
	return nil
}

func (b *builder) close(path, why string) {
	b.mounts[path] = Mount{Kind: Hidden, Target: path, Source: path, Why: why}
}

func (b *builder) addMacSystem() {
	paths := slices.Clone(macSystemPaths)
	for _, link := range developerLinks {
		path, f := b.host.resolve(link)
		path = strings.TrimSuffix(path, "/Contents/Developer")
		if f.isDir() && strings.HasSuffix(path, ".app") {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		if !b.secrets.hide(path) && !b.inProject(path) {
			b.mounts[path] = Mount{Kind: ReadOnly, Target: path, Source: path, Why: whySystem}
		}
	}
	b.close(dataVolume, "a second name for the users' files")
	if b.home == "" {
		return
	}
	if outer, _ := b.mounts.at(b.home); outer.Kind == ReadOnly {
		b.close(b.home, "the home")
	}
}

// addCloneAtOwnPath returns where the project's clone lies. project is as the clone spells it.
func (b *builder) addCloneAtOwnPath(project string) (string, error) {
	for _, m := range b.in.Clone {
		if m.Target != project {
			return "", problem.New("the project's git folder %s lies outside it, and with sandbox-exec a clone cannot reach its copy", termsafe.Name(m.Target)).
				Hint("work in the main checkout or a full `git clone`, or use --in-place")
		}
	}
	if len(b.in.Clone) != 1 || b.in.Clone[0].Kind != Writable {
		return "", problem.New("the sandbox-exec backend has no overlay clone").Hint(`set "clone" to "auto" or "copy"`)
	}
	path := b.addPrivate(Mount{Source: b.in.Clone[0].Source, Why: cmp.Or(b.in.Clone[0].Why, "clone")})
	b.mounts[b.in.Project] = Mount{Kind: Hidden, Target: b.in.Project, Source: b.in.Project, Role: RoleRealProject}
	for _, target := range b.grants.targets() {
		if within(target, b.in.Project) {
			b.notice(termsafe.Name(target)+" is writable only by that full path: the same name in the clone is the clone's own",
				"name it in full, or use --in-place")
		}
	}
	return path, nil
}

// openLinks lets the links be followed that lead to what is shown.
func (b *builder) openLinks() {
	names := slices.Concat(b.names, privateLinks, []string{b.in.SessionDir})
	if b.home != "" {
		names = append(names, b.in.Home)
	}
	for _, name := range names {
		for _, hop := range b.host.hops(name) {
			outer, shown := b.mounts.at(hop.link)
			if (!shown || outer.Kind == Hidden) && !b.host.lstat(hop.link).respelled && !b.secrets.hide(hop.link) {
				b.mounts[hop.link] = Mount{Kind: ReadOnly, Target: hop.link, Source: hop.link, Role: RoleOnlyLink}
			}
		}
	}
}

// Relocate returns where a command finds a path of the project. Any other path stays as it is.
func (p Plan) Relocate(project, path string) string {
	if p.Project == "" || p.Project == project || !filepath.IsAbs(path) || within(filepath.Clean(path), p.Project) {
		return path
	}
	clean, folded := filepath.Clean(path), foldPath(project)
	for folder := clean; !hostpath.IsRoot(folder); folder = filepath.Dir(folder) {
		if foldPath(folder) == folded {
			return rebase(clean, folder, p.Project)
		}
	}
	return path
}

// sessionSettings lead tools to the session's folders, since the home and /tmp are closed.
func (s sandbox) sessionSettings(in Input, env []string) []string {
	if !s.plan.OwnPaths {
		return nil
	}
	home := s.privateHome()
	tmp, _ := s.host.resolve(in.privateTmp())
	settings := []string{
		"TMPDIR=" + tmp, "TMPPREFIX=" + tmp + "/zsh",
		// The host's cache names the programs that xcrun starts there, so no command may write it.
		"xcrun_db=" + tmp + "/xcrun_db",
		"GIT_CONFIG_GLOBAL=" + home + "/.gitconfig", "ZDOTDIR=" + filepath.Join(home, ownFolder),
		"XDG_CONFIG_HOME=" + home + "/.config", "npm_config_userconfig=" + home + "/.npmrc", "MAVEN_USER_HOME=" + home + "/.m2",
	}
	// Maven's script splits its options at spaces.
	if options := environ.Get(env, "MAVEN_OPTS"); !strings.ContainsAny(home, " \t\n") {
		settings = append(settings, "MAVEN_OPTS="+strings.TrimSpace(options+" -Duser.home="+home))
	}
	return settings
}

// notPermitted explains the one error that Seatbelt gives, for reads and writes alike.
func (e explainer) notPermitted(name string) problem.Notice {
	path, f := e.host.resolve(name)
	m := e.plan.MountAt(path)
	switch {
	case m.Kind == Writable:
		return problem.Notice{}
	case m.Role == RoleRealProject:
		return problem.Notice{
			Message: termsafe.Name(name) + " is in the real project, which is closed: commands work in its clone at " + termsafe.Name(e.plan.Project),
			Hint:    "use a relative path, or --in-place",
		}
	case m.Kind == ReadOnly:
		return e.readOnly(name)
	case m.Kind != NotShown && e.secrets.hide(path):
		return e.hidden(name)
	case withinAny(foldPath(path), []string{"/private/tmp", "/private/var/tmp", "/private/var/folders"}) && !f.exists:
		return problem.Notice{Message: termsafe.Name(name) + " is among the host's temporary files, which are closed", Hint: "use $TMPDIR"}
	case f.exists:
		return e.missing(name)
	}
	return e.readOnly(name)
}
