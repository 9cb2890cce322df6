package policy

import (
	"slices"

	"github.com/parcai/parcai/internal/problem"
)

var builtBackends = []string{"", "auto", "namespaces"}

// refuseUnbuilt fails if the layer asks for a feature that this version lacks.
// Running without it would leave the sandbox more open than the file says.
func (l *layer) refuseUnbuilt() error {
	const (
		filter  = `remove it; "network": false cuts the network altogether`
		masking = `remove it; "deny" hides a file altogether`
	)
	for _, feature := range []struct {
		asked      bool
		name, hint string
		keys       []string
	}{
		{len(l.network.allowlist) > 0, "filtering the network", filter, []string{"network.allowlist", "allowed_domains"}},
		{len(l.network.blocklist) > 0, "filtering the network", filter, []string{"network.blocklist", "blocked_domains"}},
		{len(l.network.hosts) > 0, "filtering the network", "remove it", []string{"network.hosts"}},
		{l.network.upstreamProxy != "", "filtering the network", "remove it; HTTPS_PROXY reaches the command", []string{"network.upstream_proxy"}},
		{l.network.ask, "asking about hosts", filter, []string{"network.ask"}},
		{l.secrets.on, "masking secrets", masking, []string{"secrets"}},
		{len(l.secrets.hosts) > 0, "masking secrets", "remove it", []string{"secret_hosts"}},
		{l.secrets.log, "logging the use of secrets", "remove it", []string{"secret_log"}},
		{l.review.enabled, "model review", "remove it", []string{"review.enabled"}},
		{l.commands > 0, "policy per command", "remove it", []string{"commands"}},
		{!slices.Contains(builtBackends, l.backend), "the " + l.backend + " backend", "use auto or namespaces", []string{"backend"}},
	} {
		if !feature.asked {
			continue
		}
		err := problem.New("%s is not built yet", feature.name).Hint("%s", feature.hint)
		for _, key := range feature.keys {
			if at, ok := l.read[key]; ok {
				return at.blame(err)
			}
		}
		return err
	}
	return nil
}
