package session

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/hold"
	"github.com/parcai/parcai/store"
)

// AgreeToRequests lets the prepared command publish or delete these without another question.
func (a *Attempt) AgreeToRequests(agreed hold.Agreed) { a.run.agreedRequests = agreed }

// AgreeToRequests does the same for a call of a running agent, until Withdraw. The call "" is the command itself.
func (r *Run) AgreeToRequests(call string, agreed hold.Agreed) {
	r.box.brokers.rulings.Begin(broker.Holder{Command: r, Call: call}, agreed)
}

func (b *brokers) Redact(text string) string { return b.network.trail.masking.redact(text) }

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
