package policy

import (
	"slices"

	"github.com/parcai/parcai/internal/problem"
)

var builtBackends = []string{"", "auto", "namespaces"}

// refuseUnbuilt fails if the layer asks for a feature that this version lacks.
// Running without it would leave the sandbox more open than the file says.
func (l *layer) refuseUnbuilt() error {
	for _, feature := range []struct {
		asked      bool
		name, hint string
		key        string
	}{
		{l.network.ask, "asking about hosts", `remove it; "allowlist" names the hosts that may be reached`, "network.ask"},
		{l.review.enabled, "model review", "remove it", "review.enabled"},
		{l.commands > 0, "policy per command", "remove it", "commands"},
		{!slices.Contains(builtBackends, l.backend), "the " + l.backend + " backend", "use auto or namespaces", "backend"},
	} {
		if !feature.asked {
			continue
		}
		err := problem.New("%s is not built yet", feature.name).Hint("%s", feature.hint)
		if at, ok := l.read[feature.key]; ok {
			return at.blame(err)
		}
		return err
	}
	return nil
}
