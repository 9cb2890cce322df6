package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// maxRemembered is how many lasting answers a session keeps. Past it, it asks again.
const maxRemembered = 10_000

// remembered is the answers that hold until the session is stopped.
type remembered struct {
	mu   sync.Mutex
	keys map[string]bool
}

func (r *remembered) has(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.keys[key]
}

func (r *remembered) add(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keys == nil {
		r.keys = map[string]bool{}
	}
	if len(r.keys) < maxRemembered {
		r.keys[key] = true
	}
}

func (r *remembered) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys = nil
}

// Approval is something that needs a person's yes.
type Approval struct {
	// Prompt lacks only the project and the session.
	Prompt inbox.Prompt
	// Key is equal for whatever one lasting answer covers.
	Key string
	// Subject and Title are for the log, and hold no secret.
	Subject, Title string
	Callers        []*inbox.Party
	// Given, if set, says who has agreed already, in a person's place.
	Given string
}

// Approve gets an answer, without taking the session's lock. A yes is on disk when it returns.
func (s *Session) Approve(ctx context.Context, approval Approval) (answer inbox.Answer, err error) {
	prompt := approval.Prompt
	prompt.Project, prompt.Session = s.Project, s.Name
	key := string(prompt.Kind) + " " + approval.Key
	switch {
	case approval.Given != "":
		answer = inbox.Answer{Yes: true, By: approval.Given}
	case s.remembered.has(key):
		answer = inbox.Answer{Yes: true, By: inbox.ByEarlierAnswer}
	default:
		if answer, err = s.manager.Inbox.Ask(ctx, prompt, approval.Callers...); err != nil {
			return inbox.Answer{}, err
		}
	}
	entry := s.entry(store.Entry{Approval: &store.ApprovalRecord{
		Kind: string(prompt.Kind), Subject: approval.Subject, Title: approval.Title,
		Approved: answer.Yes, Remembered: answer.Remember, By: answer.By, PID: answer.PID,
	}})
	switch {
	case answer.By == inbox.ByNobody, answer.By == inbox.ByEarlierAnswer && prompt.Kind == inbox.Host:
		// Nothing was asked, and the command's or the connection's own entry says so.
	case !answer.Yes:
		s.manager.store.Append(entry)
	default:
		if err := s.manager.store.Commit(entry); err != nil {
			return inbox.Answer{}, fmt.Errorf("the approval does not hold, as it cannot be recorded: %w", err)
		}
	}
	if answer.Remember {
		s.remembered.add(key)
	}
	return answer, nil
}

func (s *Session) entry(event store.Entry) store.Entry {
	event.Project, event.Session = []byte(s.Project), s.Name
	return event
}

// Record queues an entry of this session for the log.
func (s *Session) Record(event store.Entry) { s.manager.store.Append(s.entry(event)) }
