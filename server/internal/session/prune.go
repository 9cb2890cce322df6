package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/server/internal/inbox"
)

// undoTime is how long a step keeps its session from being pruned. The history keeps every step as long.
const undoTime = 14 * day

// PruneOptions says what may go beside the sessions that hold nothing.
type PruneOptions struct{ DryRun, History, Conversations bool }

// Pruned is what became of one session.
type Pruned struct {
	Info
	// Kept says why it stays, or is "".
	Kept string
	// Loses names what goes with it, beside its folders.
	Loses []string
	Size  Size
}

// remains is what a session still has that holds no work.
type remains struct {
	steps                  []timeline.Step
	conversations, secrets bool
}

// judge says why the session stays, or else what goes with it.
func (r remains) judge(options PruneOptions, now time.Time) (kept string, loses []string) {
	recent := slices.ContainsFunc(r.steps, func(step timeline.Step) bool { return now.Sub(step.Time) < undoTime })
	keepsSteps, keepsTalk := recent && !options.History, r.conversations && !options.Conversations
	switch {
	case keepsSteps && keepsTalk:
		return "it has steps to undo and an agent's conversations; --history with --conversations removes it", nil
	case keepsSteps:
		return "it has steps of the last 14 days to undo; --history removes it", nil
	case keepsTalk:
		return "it has an agent's conversations; --conversations removes it", nil
	}
	if len(r.steps) > 0 {
		loses = append(loses, fmt.Sprintf("its history up to step %d", r.steps[0].ID))
	}
	if r.conversations {
		loses = append(loses, "an agent's conversations")
	}
	if r.secrets {
		loses = append(loses, "the effect of an earlier --secrets")
	}
	return "", loses
}

// Prune removes the sessions that hold no work. One that cannot be examined stays.
func (m *Manager) Prune(ctx context.Context, options PruneOptions) (all []Pruned, _ error) {
	for _, info := range m.List() {
		s := m.ByID(info.ID)
		if s == nil {
			continue
		}
		if _, err := s.lock.acquire(ctx, nil); err != nil {
			return nil, err
		}
		pruned := Pruned{Info: info}
		if err := s.prune(ctx, options, &pruned); err != nil {
			pruned = Pruned{Info: info, Kept: err.Error()}
		}
		all = append(all, pruned)
	}
	return all, nil
}

// prune takes over the lock. It decides and deletes under it, so that no work can come between.
func (s *Session) prune(ctx context.Context, options PruneOptions, pruned *Pruned) error {
	defer s.unlock()
	s.begin(ctx, nil)
	if s.life == removed {
		return errRemoved
	}
	pruned.Kept = s.inUse()
	if pruned.Kept != "" {
		return nil
	}
	if s.holdsNothing() {
		defer s.shutDown("it was only examined")
	}
	if err := s.requireUnused(); err != nil {
		return err
	}
	left := remains{conversations: s.hasConversations(), secrets: s.record.Secrets}
	if s.clone != nil {
		left.steps = s.clone.Steps()
	}
	pruned.Kept, pruned.Loses = left.judge(options, time.Now())
	if pruned.Kept != "" {
		return nil
	}
	pruned.Size = s.size.measure(ctx, s.Dir)
	if options.DryRun {
		return nil
	}
	return s.manager.delete(s)
}

// inUse says what is going on in the session, or returns "".
func (s *Session) inUse() string {
	asks := func(prompt inbox.Prompt) bool { return prompt.Project == s.Project && prompt.Session == s.Name }
	switch {
	case len(s.pool.runs) > 0 || s.pool.busy(everySandbox):
		return "a process runs in it"
	case len(s.edits) > 0:
		return "an agent is editing a file"
	case slices.ContainsFunc(s.manager.Inbox.Waiting(), asks):
		return "a prompt waits for an answer"
	}
	return ""
}

// hasConversations also knows the agents that ran before sessions noted that.
func (s *Session) hasConversations() bool {
	return s.record.RanAgent || slices.ContainsFunc([]string{".claude/projects", ".codex/sessions", ".gemini/tmp"}, func(folder string) bool {
		_, err := os.Lstat(filepath.Join(s.home(), folder))
		return err == nil
	})
}

// noteAgent records that the private home may hold conversations from now on.
func (s *Session) noteAgent() error {
	if s.record.RanAgent {
		return nil
	}
	s.record.RanAgent = true
	return s.save()
}
