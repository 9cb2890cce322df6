package executor

import (
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
)

// LaunchSeatbelt starts a supervisor under macOS's sandbox-exec.
func LaunchSeatbelt(plan.Plan) (*Sandbox, error) { return nil, ProbeSeatbelt() }

// ProbeSeatbelt returns why sandbox-exec cannot confine commands on this host, if so.
func ProbeSeatbelt() error {
	return problem.New("the sandbox-exec backend exists only on macOS").Hint("choose another backend, or add --dry-run to print its profile")
}

// hostProxy is a proxy's place on the host's loopback, where anyone may connect.
type hostProxy struct{ url, token string }

// ProxyURL is the value for the commands' HTTP_PROXY, with ProxyToken as its
// password. It is "" unless the proxy listens on the host's own loopback.
func (s *Sandbox) ProxyURL() string { return s.hostProxy.url }

// ProxyToken is what the proxy must demand of each client where ProxyURL is set.
func (s *Sandbox) ProxyToken() string { return s.hostProxy.token }
