package plan

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

// withNodes is a host on which an empty file stands for what only root or a server could make.
type withNodes struct {
	rooted
	modes map[string]fs.FileMode
}

func (h withNodes) lstat(path string) file {
	f := h.rooted.lstat(path)
	f.mode |= h.modes[path]
	return f
}

func hostWithNodes(t *testing.T) *host {
	root := testkit.TempDir(t)
	plant(t, root, baseTree...)
	plant(t, root, "/var/run -> ../run", "/dev/char/1 -> ../mem", "/sys/devices/gpu/drm/renderD128/device -> ../../../gpu", "/sys/devices/disk/size",
		"/sys/dev/char/226:128 -> ../../devices/gpu/drm/renderD128")
	files := withNodes{rooted(root), map[string]fs.FileMode{}}
	for mode, paths := range map[fs.FileMode]string{
		fs.ModeSocket: "/run/postgresql/.s.PGSQL.5432 /run/docker.sock /run/user/1/gnupg/S.gpg-agent.ssh /tmp/ssh-Xy/agent.7 /run/user/1/keyring/ssh " +
			"/home/u/.1password/agent.sock /home/u/.docker/run/docker.sock",
		fs.ModeDevice | fs.ModeCharDevice: "/dev/dri/renderD128 /dev/dri/card0 /dev/nvidia0 /dev/mem /dev/uinput /dev/input/event0 /dev/nvme0 /dev/tty1 /opt/nvidia0",
		fs.ModeDevice:                     "/dev/sda",
	} {
		for path := range strings.FieldsSeq(paths) {
			plant(t, root, path)
			files.modes[path] = mode
		}
	}
	return newHost(files)
}

func TestWhatCannotBeGranted(t *testing.T) {
	h := hostWithNodes(t)
	for want, grants := range map[string]string{
		"key agent":                    "/run/user/1/gnupg/S.gpg-agent.ssh /tmp/ssh-Xy/agent.7 /run/user/1/keyring/ssh /home/u/.1password/agent.sock",
		"protected":                    "/home/u/.docker/run/docker.sock",
		"a disk":                       "/dev/sda",
		"not among":                    "/dev/mem /dev/char/1 /dev/uinput /dev/input/event0 /dev/nvme0 /dev/tty1 /dev/dri/card0 /opt/nvidia0",
		"--device /dev/dri/renderD128": "/dev/dri",
		"--socket /run/postgresql/.s.": "/var/run/postgresql",
	} {
		for path := range strings.FieldsSeq(grants) {
			in := baseInput()
			if strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/opt/") {
				in.Policy.Devices = flagged("--device", path)
			} else {
				in.Policy.Sockets = flagged("--socket", path)
			}
			if _, _, err := build(in, h); !strings.Contains(fmt.Sprint(err, problem.HintOf(err)), want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
}

func TestAnEndpointShowsAlone(t *testing.T) {
	h, in := hostWithNodes(t), baseInput()
	in.Policy.Sockets, in.Policy.Devices = flagged("--socket", "/run/postgresql/.s.PGSQL.5432"), flagged("--device", "/dev/dri/renderD128")
	p, _, err := build(in, h)
	if err != nil {
		t.Fatal(err)
	}
	inside := p.inside(h)
	for path, want := range map[string]bool{
		"/run/postgresql/.s.PGSQL.5432": true, "/var/run/postgresql/.s.PGSQL.5432": true, "/dev/dri/renderD128": true,
		"/var/run/docker.sock": false, "/dev/dri/card0": false, "/dev/nvidia0": false,
	} {
		if inside.opens(path) != want {
			t.Errorf("%s: open is not %t", path, want)
		}
	}
	if !inside.shows("/sys/dev/char/226:128/device/drm") || inside.shows("/sys/devices/disk") {
		t.Errorf("the GPU's description is missing, or more is shown:\n%s", p.Text())
	}
}
