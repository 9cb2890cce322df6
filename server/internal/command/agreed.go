package command

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/inbox"
)

// standingAnswer is the yes that may cover what the command sends, once the gate has let it pass.
func (c *Command) standingAnswer() inbox.Answer {
	switch {
	case !c.gate.ruling.Person:
		return inbox.Answer{Yes: c.Input.Policy.Allowed, By: inbox.ByRule}
	case c.Input.Policy.NoNetwork:
		// The prompt then tells of nothing remote.
		return inbox.Answer{}
	}
	return c.gate.answer
}

// standsFor reports whether a yes to a command was also about one of those found in it. A person has read the
// findings, which may not be all. A rule was written for the command's own text.
func standsFor(by string, found risk.Command, written []risk.Command, shown []risk.Finding) bool {
	if by == inbox.ByRule {
		return !found.InFile && slices.ContainsFunc(written, func(other risk.Command) bool { return slices.Equal(other.Argv, found.Argv) })
	}
	alone := risk.Analyze(risk.Request{Argv: found.Argv, Dir: "/"}).Findings
	return len(alone) > 0 && alone[0].Verdict == risk.Ask && slices.ContainsFunc(shown, func(finding risk.Finding) bool {
		// What follows may say where it was found, or why it is so.
		rest, same := strings.CutPrefix(finding.Message, alone[0].Message)
		return same && (rest == "" || strings.HasPrefix(rest, " (") || strings.HasPrefix(rest, ", "))
	})
}
