package protocol

import "github.com/parcai/parcai/internal/plan"

// Handoff is what the stage that built a sandbox tells its supervisor, as one
// gob on standard input.
type Handoff struct {
	Watches []Watch
	Gaps    []string
	// Overlays says that folders may need help to be renamed.
	Overlays bool
	// Gateway is set where the network is filtered.
	Gateway *plan.Gateway
}

// Watch is a path that the host or another sandbox can change under a sandbox.
type Watch struct {
	Path string
	// Absent says that nothing may exist there. Otherwise a mount must.
	Absent bool
}
