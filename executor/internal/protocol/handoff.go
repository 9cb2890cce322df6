package protocol

import (
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/plan"
)

// Handoff is what the stage that built a sandbox tells its supervisor, as one
// gob on standard input.
type Handoff struct {
	Watches []Watch
	Gaps    []string
	// Overlays are where folders may need help to be renamed.
	Overlays []ShownOverlay
	// Gateway is set where the network is filtered.
	Gateway *plan.Gateway
	// Divert lists the ports to which connections are diverted, on the host's network.
	Divert []uint16
	// Sockets are where the sandbox has those of the host's that it was granted.
	Sockets []string
}

// SetNetwork fills in what follows from a plan's network.
func (h *Handoff) SetNetwork(p plan.Plan) {
	h.Sockets = p.Sockets()
	if !p.NoNetwork {
		h.Gateway = p.Gateway
	}
	if p.Swap != nil {
		h.Divert = p.Swap.Ports
	}
}

// ShownOverlay is an overlay's place in a sandbox.
type ShownOverlay struct {
	Target string
	// Journal is a descriptor from OpenJournal, which the supervisor inherits.
	Journal int
}

// OpenJournal opens the file by which an overlay's folders are renamed whole.
// Each opening has a lock of its own.
func OpenJournal(o plan.Overlay) (*os.File, error) {
	return os.OpenFile(filepath.Join(o.Work, "renames"), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
}

// Watch is a path that the host or another sandbox can change under a sandbox.
type Watch struct {
	Path string
	// Absent says that nothing may exist there. Otherwise a mount must.
	Absent bool
}
