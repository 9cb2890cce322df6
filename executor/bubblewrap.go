package executor

import "github.com/parcai/parcai/internal/plan"

// LaunchBubblewrap starts a sandbox through the system's bwrap.
func LaunchBubblewrap(p plan.Plan, scratch string) (*Sandbox, error) {
	return launchBubblewrap(p, scratch)
}
