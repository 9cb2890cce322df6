package hold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/effect"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// held is a request that needs a yes.
type held struct {
	proxy.Outgoing
	effects []effect.Effect
	// These are for people, and hold no secret. what completes "a command ...".
	what, scope string
	details     []string
	// key is equal for all that is in scope, or "" if nothing lasting is offered.
	key string
	// identity is equal for the request's retries, and for no other request if it is distinct.
	identity string
	distinct bool
}

func describe(out proxy.Outgoing, effects []effect.Effect, redact func(string) string) held {
	const mostInTitle, mostDetails = 3, 20
	// A secret that was cut would not be recognised any more.
	shown := func(text string) string { return shortened(redact(text)) }
	credentials := strings.Join(out.Secrets(), ", ")
	h := held{Outgoing: out, effects: effects, identity: credentials, distinct: true}
	var said []string
	for i, e := range effects {
		h.identity, h.distinct = h.identity+"\x00"+e.Identity, h.distinct && e.Identity != ""
		if i < mostDetails {
			said = append(said, shown(e.What))
		}
	}
	h.what = strings.Join(said[:min(len(said), mostInTitle)], ", and ")
	if !h.distinct {
		h.identity += h.what
	}
	if more := len(effects) - mostInTitle; more > 0 {
		h.what += fmt.Sprintf(", and does %d more such things", more)
		for _, also := range said[mostInTitle:] {
			h.details = append(h.details, "it also "+also)
		}
	}
	h.details = append(h.details, "it goes to "+out.Host+" with your "+credentials+", and `parcaictl undo` cannot take it back")
	scope := effects[0].Scope
	if scope != "" && !slices.ContainsFunc(effects, func(e effect.Effect) bool { return e.Scope != scope }) {
		h.scope, h.key = shown(scope), fmt.Sprintf("%q %d %q %q", out.Host, out.Port, credentials, scope)
	}
	return h
}

// shortened keeps both ends, which have the verb and the place.
func shortened(text string) string {
	const half = 140
	if len(text) > 2*half {
		text = text[:half] + " … " + text[len(text)-half:]
	}
	return strings.ToValidUTF8(text, "?")
}

func (h held) title() string { return "a command " + h.what }

func (h held) question() broker.Question {
	kind := inbox.Delete
	if h.effects[0].Kind == store.Publish {
		kind = inbox.Publish
	}
	exact := ""
	if h.distinct {
		exact = fmt.Sprintf("%q %d %q %q", h.Host, h.Port, h.identity, h.what)
	}
	return broker.Question{Key: h.key, Subject: h.what, Prompt: inbox.Prompt{
		Kind: kind, Title: h.title(), Details: h.details, Question: "Let the request through?", Remember: h.scope, Exact: exact,
	}}
}
