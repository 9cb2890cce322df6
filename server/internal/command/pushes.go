package command

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/broker/remote"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

// agreedPushes are those that need no second question, once the gate has let the command pass.
func (c *Command) agreedPushes(at *session.Attempt) (agreed []remote.Agreed) {
	g, with := &c.gate, c.Input.Policy
	if c.Yes && !slices.ContainsFunc(with.FirmRules("git", "push"), mayMeanAHarmlessPush) {
		agreed = append(agreed, remote.Agreed{Consent: push.Harmless(), Answer: inbox.Answer{Yes: true, By: inbox.ByFlag}})
	}
	answer := g.answer
	if !g.ruling.Person {
		answer = inbox.Answer{Yes: with.Allowed, By: inbox.ByRule}
	}
	// Without the network, the prompt does not tell of a push.
	if !answer.Yes || g.ruling.Person && with.NoNetwork {
		return agreed
	}
	written, _ := risk.Commands(c.in(at.Request))
	switches := slices.ContainsFunc(g.found, func(found risk.Command) bool {
		return found.Program == "git" && (slices.Contains(found.Argv, "checkout") || slices.Contains(found.Argv, "switch"))
	})
	for _, found := range g.found {
		if found.Program != "git" {
			continue
		}
		consent, pushes := push.Described(found.Dir, found.Argv[1:], found.Unsure)
		if pushes && standsFor(answer.By, found, consent, written, g.ruling.Findings) {
			agreed = append(agreed, remote.Agreed{Consent: at.Resolve(consent, switches), Answer: answer, WithCommand: g.ruling.Person})
		}
	}
	return agreed
}

// standsFor reports whether a yes to a command was also about one of its pushes. A person has
// read the findings, which may not be all. A rule and --yes were written for the command's own text.
func standsFor(by string, found risk.Command, consent push.Consent, written []risk.Command, shown []risk.Finding) bool {
	inText := !found.InFile && slices.ContainsFunc(written, func(other risk.Command) bool { return slices.Equal(other.Argv, found.Argv) })
	if by == inbox.ByRule || by == inbox.ByFlag && consent.Drops() && !inText {
		return inText
	}
	alone := risk.Analyze(risk.Request{Argv: found.Argv, Dir: "/"}).Findings
	return len(alone) > 0 && slices.ContainsFunc(shown, func(finding risk.Finding) bool {
		// What follows may say where it was found, or why it is so.
		rest, same := strings.CutPrefix(finding.Message, alone[0].Message)
		return same && (rest == "" || strings.HasPrefix(rest, " (") || strings.HasPrefix(rest, ", "))
	})
}

// mayMeanAHarmlessPush is false for a rule such as "git push --force".
func mayMeanAHarmlessPush(rule []string) bool {
	consent, _ := push.Described("", rule[1:], 0)
	return !consent.Drops()
}
