// Package audit sums up entries of the log.
package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/termsafe"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

const (
	mostCounts  = 20
	mostNotable = 100
	// These keep a whole report, with its page, inside one message.
	maxCommand = 1000
	maxText    = 300
	mostListed = 5
)

// Summary is a period in figures. Its texts are short and safe for a terminal, but for the paths in Notable.
type Summary struct {
	// First and Last are zero if there were no entries.
	First, Last                time.Time
	Commands, Run, Review, Ask uint64
	// Failed and Escalated count only commands that ran.
	Refused, Failed, Escalated uint64
	Approved, Denied           uint64
	Applies, Discards, Undos   uint64
	// Each has the greatest counts, the greatest first.
	Projects, Reviews, AllowedHosts, RefusedHosts, Secrets []Count
	// Notable are the newest commands that were asked about, refused or escalated, oldest first.
	Notable []store.Entry
}

// Count is how often something happened.
type Count struct {
	Name  string
	Count uint64
}

// Tally builds a Summary, one entry at a time. The zero value is ready.
type Tally struct {
	sum                                                    Summary
	projects, reviews, allowedHosts, refusedHosts, secrets counter
}

// Add takes entries oldest first.
func (t *Tally) Add(entry store.Entry) {
	if t.sum.First.IsZero() || entry.Time.Before(t.sum.First) {
		t.sum.First = entry.Time
	}
	if entry.Time.After(t.sum.Last) {
		t.sum.Last = entry.Time
	}
	switch {
	case entry.Command != nil:
		t.addCommand(entry)
	case entry.Approval != nil && entry.Approval.By != inbox.ByModel: // A model's leave answers no prompt.
		t.sum.Approved += one(entry.Approval.Approved)
		t.sum.Denied += one(!entry.Approval.Approved)
	case entry.Step != nil:
		t.sum.Applies += one(entry.Step.Action == "apply")
		t.sum.Discards += one(entry.Step.Action == "discard")
		t.sum.Undos += one(entry.Step.Action == "undo")
	case entry.Network != nil && entry.Network.Allowed:
		t.allowedHosts.add(entry.Network.Host)
		t.secrets.add(entry.Network.Secrets...)
	case entry.Network != nil:
		t.refusedHosts.add(entry.Network.Host)
	}
}

func (t *Tally) addCommand(entry store.Entry) {
	command, sum := entry.Command, &t.sum
	sum.Commands++
	sum.Run += one(command.Verdict == "run")
	sum.Review += one(command.Verdict == "review")
	sum.Ask += one(command.Verdict == "ask")
	sum.Refused += one(command.Refused)
	sum.Failed += one(!command.Refused && command.ExitCode != 0)
	sum.Escalated += one(!command.Refused && command.Escalated)
	t.projects.add(string(entry.Project))
	for _, review := range command.Reviews {
		t.reviews.add(review.Result)
	}
	if command.Verdict == "ask" || command.AnsweredBy != "" || command.Refused || command.Escalated {
		sum.Notable = append(sum.Notable[max(0, len(sum.Notable)-mostNotable+1):], entry)
	}
}

func one(happened bool) uint64 {
	if happened {
		return 1
	}
	return 0
}

// Summary sums up what was added.
func (t *Tally) Summary() Summary {
	sum := t.sum
	sum.Projects, sum.Reviews, sum.Secrets = t.projects.greatest(), t.reviews.greatest(), t.secrets.greatest()
	sum.AllowedHosts, sum.RefusedHosts = t.allowedHosts.greatest(), t.refusedHosts.greatest()
	sum.Notable = nil
	for _, entry := range t.sum.Notable {
		entry.Command = abridged(*entry.Command)
		sum.Notable = append(sum.Notable, entry)
	}
	return sum
}

type counter map[string]uint64

func (c *counter) add(names ...string) {
	if *c == nil {
		*c = counter{}
	}
	for _, name := range names {
		(*c)[name]++
	}
}

func (c counter) greatest() []Count {
	var all, top []Count
	for name, count := range c {
		all = append(all, Count{name, count})
	}
	slices.SortFunc(all, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name)) })
	for _, count := range all[:min(len(all), mostCounts)] {
		top = append(top, Count{shown(count.Name, maxCommand), count.Count})
	}
	return top
}

func abridged(command store.CommandRecord) *store.CommandRecord {
	command.Command, command.Intent = shown(command.Command, maxCommand), shown(command.Intent, maxText)
	command.Findings, command.Hosts, command.Secrets = listed(command.Findings), listed(command.Hosts), listed(command.Secrets)
	command.Reviews = slices.Clone(command.Reviews[:min(len(command.Reviews), mostListed)])
	for i := range command.Reviews {
		review := &command.Reviews[i]
		review.Reason, review.Model = shown(review.Reason, maxText), shown(review.Model, maxText)
	}
	return &command
}

func listed(texts []string) (kept []string) {
	for i, text := range texts {
		if i == mostListed {
			return append(kept, "… [more in the log]")
		}
		kept = append(kept, shown(text, maxText))
	}
	return kept
}

func shown(text string, limit int) string {
	if text = termsafe.Line(text); len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "… [cut]"
	}
	return text
}
