package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/review"
)

// Circumstances is what a prompt says beyond the findings.
type Circumstances struct {
	Escalate bool
	// Real lists the user's own files and folders that the command may change, and that get saved.
	Real []string
	// Unsaved says why some or all of the checkpoint cannot be made.
	Unsaved string
	// Review is the model's answer, if it was asked.
	Review *review.Answer
	// Setting is what else decides what an escalated command does, a line each.
	Setting []string
	// Masking says that the session's secrets are masked.
	Masking bool
}

// Consequence is what a person is shown.
type Consequence struct {
	Title   string
	Details []string
	// Hint is what to do instead, or "".
	Hint string
}

// OnHost is the consequence of every escalation.
const OnHost = "this runs on the host, outside the sandbox, with all your rights"

// Describe leads with the gravest finding.
func Describe(r Ruling, c Circumstances) Consequence {
	var lines []string
	var told Consequence
	for i, finding := range r.Findings {
		if i > 0 {
			finding.Message = "also, " + finding.Message
		}
		lines = append(append(lines, finding.Message), finding.Details...)
	}
	if len(r.Findings) > 0 && r.Findings[0].Verdict == risk.Ask {
		told.Hint = r.Findings[0].Hint
	}
	switch {
	case r.Denied:
		return Consequence{Title: lines[0], Hint: told.Hint}
	case c.Escalate && len(lines) > 0:
		lines = slices.Insert(lines, 1, OnHost)
	case c.Escalate:
		lines = []string{OnHost}
	}
	lines = append(lines, c.Setting...)
	if c.Escalate && c.Masking {
		lines = append(lines, "it gets the real secrets, which this session otherwise masks")
	}
	if c.Review != nil && c.Review.Result == review.Unsafe {
		lines = append(lines, "the model finds it unsafe: "+c.Review.Reason)
	} else if c.Review != nil && c.Review.Result == review.Unreachable {
		lines = append(lines, "the model could not review it: "+c.Review.Reason)
	}
	if len(c.Real) > 0 {
		lines = append(lines, "real files, saved first so that `parcaictl undo` restores them: "+list(c.Real))
	}
	if c.Unsaved != "" {
		lines = append(lines, "it cannot be undone, as no checkpoint covers all of it: "+c.Unsaved)
	}
	told.Title, told.Details = lines[0], lines[1:]
	return told
}

func list(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Refusal says why a command does not run, and what would let it.
func Refusal(c Consequence, answer inbox.Answer) []problem.Notice {
	by := answer.By
	remedy := map[string]string{
		inbox.ByNobody:        answer.Remedy(),
		inbox.ByTimeout:       "run it again, and answer before the prompt lapses",
		inbox.ByDisconnection: "run it again, and keep `parcaictl watch` open until you have answered",
	}[by]
	notices := c.Notices("refused: ")
	if by == inbox.ByCaller || by == inbox.ByWatcher {
		// Whoever said no has read the rest.
		notices = append(notices[:1], problem.Notice{Message: "the answer was no"})
	}
	notices[len(notices)-1].Hint = strings.Join(slices.DeleteFunc([]string{c.Hint, remedy}, func(hint string) bool { return hint == "" }), ", or ")
	return notices
}

// Notices is the consequence, a line each, after a prefix.
func (c Consequence) Notices(prefix string) []problem.Notice {
	notices := []problem.Notice{{Message: prefix + c.Title}}
	for _, detail := range c.Details {
		notices = append(notices, problem.Notice{Message: "  " + detail})
	}
	return notices
}

// AtStake names the files that a command may remove, and that git cannot restore.
func AtStake(findings []risk.Finding) (names []string) {
	for _, finding := range findings {
		if finding.Removes {
			names = append(names, finding.Unrestorable...)
		}
	}
	return names
}

// Losses tells, after a command has run, of what only its checkpoint can bring back.
// The survivors are those at stake that are still there.
func Losses(findings []risk.Finding, survivors []string) (problem.Notice, bool) {
	var names []string
	for _, finding := range findings {
		for _, name := range finding.Unrestorable {
			if !finding.Removes || !slices.Contains(survivors, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return problem.Notice{
		Message: "git cannot restore all that this removed, such as " + list(slices.Compact(names)), Hint: "`parcaictl undo` brings it back",
	}, len(names) > 0
}
