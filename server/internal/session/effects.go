package session

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/store"
)

// RecordEffect writes a remote effect to the trail, with the commands that now run and without secrets.
// It is on disk when this returns, and must not be sent after an error.
func (b *brokers) RecordEffect(effect store.EffectRecord) error {
	trail := b.network.trail
	_, commands := b.box.traffic.callers()
	named := proxy.Decision{Host: effect.Host, Rule: trail.masking.redact(effect.What)}
	concealInName(trail.KnownSecrets(), &named)
	effect.Host, effect.What, effect.Command = named.Host, named.Rule, trail.masking.redact(strings.Join(commands, "\n"))
	if err := trail.store.Commit(trail.entry(store.Entry{Effect: &effect})); err != nil {
		return fmt.Errorf("nothing is sent, as it cannot be recorded: %w", err)
	}
	return nil
}
