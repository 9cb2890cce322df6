package executor

import (
	"path/filepath"

	"github.com/parcai/parcai/executor/internal/hostsockets"
	"github.com/parcai/parcai/internal/plan"
)

// withGrantedSockets launches a sandbox, and relays its granted sockets for as long as it lives.
func withGrantedSockets(p plan.Plan, scratch string, launch func(plan.Plan) (*Sandbox, error)) (*Sandbox, error) {
	if len(p.Sockets()) == 0 {
		return launch(p)
	}
	// A holder covers the scratch folder itself.
	relays, err := hostsockets.Relay(&p, filepath.Dir(scratch))
	if err != nil {
		return nil, err
	}
	s, err := launch(p)
	if err != nil {
		relays.Close()
		return nil, err
	}
	relays.Unlink()
	go func() {
		<-s.Done()
		relays.Close()
	}()
	return s, nil
}
