package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/inbox"
)

// refusal is a no that also answers git's next try, which follows within retrying.
type refusal struct {
	at    address
	until time.Time
	err   error
}

const retrying = 3 * time.Second

// decide returns nil if an earlier consent passes the test, or else after a yes. given, if set, is what that yes covers.
func (b *Broker) decide(ctx context.Context, covers func(*consent) bool, question broker.Question, given *consent, hint string) error {
	return b.consents.AskUnless(ctx, covers, func() error {
		answer, err := b.box.Ask(ctx, question)
		if err != nil {
			return err
		}
		if answer.Yes && given != nil {
			if answer.By == inbox.ByEarlierAnswer {
				// Nobody has seen this push.
				given.extent = min(given.extent, toUpload)
			}
			b.consents.Add(given)
		}
		return broker.Refusal(question.Prompt.Title, answer, hint)
	})
}

// admit lets git use the user's credentials for a remote: at once if the host's repository names it.
func (b *Broker) admit(ctx context.Context, r remote, credential string) error {
	if r.of != nil {
		return nil
	}
	at := r.identity()
	b.mu.Lock()
	earlier := b.refused
	b.mu.Unlock()
	if earlier.at == at && time.Now().Before(earlier.until) {
		return earlier.err
	}
	err := b.decide(ctx, func(c *consent) bool { return c.at == at }, broker.Question{Key: at.String(), Subject: r.String(), Prompt: inbox.Prompt{
		Kind: inbox.Remote, Title: "a command uses your " + credential + " for " + r.String() + ", which the repository does not name",
		Details:  []string{"it can read that repository as you, and a push is asked about on its own"},
		Question: "Let git reach it?", Remember: "this remote",
	}}, &consent{at: at, extent: toReach}, "add it with `git remote add` on the host")
	if err != nil {
		b.record(r, err.Error(), "", true)
	}
	if errors.Is(err, broker.ErrNo) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.refused = refusal{at, time.Now().Add(retrying), err}
	}
	return err
}

// approvePush holds a push until it is agreed to. dir, if known, is where git runs.
func (b *Broker) approvePush(ctx context.Context, r remote, request push.Request, dir string) (what string, err error) {
	all := named(b.box.Host(), allSubmodules)
	request.Classify(b.ancestry(dir, r))
	what, details := request.Describe(r.String())
	question := broker.Question{Key: r.identity().String(), Subject: r.address.String(), Prompt: inbox.Prompt{
		Kind: inbox.Push, Title: "a command " + what, Details: append(details, "the remote is "+r.address.String()), Question: "Let the push through?",
	}}
	hint := "run that `git push` as a command of its own"
	if _, harmless := push.Harmless().Cover(request); harmless {
		hint, question.Prompt.Remember = "pass --yes", "pushes to the same refs that drop nothing"
		for _, u := range request.Updates {
			question.Key += " " + u.Ref
		}
	} else {
		question.Key = "" // No lasting yes has this key.
	}
	err = b.decide(ctx, func(c *consent) bool {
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
	if err != nil {
		b.record(r, err.Error(), "", true)
	}
	return what, err
}

// approveUpload holds a change to a remote's LFS files or locks. Git makes those before it says which refs it pushes.
func (b *Broker) approveUpload(ctx context.Context, r remote, locks bool) error {
	all, at := named(b.box.Host(), allSubmodules), r.identity()
	question := broker.Question{Key: at.String() + " lfs files", Subject: r.address.String(), Prompt: inbox.Prompt{
		Kind: inbox.Push, Title: "a command uploads LFS files to " + r.String(), Question: "Let it through?", Remember: "uploads of LFS files to this remote",
		Details: []string{"a yes also covers the push that they belong to, if that drops nothing", "the remote is " + r.address.String()},
	}}
	given := &consent{at: at, Consent: push.Harmless(), extent: toPush, once: true}
	needed := toUpload
	if locks {
		question.Key, question.Prompt.Remember = at.String()+" lfs locks", "LFS locks on this remote"
		question.Prompt.Title, question.Prompt.Details = "a command changes an LFS lock on "+r.String(), question.Prompt.Details[1:]
		given.extent, needed = toLock, toLock
	}
	err := b.decide(ctx, func(c *consent) bool {
		return c.extent >= needed && (c.isFor(r, all) || r.lfs && c.at == address{})
	}, question, given, "pass --yes")
	if err != nil {
		b.record(r, err.Error(), "", true)
	}
	return err
}

// pushURL is the URL that git pushes to when it is given this one.
func pushURL(settings gitfile.Settings, url string) string {
	return cmp.Or(rewrite(settings, "pushinsteadof", url), rewrite(settings, "insteadof", url), url)
}
