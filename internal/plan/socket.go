package plan

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// engineVariables name the socket of a container engine.
var engineVariables = []string{"DOCKER_HOST", "CONTAINER_HOST", "BUILDKIT_HOST", "CONTAINERD_ADDRESS"}

// keyAgentSocket is where ssh-agent, gpg-agent and their stand-ins listen by default.
var keyAgentSocket = lazy.Regexp(`(?i)/ssh-[^/]*/agent\.\d+$|/S\.(gpg-agent|scdaemon|keyboxd|dirmngr)[^/]*$|/(keyring|gcr)/[^/]*$|` +
	`ssh[-_.]?agent[^/]*$|/openssh_agent$|1password[^/]*/(t/)?agent\.sock$|/com\.apple\.launchd\.[^/]*/Listeners$|/socket\.ssh$`)

func (f file) isSocket() bool { return f.mode.Type() == fs.ModeSocket }

// addEndpoints shows the granted sockets and devices, each by itself.
func (b *builder) addEndpoints() error {
	for _, grant := range b.in.Policy.Sockets {
		if err := b.addEndpoint(Socket, grant); err != nil {
			return err
		}
	}
	for _, grant := range b.in.Policy.Devices {
		if err := b.addEndpoint(Device, grant); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addEndpoint(kind Kind, grant policy.Path) error {
	path, f := b.host.resolve(grant.Path)
	subject := subjectOf(grant, path)
	switch s, hidden := b.secrets.covering(path); {
	case hidden && s.protected():
		return refuseProtected(subject, s)
	case hidden:
		b.notice(subject+" is not granted: it is "+s.rule(), "")
		return nil
	case !f.exists && grant.FromFlag():
		return problem.New("%s does not exist, or you may not look there", subject).Hint("start what provides it, or correct the path")
	case !f.exists:
		b.notice(subject+" is not granted: it does not exist", "start what provides it, or remove it from that file")
		return nil
	case f.isDir():
		return b.refuseFolder(kind, path, subject)
	}
	// Who could have made a link could lead the grant to any server, so it counts as one to write.
	if err := b.checkProjectLink(Writable, grant, path, subject); err != nil {
		return err
	}
	add := b.addSocket
	if kind == Device {
		add = b.addDevice
	}
	b.alsoNamed(grant.Path, path)
	return add(grant, path, subject)
}

// refuseFolder names what could be granted in place of a folder, as PostgreSQL's settings name one.
func (b *builder) refuseFolder(kind Kind, folder, subject string) error {
	var flags []string
	for _, entry := range b.host.list(folder) {
		path := filepath.Join(folder, entry.Name())
		if found, flag := grantFor(b.in, b.host, b.secrets, path); found == kind && len(flags) < 4 {
			flags = append(flags, flag)
		}
	}
	err := problem.New("%s is a folder, and a grant opens one socket or device", subject)
	if len(flags) == 0 {
		return err.Hint("name the one that is meant; none that can be granted is there now")
	}
	return err.Hint("name the one that is meant: %s", strings.Join(flags, " or "))
}

// grantFor returns the kind of grant that would open a path of the host's, and its flag. It is NotShown if none would.
func grantFor(in Input, h *host, hidden secrets, name string) (Kind, string) {
	switch path, f := h.resolve(name); {
	case hidden.hide(path):
	case f.isSocket() && !in.isKeyAgent(h, name, path):
		return Socket, "--socket " + shellWord(name)
	case isGrantableDevice(path, f):
		return Device, "--device " + shellWord(name)
	}
	return NotShown, ""
}

func (in Input) isKeyAgent(h *host, name, path string) bool {
	own, _ := h.resolve(filepath.Join("/", environ.Get(in.Environ, "SSH_AUTH_SOCK")))
	return path == own || keyAgentSocket().MatchString(path) || keyAgentSocket().MatchString(name)
}

func (b *builder) addSocket(grant policy.Path, path, subject string) error {
	switch {
	case !b.host.lstat(path).isSocket():
		return problem.New("%s is not a socket", subject).Hint("use --allow or --rw for a file, and --device for a device")
	case b.in.isKeyAgent(b.host, grant.Path, path):
		return problem.New("%s cannot be granted: it is a key agent's, and would let a command use all your keys", subject).
			Hint("git fetches, pushes and signs without it; for anything else, use --escalate")
	case !b.in.inPlace() && !b.in.Capabilities.OwnPaths && slices.ContainsFunc(b.in.Clone, func(m Mount) bool { return m.Kind == Writable && within(path, m.Target) }):
		return problem.New("%s cannot be granted: it lies in the project, and a copy of that has no place for it", subject).
			Hint("have its server listen outside the project, or use --in-place")
	}
	warning := policy.SocketWarning(grant.Path, path)
	for _, variable := range engineVariables {
		if name := socketNamedBy(variable, environ.Get(b.in.Environ, variable)); b.host.leadsTo(name, path) {
			warning = policy.EngineWarning
			b.alsoNamed(name, path)
		}
	}
	if warning != "" {
		b.notice(termsafe.Name(grant.Path)+" is granted, and "+warning, "")
	}
	// Clients know /run by both names.
	if old := "/var" + path; within(path, "/run") && b.host.leadsTo(old, path) {
		b.alsoNamed(old, path)
	}
	why := grantRule("sockets", grant) + "; " + cmp.Or(warning, "what its server does cannot be undone")
	b.mounts[path] = Mount{Kind: Socket, Target: path, Source: path, Why: why}
	return nil
}

func (h *host) leadsTo(name, path string) bool {
	if !filepath.IsAbs(name) {
		return false
	}
	resolved, _ := h.resolve(name)
	return resolved == path
}

// socketNamedBy returns the path in one of engineVariables, or "".
func socketNamedBy(variable, value string) string {
	if path := strings.TrimPrefix(value, "unix://"); slices.Contains(engineVariables, variable) && filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return ""
}

// namesGrantedSocket reports a handle that leads to nothing but what the command may reach.
func (s sandbox) namesGrantedSocket(variable, value string) bool {
	name := socketNamedBy(variable, value)
	return name != "" && s.opens(name)
}

// opens reports whether a path leads to a granted socket or device.
func (s sandbox) opens(name string) bool {
	path, _ := s.resolve(name)
	kind := s.plan.MountAt(path).Kind
	return kind == Socket || kind == Device
}

// Sockets returns where the sandbox has the host's sockets that it may connect to.
func (p Plan) Sockets() (targets []string) {
	for _, m := range p.Mounts {
		if m.Kind == Socket {
			targets = append(targets, m.Target)
		}
	}
	return targets
}

var (
	unreachedWords = []string{"connect", "socket", "no such file", "enoent", "cannot open", "could not open", "failed to open", "permission denied", "not permitted"}
	absolutePath   = lazy.Regexp(`(?:unix://|[\s"'(=‘]|^)(/[^\s"'():,;’]+)`)
)

// ungranted explains a line that names a socket or a device of the host's which the command may not use.
func (e explainer) ungranted(line string, lower errorLine) problem.Notice {
	const mostPaths = 8
	if !lower.says(unreachedWords...) {
		return problem.Notice{}
	}
	for _, match := range absolutePath().FindAllStringSubmatch(line, mostPaths) {
		name := filepath.Clean(strings.TrimRight(match[1], ".?"))
		kind, flag := grantFor(e.in, e.host, e.secrets, name)
		if kind == NotShown || e.opens(name) {
			continue
		}
		notice := problem.Notice{Message: "the host's " + termsafe.Name(name) + " is out of the sandbox's reach", Hint: "pass " + flag}
		if warning := policy.SocketWarning(name); warning != "" {
			notice.Hint += ", but " + warning
		}
		return notice
	}
	return problem.Notice{}
}
