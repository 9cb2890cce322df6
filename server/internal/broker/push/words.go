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
func (r Request) Describe(remote string) (summary string, details []string) {
	const mostInSummary, mostDetails = 3, 20
	if r.Unreadable {
		return "sends " + remote + " a push that cannot be read", []string{"it may change or delete any branch or tag there"}
	}
	gravity := func(u Update) int { return [...]int{Deletes: 3, Replaces: 2, Moves: 1}[u.Effect] }
	updates := slices.Clone(r.Updates)
	slices.SortStableFunc(updates, func(a, b Update) int { return cmp.Compare(gravity(b), gravity(a)) })
	var said []string
	for _, u := range updates[:min(len(updates), mostDetails)] {
		said, details = append(said, u.does(remote)), append(details, u.detail())
	}
	summary = strings.Join(said[:min(len(said), mostInSummary)], ", and ")
	if more := len(updates) - mostInSummary; more > 0 {
		summary += fmt.Sprintf(", and changes %d more", more)
	}
	if more := len(updates) - mostDetails; more > 0 {
		details = append(details, fmt.Sprintf("and %d more", more))
	}
	return summary, details
}

func (u Update) does(remote string) string {
	name := u.Ref
	if branch, ok := strings.CutPrefix(u.Ref, branches); ok {
		name = "the branch " + branch
	} else if tag, ok := strings.CutPrefix(u.Ref, tags); ok {
		name = "the tag " + tag
	}
	switch u.Effect {
	case Deletes:
		return "deletes " + name + " on " + remote
	case Replaces:
		return "replaces " + name + " on " + remote
	case Moves:
		return "may replace " + name + " on " + remote
	default:
		return "pushes " + name + " to " + remote
	}
}

func (u Update) detail() string {
	switch u.Effect {
	case Creates:
		return fmt.Sprintf("%s is new, at %.7s", u.Ref, u.New.String())
	case Deletes:
		return fmt.Sprintf("%s is deleted, and was at %.7s", u.Ref, u.Old.String())
	case Advances:
		return fmt.Sprintf("%s advances from %.7s to %.7s", u.Ref, u.Old.String(), u.New.String())
	default:
		return fmt.Sprintf("%s moves from %.7s to %.7s", u.Ref, u.Old.String(), u.New.String())
	}
}
