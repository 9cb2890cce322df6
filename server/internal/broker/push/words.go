package push

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	branches = "refs/heads/"
	tags     = "refs/tags/"
)

// Describe says what a request does to a remote, the gravest first. summary completes "a command ...".
// redact takes the secrets out of a text, and sees each before it is cut short.
func (r Request) Describe(remote string, redact func(string) string) (summary string, details []string) {
	const mostInSummary, mostRefs, mostCommits = 2, 20, 6
	if r.Unreadable {
		return redact("sends " + remote + " a push that cannot be read"), []string{"it may change or delete any branch or tag there"}
	}
	updates := slices.Clone(r.Updates)
	slices.SortStableFunc(updates, func(a, b Update) int {
		return cmp.Or(cmp.Compare(b.gravity(), a.gravity()), cmp.Compare(b.dropped.count, a.dropped.count))
	})
	var said, dropped, added []string
	for _, u := range updates[:min(len(updates), mostRefs)] {
		said = append(said, redact(u.does(remote)))
		dropped, added = u.dropped.list(dropped, "drops", redact), u.added.list(added, "adds", redact)
	}
	summary = strings.Join(said[:min(len(said), mostInSummary)], "; ")
	details = slices.Concat(dropped, added)
	details = details[:min(len(details), mostCommits)]
	if len(updates) <= mostInSummary {
		return summary, details
	}
	for _, does := range said[mostInSummary:] {
		details = append(details, "it also "+does)
	}
	if more := len(updates) - mostRefs; more > 0 {
		details = append(details, "and "+plural(more, "more ref"))
	}
	return summary + "; and changes " + plural(len(updates)-mostInSummary, "more ref"), details
}

func (u Update) gravity() int {
	if u.Effect == Deletes && u.dropped.none() {
		return 1
	}
	return [...]int{Deletes: 3, Replaces: 3, Moves: 2}[u.Effect]
}

func (u Update) does(remote string) string {
	short, name := u.Ref, u.Ref
	branch, isBranch := strings.CutPrefix(u.Ref, branches)
	if isBranch {
		short, name = branch, "the branch "+branch
	} else if tag, ok := strings.CutPrefix(u.Ref, tags); ok {
		short, name = "the tag "+tag, "the tag "+tag
	}
	there := " on " + remote
	switch {
	case u.Effect == Deletes:
		return "deletes " + name + there + u.dropped.ofDeleted()
	case u.Effect == Creates && u.added.counted():
		return "creates " + name + there + ", with " + u.added.String()
	case u.Effect == Creates:
		return "creates " + name + there
	case u.Effect == Moves:
		return "may replace " + short + there + " and drop " + u.dropped.String()
	case u.Effect == Replaces && strings.HasPrefix(u.Ref, tags):
		return "replaces " + short + there
	case u.Effect == Replaces:
		return "replaces " + short + there + " and drops " + u.dropped.String()
	case isBranch && !strings.ContainsAny(remote, ":/"):
		return "pushes " + u.added.String() + " to " + remote + "/" + branch
	}
	return "pushes " + u.added.String() + " to " + name + there
}

func (c commits) none() bool { return c.bound == exactly && c.count == 0 }

func (c commits) counted() bool { return c.bound != uncounted && c.bound != unfetched }

func (c commits) String() string {
	switch {
	case c.bound == unfetched:
		return "commits that are not fetched"
	case c.bound == uncounted:
		return "commits"
	case c.none():
		return "no new commit"
	}
	return [...]string{atLeast: "at least ", atMost: "up to "}[c.bound] + plural(c.count, "commit")
}

func (c commits) ofDeleted() string {
	switch {
	case c.bound == uncounted:
		return ""
	case c.bound == unfetched:
		return ", which has " + c.String()
	case c.none():
		return ", whose commits are all on other branches there"
	case c.bound != exactly:
		return ", which may drop " + c.String()
	case c.count == 1:
		return ", whose last commit is on no other branch there"
	}
	return ", whose " + c.String() + " are on no other branch there"
}

// list adds a line for each commit that has none yet.
func (c commits) list(lines []string, verb string, redact func(string) string) []string {
	const width = 72
	for _, shown := range c.shown {
		subject := []rune(redact(shown.subject))
		if len(subject) > width {
			subject = append(subject[:width], []rune("...")...)
		}
		if line := fmt.Sprintf("%s %.7s %s", verb, shown.id, string(subject)); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
