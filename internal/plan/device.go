package plan

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
)

// grantableDevice lists what is known to reach no disk, memory, keyboard, screen or terminal of the host's.
// Many drivers have no fixed number, but only root can name a file in /dev.
var grantableDevice = lazy.Regexp(`^/dev/(` +
	`nvidia(\d+|ctl|-uvm|-uvm-tools|-modeset|-caps/nvidia-cap\d+)|dri/renderD\d+|kfd|dxg|accel/accel\d+|accel\d+|apex_\d+|mali\d+|neuron\d+|` + // GPUs and accelerators
	`infiniband/(uverbs\d+|rdma_cm)|kvm|vhost-net|fuse|net/tun|hwrng|` +
	`tty(USB|ACM)\d+|(cu|tty)\.usb[^/]+|(video|media|gpiochip)\d+|spidev[\d.]+|snd/[^/]+` + // what is plugged in
	`)$`)

func isGrantableDevice(path string, f file) bool {
	return f.mode&fs.ModeCharDevice != 0 && grantableDevice().MatchString(path)
}

func (b *builder) addDevice(grant policy.Path, path, subject string) error {
	switch f := b.host.lstat(path); {
	case f.mode&fs.ModeDevice == 0:
		return problem.New("%s is not a device", subject).Hint("use --allow or --rw for a file, and --socket for a socket")
	case f.mode&fs.ModeCharDevice == 0:
		return problem.New("%s cannot be granted: a disk holds every file on it, hidden or not", subject).Hint(escalationHint)
	case !isGrantableDevice(path, f):
		return problem.New("%s cannot be granted: it is not among the devices that are known to leave the host closed", subject).
			Hint("docs/grants.md#devices lists those, and every sandbox has the basic ones; for any other, " + escalationHint)
	}
	why := grantRule("devices", grant)
	b.bind(path, Mount{Kind: Device, Why: why})
	for _, name := range describedAt(path) {
		if folder, f := b.host.resolve(name); f.isDir() && !b.secrets.hide(folder) {
			b.mounts[folder] = Mount{Kind: ReadOnly, Target: folder, Source: folder, Why: why}
			b.alsoNamed(name, folder)
		}
	}
	return nil
}

// describedAt returns the folders in which a GPU's libraries look it up before they open it.
func describedAt(device string) []string {
	name := filepath.Base(device)
	switch minor, isRenderNode := strings.CutPrefix(name, "renderD"); {
	case isRenderNode:
		return []string{"/sys/dev/char/226:" + minor + "/device", "/sys/class/drm/" + name + "/device"}
	case name == "kfd":
		return []string{"/sys/class/kfd/kfd", "/sys/module/amdgpu"}
	case name == "nvidiactl":
		return []string{"/sys/module/nvidia", "/sys/module/nvidia_uvm"}
	}
	return nil
}
