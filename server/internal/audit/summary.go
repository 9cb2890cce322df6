// Package audit sums up entries of the log.
package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

const (
	mostCounts  = 100
	mostNotable = 100
	// These keep a whole report, with its page, inside one message.
	maxCommand = 1000
	maxText    = 300
	mostListed = 5
)

// Summary is a period in figures. Its texts are short and safe for a terminal, but
// for the paths of entries and the line breaks of their commands.
type Summary struct {
	// First and Last are zero if there were no entries.
	First, Last time.Time
	Commands    uint64
	// Each of these two groups adds up to Commands.
	Run, Review, Ask, Unjudged                      uint64
	Succeeded, Failed, ByAgent, Refused, NotStarted uint64
	// Escalated counts the commands that did run on the host.
	Escalated                                              uint64
	Approved, Denied                                       uint64
	Applies, Discards, Undos                               uint64
	Projects, Reviews, AllowedHosts, RefusedHosts, Secrets Ranking
	// Notable are the commands that were asked about or escalated, and not refused.
	// Refusals are kept apart, so that they cannot be crowded out.
	Refusals, Notable Latest
	// These are the remote effects, kept apart so that many deletions hide no publication.
	Pushed, Published, Deleted, NotSent Latest
}

// Ranking has the greatest counts, the greatest first.
type Ranking struct {
	Counts []Count
	// Cut is how many names are left out, and CutSum is the sum of their counts.
	Cut, CutSum uint64
}

// Latest has the newest entries of some kind, oldest first.
type Latest struct {
	Entries []store.Entry
	// Cut is how many older ones are left out.
	Cut uint64
}

func (l *Latest) add(entry store.Entry) {
	if len(l.Entries) == mostNotable {
		l.Entries, l.Cut = l.Entries[1:], l.Cut+1
	}
	l.Entries = append(l.Entries, entry)
}

// retract takes out the newest effect that a rejection has turned down as a whole.
func (l *Latest) retract(rejection store.Entry) {
	for i, sent := range slices.Backward(l.Entries) {
		if sent.Session == rejection.Session && string(sent.Project) == string(rejection.Project) && sent.Effect.What == rejection.Effect.What {
			l.Entries = slices.Delete(l.Entries, i, i+1)
			return
		}
	}
}

// Count is how many there were in all.
func (l Latest) Count() uint64 { return uint64(len(l.Entries)) + l.Cut }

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
	case entry.Effect != nil:
		t.addEffect(entry)
	case entry.Step != nil:
		t.sum.Applies += one(entry.Step.Action == "apply")
		t.sum.Discards += one(entry.Step.Action == "discard")
		t.sum.Undos += one(entry.Step.Action == "undo")
	case entry.Network != nil && entry.Network.Brokered && entry.Network.Port == 0:
		t.secrets.add(entry.Network.Secrets...)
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
	switch command.Verdict {
	case "run":
		sum.Run++
	case "review":
		sum.Review++
	case "ask":
		sum.Ask++
	default:
		sum.Unjudged++
	}
	switch {
	case command.Refused:
		sum.Refused++
	case command.NotStarted:
		sum.NotStarted++
	case command.ByAgent:
		sum.ByAgent++
	case command.ExitCode != 0:
		sum.Failed++
	default:
		sum.Succeeded++
	}
	sum.Escalated += one(command.Started() && command.Escalated)
	t.projects.add(string(entry.Project))
	for _, review := range command.Reviews {
		t.reviews.add(review.Result)
	}
	if command.Refused {
		sum.Refusals.add(abridged(entry))
	} else if command.Verdict == "ask" || command.AnsweredBy != "" || command.Escalated {
		sum.Notable.add(abridged(entry))
	}
}

func (t *Tally) addEffect(entry store.Entry) {
	effect := *entry.Effect
	effect.What, effect.Host, effect.Command = shown(effect.What), shown(effect.Host), shown(effect.Command)
	entry.Effect = &effect
	switch {
	case effect.By == store.ByServer:
		t.sum.Pushed.retract(entry)
		t.sum.Deleted.retract(entry)
		t.sum.NotSent.add(entry)
	case !effect.Sent:
		t.sum.NotSent.add(entry)
	case effect.Kind == store.Push:
		t.sum.Pushed.add(entry)
	case effect.Kind == store.Publish:
		t.sum.Published.add(entry)
	default:
		t.sum.Deleted.add(entry)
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

func (c counter) greatest() (top Ranking) {
	var all []Count
	for name, count := range c {
		all = append(all, Count{name, count})
	}
	slices.SortFunc(all, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name)) })
	for i, count := range all {
		if i < mostCounts {
			top.Counts = append(top.Counts, Count{shown(count.Name), count.Count})
		} else {
			top.Cut, top.CutSum = top.Cut+1, top.CutSum+count.Count
		}
	}
	return top
}

func abridged(entry store.Entry) store.Entry {
	command := *entry.Command
	command.Command, command.Intent = shownInLines(command.Command), shown(command.Intent)
	command.Findings, command.Hosts, command.Secrets = listed(command.Findings), listed(command.Hosts), listed(command.Secrets)
	command.Reviews = slices.Clone(command.Reviews[:min(len(command.Reviews), mostListed)])
	for i := range command.Reviews {
		review := &command.Reviews[i]
		review.Reason, review.Model = shown(review.Reason), shown(review.Model)
	}
	entry.Command = &command
	return entry
}

func listed(texts []string) (kept []string) {
	for i, text := range texts {
		if i == mostListed {
			return append(kept, "… [more in the log]")
		}
		kept = append(kept, shown(text))
	}
	return kept
}

func shown(text string) string { return shortened(termsafe.Line(text), maxText) }

func shownInLines(command string) string {
	lines := strings.Split(strings.TrimSuffix(command, "\n"), "\n")
	for i, line := range lines {
		lines[i] = termsafe.Line(line)
	}
	return shortened(strings.Join(lines, "\n"), maxCommand)
}

func shortened(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "… [cut; more in the log]"
	}
	return text
}
