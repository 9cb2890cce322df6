// Package hold keeps an HTTP request that publishes or deletes from the user's credential, until it is agreed to.
package hold

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/effect"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

const (
	// retrying is how long after a request the same one counts as its retry.
	retrying = 5 * time.Minute
	// unanswered is how long a prompt that lapsed answers for the tries that waited behind it.
	unanswered = 30 * time.Second
	// maxNoes is how often alike requests are refused by hand, before the rest are without a question.
	maxNoes = 3
)

// Sandbox is the one that a Broker serves.
type Sandbox interface {
	broker.Sandbox
	// Ask gets an answer, and writes it to the trail.
	Ask(ctx context.Context, question broker.Question) (inbox.Answer, error)
	// RecordEffect returns once the effect is on disk.
	RecordEffect(store.EffectRecord) error
	// Redact takes the secrets out of a text.
	Redact(string) string
}

// Agreed is what a yes to a command covers, and who gave it.
type Agreed struct {
	Consents []effect.Consent
	Answer   inbox.Answer
	// WithCommand says that it was to the gate's prompt, and is no rule.
	WithCommand bool
}

// ruling is an answer, and the requests that it holds for.
type ruling struct {
	inbox.Answer
	withCommand bool
	// One of these says which they are: those of a consent, a request and its retries, or a lasting no's scope.
	consent         *effect.Consent
	identity, scope string
	// until, if set, is when it lapses. Each use of a person's answer puts that off.
	until time.Time
	// refusedIn is the scope of a request that a person said no to.
	refusedIn string
}

// Rulings is what has been answered in a sandbox. The zero value is ready.
type Rulings struct{ broker.Consents[ruling] }

// Begin says that a holder starts, and what has been agreed to for it.
func (r *Rulings) Begin(holder broker.Holder, agreed Agreed) {
	var all []*ruling
	for _, consent := range agreed.Consents {
		all = append(all, &ruling{Answer: agreed.Answer, withCommand: agreed.WithCommand, consent: &consent})
	}
	r.Consents.Begin(holder, all)
}

// Broker serves one sandbox.
type Broker struct {
	box     Sandbox
	rulings *Rulings
	spoolIn string
	spools  broker.Spools
}

// New returns the broker of a sandbox. What is uploaded while a prompt waits is kept in the folder spoolIn.
func New(box Sandbox, rulings *Rulings, spoolIn string) *Broker {
	return &Broker{box: box, rulings: rulings, spoolIn: spoolIn}
}

// Hold is the proxy's Config.Hold.
func (b *Broker) Hold(out proxy.Outgoing) http.Handler {
	r := out.Request
	body := &head{request: r, source: r.Body}
	effects := effect.Read(&effect.Request{
		Method: r.Method, Host: out.Host, Port: out.Port, URL: r.URL, Header: r.Header, Length: r.ContentLength,
		AWSService: out.AWSService, AWSRegion: out.AWSRegion,
		Head: func() io.Reader {
			if len(out.Secrets()) == 0 {
				return http.NoBody
			}
			return body.open()
		},
	})
	body.putBack()
	if len(effects) == 0 || len(out.Secrets()) == 0 {
		return nil
	}
	err := b.approve(describe(out, effects, b.box.Redact))
	if err == nil {
		return nil
	}
	why := broker.Complain(b.box, err)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// Many clients read no answer before they have sent everything.
		_, _ = io.Copy(io.Discard, r.Body)
		effects[0].Refuse(w, why)
	})
}

// approve returns nil once a request has its yes, and its entry in the trail.
func (b *Broker) approve(h held) error {
	decided, err := b.decide(h)
	if h.Request.Context().Err() != nil {
		decided, err = ruling{Answer: inbox.Answer{By: inbox.ByDisconnection}}, fmt.Errorf("refused: %s, and its program stopped waiting for an answer", h.title())
	}
	if err == nil {
		err = broker.Refusal(h.title(), decided.Answer, "do it on the host")
	}
	record := store.EffectRecord{
		Kind: h.effects[0].Kind, What: h.what, Host: h.Host, Sent: err == nil, By: decided.By, PID: decided.PID, WithCommand: decided.withCommand,
	}
	if unrecorded := b.box.RecordEffect(record); err == nil {
		return unrecorded
	}
	return err
}

func (b *Broker) decide(h held) (decided ruling, err error) {
	ctx := h.Request.Context()
	covers := func(r *ruling) bool {
		covered := r.cover(h, time.Now())
		if covered {
			decided = *r
		}
		return covered
	}
	if b.rulings.Any(covers) {
		return decided, nil
	}
	b.spool(h.Request)
	err = b.rulings.AskUnless(ctx, covers, func() error {
		answer, err := b.box.Ask(ctx, h.question())
		decided = ruling{Answer: answer}
		if err == nil && ctx.Err() == nil {
			b.keep(h, answer)
		}
		return err
	})
	return decided, err
}

// cover reports whether a ruling holds for a request, and notes that it was used.
func (r *ruling) cover(h held, now time.Time) (covered bool) {
	switch {
	case !r.until.IsZero() && now.After(r.until):
	case r.consent != nil:
		var left effect.Consent
		left, covered = r.consent.Cover(h.effects)
		if covered {
			*r.consent = left
		}
	case r.scope != "":
		covered = r.scope == h.key
	default:
		covered = r.identity == h.identity && (h.distinct || !r.Yes)
	}
	if covered && !r.until.IsZero() && r.By != inbox.ByTimeout {
		r.until = now.Add(retrying)
	}
	return covered
}

// keep lets an answer stand for the request's retries, and for what belongs to the same action.
func (b *Broker) keep(h held, answer inbox.Answer) {
	if answer.By == inbox.ByTimeout {
		b.rulings.Add(&ruling{Answer: answer, identity: h.identity, until: time.Now().Add(unanswered)})
	}
	if answer.By != inbox.ByCaller && answer.By != inbox.ByWatcher {
		return
	}
	until := time.Now().Add(retrying)
	if answer.Yes {
		b.rulings.Add(&ruling{Answer: answer, identity: h.identity, until: until})
		if sequel, due := h.effects[0].Sequel(); due {
			b.rulings.Add(&ruling{Answer: answer, consent: &sequel, until: until})
		}
		return
	}
	b.rulings.Add(&ruling{Answer: answer, identity: h.identity, until: until, refusedIn: h.key})
	// Several holders may have the same ruling.
	noes := map[*ruling]bool{}
	enough := h.key != "" && b.rulings.Any(func(r *ruling) bool {
		if r.refusedIn == h.key && time.Now().Before(r.until) {
			noes[r] = true
		}
		return len(noes) == maxNoes
	})
	if enough {
		b.rulings.Add(&ruling{Answer: inbox.Answer{By: inbox.ByEarlierAnswer}, scope: h.key, until: until})
	}
}
