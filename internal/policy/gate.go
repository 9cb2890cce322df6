package policy

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/termsafe"
)

// ErrForbidden is wrapped by the error for a flag that a file forbids.
var ErrForbidden = errors.New("forbidden by policy")

// Review says which model reviews commands. Forced means that the administrator turned it on.
type Review struct {
	Enabled, Forced           bool
	BaseURL, Model, APIKeyEnv string
}

// Command is one parsed command of a script.
type Command struct {
	Program string
	Argv    []string
	Plain   bool
}

func (l *layer) forbids(f Flags) error {
	flag, key := "--escalate", "escalate"
	switch {
	case f.Escalate && l.escalate != nil && !*l.escalate:
	case f.Mode == InPlace && l.inPlace != nil && !*l.inPlace:
		flag, key = "--in-place", "in_place"
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", ErrForbidden,
		problem.New("%s is not allowed: %s sets %q to false", flag, termsafe.Name(l.file), key).Hint("run without it"))
}

func (l *Layers) resolveReview() Review {
	admin, user := l.admin.review, l.user.review
	if !admin.enabled && !user.enabled {
		return Review{}
	}
	chosen := user
	// A key goes only to the endpoint that was named beside it.
	if admin.enabled || user.baseURL == "" {
		chosen = admin
	}
	if !admin.enabled {
		chosen.model = cmp.Or(user.model, chosen.model)
	}
	return Review{
		Enabled: true, Forced: admin.enabled,
		BaseURL: chosen.baseURL, Model: chosen.model, APIKeyEnv: chosen.apiKeyEnv,
	}
}

// confines reports whether the layer sets a limit that escalation would walk past.
func (l *layer) confines() bool {
	for _, key := range []string{"network.allowlist", "network.blocklist", "allowed_domains", "blocked_domains"} {
		if _, set := l.read[key]; set {
			return true
		}
	}
	return len(l.deny) > 0 || l.network.closed() || l.secrets.on
}
