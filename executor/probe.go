package executor

import (
	"errors"
	"fmt"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
)

// Probe launches a minimal sandbox on the backend "namespaces" or "bubblewrap", and
// closes it. scratch is an empty folder. The error's hint is the narrowest fix.
func Probe(backend, scratch string) error {
	launch := func(p plan.Plan) (*Sandbox, error) { return LaunchBubblewrap(p, scratch) }
	switch backend {
	case "bubblewrap":
	case "namespaces":
		holder, err := StartHolder(scratch)
		if err != nil {
			return err
		}
		defer holder.Close()
		launch = holder.Launch
	default:
		return fmt.Errorf("cannot probe the backend %q", backend)
	}
	sandbox, err := launch(plan.Plan{Mounts: rootfs.System(), NoNetwork: true})
	if err != nil {
		return err
	}
	return sandbox.Close(0)
}

// Refused reports whether err says that the host refuses or lacks what a backend
// needs, so that another backend is worth trying.
func Refused(err error) bool {
	var refusal *diagnose.Refusal
	return errors.As(err, &refusal)
}
