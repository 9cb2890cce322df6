// Package bwrap has the system's bubblewrap build a sandbox. It uses no option
// that bubblewrap 0.8 lacks.
package bwrap

import (
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/executor/internal/holder"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
)

// The descriptors that bwrap inherits after the supervisor's own.
const (
	optionsFD = protocol.ControlFD + 1 + iota
	infoFD
	blockFD
	firstSourceFD
)

// maxOptions is below the 9000 words that bwrap takes, even from a file.
const maxOptions = 8950

const (
	lateMountGap = "a filesystem that the host mounts below a read-only folder while the sandbox runs appears there writable: bwrap does not stop mounts from propagating"
	deviceGap    = "root's commands can change the mode and times of /dev/null and the other basic devices: bwrap cannot show a device read-only"
)

// places are where systems install bwrap. PATH is not asked, because a command may
// have written to a folder on it.
var places = []string{"/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap", "/run/wrappers/bin/bwrap", "/run/current-system/sw/bin/bwrap"}

// Launcher is a plan made ready for bwrap.
type Launcher struct {
	program string
	recipe  *rootfs.Recipe
	stage   holder.Wrapped
}

// Prepare finds bwrap and lays the view out. Close the result when the sandbox has answered.
func Prepare(p plan.Plan, scratch string) (*Launcher, error) {
	found := slices.IndexFunc(places, func(place string) bool {
		_, err := exec.LookPath(place)
		return err == nil
	})
	if found < 0 {
		return nil, diagnose.ErrNoBubblewrap
	}
	recipe, err := rootfs.NewRecipe(p, scratch, firstSourceFD)
	if err != nil {
		return nil, err
	}
	if len(recipe.Options) > maxOptions {
		recipe.Close()
		return nil, problem.New("the sandbox needs about %d mounts, and bwrap takes at most %d", len(recipe.Options)/3, maxOptions/3).
			Hint("grant or deny whole folders instead of the files in them, or use the namespaces backend")
	}
	handoff := protocol.Handoff{Watches: recipe.Watches, Gaps: append(recipe.Gaps, lateMountGap)}
	handoff.SetNetwork(p)
	if os.Geteuid() == 0 {
		handoff.Gaps = append(handoff.Gaps, deviceGap)
	}
	stage := holder.Wrapped{Handoff: handoff, Expected: recipe.Expected, HostNetwork: !p.NoNetwork && p.Gateway == nil}
	return &Launcher{program: places[found], recipe: recipe, stage: stage}, nil
}

// Close leaves a sandbox that has started as it is.
func (l *Launcher) Close() { l.recipe.Close() }

func (l *Launcher) options(capabilities bool) []string {
	options := []string{"--unshare-pid", "--unshare-ipc", "--as-pid-1", "--new-session", "--die-with-parent", "--chdir", "/", "--info-fd", strconv.Itoa(infoFD)}
	if !l.stage.HostNetwork {
		options = append(options, "--unshare-net")
	}
	// Otherwise bwrap makes a user namespace unless it is setuid, and keeps no capability.
	if capabilities || os.Geteuid() == 0 {
		options = append(options, "--unshare-user", "--cap-drop", "ALL")
	}
	if capabilities {
		// Left to map the ids itself, bwrap ends in a second user namespace, whose
		// capabilities count for nothing in the network's.
		options = append(options, "--userns-block-fd", strconv.Itoa(blockFD),
			"--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE", "--cap-add", "CAP_SETPCAP")
	}
	return append(options, l.recipe.Options...)
}
