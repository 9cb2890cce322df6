package executor

import "github.com/parcai/parcai/internal/plan"

// withGrantedSockets has nothing to relay, since a profile opens a socket by its path.
func withGrantedSockets(p plan.Plan, _ string, launch func(plan.Plan) (*Sandbox, error)) (*Sandbox, error) {
	return launch(p)
}
