package session

import (
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/proxy"
)

// brokers is what the daemon does for one sandbox's git.
type brokers struct {
	// carrier is given to the sandbox's proxy, and may be nil.
	carrier proxy.Carrier
}

// planBrokers comes before a command's plan is built.
func (*Session) planBrokers(*plan.Input) {}

// attachBrokers comes once a command has its sandbox. unmasked has the caller's real variables.
func (*Attempt) attachBrokers(plan.Input) error { return nil }
