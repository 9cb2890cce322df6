package command

import (
	"slices"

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
	answer := c.standingAnswer()
	if !answer.Yes {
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
		// --yes was given before anybody knew what a forced push would drop.
		if pushes && (answer.By != inbox.ByFlag || !consent.Drops()) && standsFor(answer.By, found, written, g.ruling.Findings) {
			agreed = append(agreed, remote.Agreed{Consent: at.Resolve(consent, switches), Answer: answer, WithCommand: g.ruling.Person})
		}
	}
	return agreed
}

// mayMeanAHarmlessPush is false for a rule such as "git push --force".
func mayMeanAHarmlessPush(rule []string) bool {
	consent, _ := push.Described("", rule[1:], 0)
	return !consent.Drops()
}
