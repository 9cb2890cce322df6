package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/inbox"
)

// refusal is a no that also answers git's next try, which follows within retrying.
type refusal struct {
	at    address
	until time.Time
	err   error
}

const retrying = 3 * time.Second

// decide finds an earlier consent that passes the test, or else asks. given, if set, is what a yes covers from then on.
// It always returns who has decided, and an error unless that is a yes for which git still waits.
func (b *Broker) decide(ctx context.Context, covers func(*consent) bool, question broker.Question, given *consent, hint string) (*consent, error) {
	decided := cmp.Or(given, &consent{})
	passes := func(c *consent) bool {
		covered := covers(c)
		if covered {
			decided = c
		}
		return covered
	}
	err := b.consents.AskUnless(ctx, passes, func() (err error) {
		decided.Answer, err = b.box.Ask(ctx, question)
		if err != nil {
			return err
		}
		if decided.Answer.By == inbox.ByEarlierAnswer {
			// Nobody has seen this push.
			decided.extent = min(decided.extent, toUpload)
		}
		if decided.Answer.Yes && given != nil {
			b.consents.Add(given)
		}
		return broker.Refusal(question.Prompt.Title, decided.Answer, hint)
	})
	if ctx.Err() != nil {
		left := Agreed{Answer: inbox.Answer{By: inbox.ByDisconnection}}
		return &consent{Agreed: left}, fmt.Errorf("refused: %s, and git stopped waiting for an answer", question.Prompt.Title)
	}
	return decided, err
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
	_, err := b.decide(ctx, func(c *consent) bool { return c.at == at }, broker.Question{Key: at.String(), Subject: r.String(), Prompt: inbox.Prompt{
		Kind: inbox.Remote, Title: "a command uses your " + credential + " for " + r.String() + ", which the repository does not name",
		Details:  []string{"it can read that repository as you, and a push is asked about on its own"},
		Question: "Let git reach it?", Remember: "this remote", Exact: credential,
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

// pushURL is the URL that git pushes to when it is given this one.
func pushURL(settings gitfile.Settings, url string) string {
	return cmp.Or(rewrite(settings, "pushinsteadof", url), rewrite(settings, "insteadof", url), url)
}
