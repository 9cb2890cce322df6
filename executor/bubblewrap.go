package executor

import "github.com/parcai/parcai/internal/plan"

// LaunchBubblewrap starts a sandbox through the system's bwrap, for hosts where only
// that program may make namespaces. The plan may show nothing copy-on-write. scratch
// is a folder that no command sees; it is left as it was found.
func LaunchBubblewrap(p plan.Plan, scratch string) (*Sandbox, error) {
	return launchBubblewrap(p, scratch)
}
