package session

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// maxRemembered is how many lasting answers a session keeps. Past it, it asks again.
const maxRemembered = 10_000

// Trail is a session's part of the log, and the approvals that go there. It needs no lock.
type Trail struct {
	project, session string
	store            *store.Store
	inbox            *inbox.Inbox
	masking          *masking
	remembered       remembered
}

// remembered is the answers that hold until the session is stopped.
type remembered struct {
	keys  sync.Map
	count atomic.Int32
}

func (r *remembered) add(key string) {
	if _, known := r.keys.Load(key); !known && r.count.Add(1) <= maxRemembered {
		r.keys.Store(key, true)
	}
}

func (r *remembered) forget() {
	r.keys.Clear()
	r.count.Store(0)
}

// Approval is something that needs a person's yes.
type Approval struct {
	// Prompt lacks only the project, the session and the key.
	Prompt inbox.Prompt
	// Key is equal for whatever one lasting answer covers.
	Key string
	// Subject and Title are for the log, and hold no secret.
	Subject, Title string
	Callers        []*inbox.Party
	// Given, if set, says who has agreed already, in a person's place.
	Given string
}

// Approve gets an answer. A yes is on disk when it returns.
func (t *Trail) Approve(ctx context.Context, approval Approval) (answer inbox.Answer, err error) {
	prompt := approval.Prompt
	prompt.Project, prompt.Session, prompt.Key = t.project, t.session, approval.Key
	key := string(prompt.Kind) + " " + approval.Key
	_, answered := t.remembered.keys.Load(key)
	switch {
	case approval.Given != "":
		answer = inbox.Answer{Yes: true, By: approval.Given}
	case answered:
		answer = inbox.Answer{Yes: true, By: inbox.ByEarlierAnswer}
	default:
		if answer, err = t.inbox.Ask(ctx, prompt, approval.Callers...); err != nil {
			return inbox.Answer{}, err
		}
	}
	entry := t.entry(store.Entry{Approval: &store.ApprovalRecord{
		Kind: string(prompt.Kind), Subject: approval.Subject, Title: approval.Title,
		Approved: answer.Yes, Remembered: answer.Remember, By: answer.By, PID: answer.PID,
	}})
	switch {
	case answer.By == inbox.ByNobody, answer.By == inbox.ByEarlierAnswer && slices.Contains([]inbox.Kind{inbox.Host, inbox.Remote, inbox.Push, inbox.Publish, inbox.Delete}, prompt.Kind):
		// Nothing was asked, and the own entry of the command, the connection or the effect says so.
	case !answer.Yes:
		t.store.Append(entry)
	default:
		if err := t.store.Commit(entry); err != nil {
			return inbox.Answer{}, fmt.Errorf("the approval does not hold, as it cannot be recorded: %w", err)
		}
	}
	if answer.Remember {
		t.remembered.add(key)
	}
	return answer, nil
}

func (t *Trail) entry(event store.Entry) store.Entry {
	event.Project, event.Session = []byte(t.project), t.session
	return event
}

// Record queues an entry of this session for the log.
func (t *Trail) Record(event store.Entry) { t.store.Append(t.entry(event)) }

// KnownSecrets lists what the session masks, which no entry may show.
func (t *Trail) KnownSecrets() []secrets.Secret { return t.masking.secrets() }
