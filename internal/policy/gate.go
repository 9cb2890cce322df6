package policy

import (
	"errors"
	"fmt"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// ErrForbidden is wrapped by the error for a flag that a file forbids.
var ErrForbidden = errors.New("forbidden by policy")

func (l *layer) forbids(f Flags) error {
	flag, key := "--escalate", "escalate"
	switch {
	case f.Escalate && l.escalate != nil && !*l.escalate:
	case f.Mode == InPlace && l.inPlace != nil && !*l.inPlace:
		flag, key = "--in-place", "in_place"
	case len(f.Sockets) > 0 && l.sockets.forbidden:
		flag, key = "--socket", "sockets"
	case len(f.Devices) > 0 && l.devices.forbidden:
		flag, key = "--device", "devices"
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", ErrForbidden,
		problem.New("%s is not allowed: %s sets %q to false", flag, termsafe.Name(l.file), key).Hint("run without it"))
}

// confines reports whether the layer sets a limit that escalation would walk past.
func (l *layer) confines() bool {
	n := l.network
	return len(l.deny) > 0 || n.off || n.restricted || n.ask || len(n.blocklist) > 0 || l.secrets.masking >= maskAuto ||
		l.sockets.forbidden || l.devices.forbidden
}
