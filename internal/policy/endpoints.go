package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// endpoints is what a layer says of "sockets", or of "devices".
type endpoints struct {
	paths []Path
	// forbidden rules out those of every layer.
	forbidden bool
}

func (l *layer) addSocket(text string) error {
	return l.add(&l.sockets.paths, "--socket", l.origin.grant, strings.TrimPrefix(text, "unix://"))
}

func (l *layer) addDevice(text string) error {
	return l.add(&l.devices.paths, "--device", l.origin.grant, text)
}

// read takes paths, or false.
func (e *endpoints) read(n node, add func(string) error) error {
	if n.isBool() {
		e.forbidden = n.kind() == 'f'
		return nil
	}
	return n.eachString(add)
}

// grantEndpoints adds up the layers' paths of one key. If a file forbids them, it tells of each.
func (p *Policy) grantEndpoints(layers []*layer, key string, of func(*layer) endpoints) (paths []Path) {
	for _, each := range layers {
		paths = append(paths, of(each).paths...)
	}
	at := slices.IndexFunc(layers, func(each *layer) bool { return of(each).forbidden })
	if at < 0 {
		return paths
	}
	for _, path := range paths {
		p.Notices = append(p.Notices, problem.Notice{
			Message: fmt.Sprintf("%s is not granted: %s sets %q to false", termsafe.Name(path.Path), termsafe.Name(layers[at].file), key),
			Hint:    "remove it from " + termsafe.Name(path.From),
		})
	}
	return nil
}

// The names of sockets whose servers run any program on the host.
var (
	engineSockets = pattern{
		"*docker*.sock", "*podman*.sock", "*containerd*.sock*", "*/crio.sock", "*/buildkitd.sock", "*/lxd/unix.socket", "*/incus/unix.socket", "*/libvirt/*-sock",
	}
	launcherSockets = pattern{"*/bus", "*/system_bus_socket", "*/systemd/private", "*/tmux-*/*", "*/.X11-unix/*", "*/snapd.socket"}
)

const givesHostAway = " gives the host away: through it a command can read and change all your files, and that cannot be undone"

// EngineWarning is what to say of a container engine's socket.
const EngineWarning = "a container engine's socket" + givesHostAway

// SocketWarning says what a socket with any of these names gives away, or is "".
func SocketWarning(names ...string) string {
	among := func(known pattern) bool {
		return slices.ContainsFunc(known, func(want string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return fits(want, filepath.ToSlash(name)) })
		})
	}
	switch {
	case among(engineSockets):
		return EngineWarning
	case among(launcherSockets):
		return "a socket whose server starts programs" + givesHostAway
	}
	return ""
}

func describeEndpoints(words map[string]string, sockets, devices []Path) {
	describePaths(words, "use the device", devices)
	for _, socket := range sockets {
		warning := SocketWarning(socket.Path, hostpath.Real(socket.Path))
		if warning == "" {
			warning = "what its server does cannot be undone"
		}
		meaning, line := describePath("connect to the socket", socket)
		words[meaning] = line + " (" + warning + ")"
	}
}
