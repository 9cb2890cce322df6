package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// maxRemembered is how many lasting answers a session keeps. Past it, it asks again.
const maxRemembered = 10_000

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
	_, answered := s.remembered.keys.Load(key)
	switch {
	case approval.Given != "":
		answer = inbox.Answer{Yes: true, By: approval.Given}
	case answered:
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
