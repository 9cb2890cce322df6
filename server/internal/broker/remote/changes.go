package remote

import (
	"cmp"
	"context"
	"fmt"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// approvePush returns nil once a push has its yes, and its entry in the trail. It has been weighed.
func (b *Broker) approvePush(ctx context.Context, r remote, request push.Request) error {
	all := named(b.box.Host(), allSubmodules)
	what, details := request.Describe(r.String(), b.box.Redact)
	question := broker.Question{Subject: r.address.String(), Prompt: inbox.Prompt{
		Kind: inbox.Push, Title: "a command " + what, Details: append(details, "the remote is "+r.address.String()), Question: "Let the push through?",
		Exact: request.Exact(r.identity().String()),
	}}
	// Any other push has no key, and so no lasting yes covers it.
	if branch, ok := request.Branch(); ok {
		question.Key, question.Prompt.Remember = fmt.Sprintf("%q %q", r.identity(), branch), "this branch"
	}
	hint := "write that `git push` in the command itself and give it an allow rule"
	if _, harmless := push.Harmless().Cover(request); harmless {
		hint = "pass --yes"
	}
	decided, err := b.decide(ctx, func(c *consent) bool {
		left, covered := c.Cover(request)
		if c.extent < toPush || !covered || !c.isFor(r, all) {
			return false
		}
		c.Consent = left
		if c.once {
			c.extent = toReach
		}
		return true
	}, question, nil, hint)
	return b.recordChange(r, kindOf(request), what, decided, err)
}

func kindOf(request push.Request) store.EffectKind {
	if request.Deletes() {
		return store.Delete
	}
	return store.Push
}

// recordRejection follows the entry of a push that was sent, with the part of it that had no effect.
func (b *Broker) recordRejection(r remote, rejected push.Request) {
	what, _ := rejected.Describe(r.String(), b.box.Redact)
	_ = b.box.RecordEffect(store.EffectRecord{Kind: kindOf(rejected), What: what, Host: r.server().host, By: store.ByServer}) // Nothing depends on it.
	// A script may hide git's words, and whoever said yes would take the push for done.
	b.box.Tell(problem.Notice{Message: "the server turned down the push that " + what})
}

// approveUpload holds a change to a remote's LFS files or locks. Git makes those before it says which refs it pushes.
func (b *Broker) approveUpload(ctx context.Context, r remote, locks bool) error {
	all, at := named(b.box.Host(), allSubmodules), r.identity()
	what, needed := "uploads LFS files to "+r.String(), toUpload
	question := broker.Question{Key: at.String() + " lfs files", Subject: r.address.String(), Prompt: inbox.Prompt{
		Kind: inbox.Push, Question: "Let it through?", Remember: "uploads of LFS files to this remote",
		Details: []string{"a yes also covers the push that they belong to, if that drops nothing", "the remote is " + r.address.String()},
	}}
	given := &consent{at: at, Agreed: Agreed{Consent: push.Harmless()}, extent: toPush, once: true}
	if locks {
		question.Key, question.Prompt.Remember = at.String()+" lfs locks", "LFS locks on this remote"
		what, question.Prompt.Details = "changes an LFS lock on "+r.String(), question.Prompt.Details[1:]
		given.extent, needed = toLock, toLock
	}
	question.Prompt.Title, question.Prompt.Exact = "a command "+what, question.Key
	decided, err := b.decide(ctx, func(c *consent) bool {
		return c.extent >= needed && (c.isFor(r, all) || r.lfs && c.at == address{})
	}, question, given, "pass --yes")
	// One upload is many requests, and gets one entry.
	key := what + " " + at.String()
	if _, recorded := decided.recorded.Load(key); recorded && err == nil {
		return nil
	}
	if err := b.recordChange(r, store.Push, what, decided, err); err != nil {
		return err
	}
	decided.recorded.Store(key, true)
	return nil
}

// recordChange returns the refusal, if there is one, or else why the change cannot be recorded.
func (b *Broker) recordChange(r remote, kind store.EffectKind, what string, decided *consent, refusal error) error {
	return cmp.Or(refusal, b.box.RecordEffect(store.EffectRecord{
		Kind: kind, What: what, Host: r.server().host, Sent: refusal == nil,
		By: decided.Answer.By, PID: decided.Answer.PID, WithCommand: decided.WithCommand,
	}))
}
