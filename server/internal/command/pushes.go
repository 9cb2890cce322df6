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
	for i, found := range g.found {
		consent, pushes := pushOf(found)
		if !pushes || sawNoLease(answer.By) && consent.Drops() || !standsFor(answer.By, found, written, g.ruling.Findings) {
			continue
		}
		if consent.Drops() && answer.By != inbox.ByRule {
			// What was shown counts, and not what has been fetched since.
			consent = g.leased[i]
		} else {
			consent = at.Resolve(consent, switchesBranch(g.found))
		}
		agreed = append(agreed, remote.Agreed{Consent: consent, Answer: answer, WithCommand: g.ruling.Person})
	}
	return agreed
}

// sawNoLease reports a yes that was given before anybody knew what a forced push would drop.
func sawNoLease(by string) bool { return by == inbox.ByFlag || by == inbox.ByDialog }

// leasePushes works out what each forced or deleting push would drop, for a prompt.
func (c *Command) leasePushes(at *session.Attempt) (leased map[int]push.Consent, lines []string) {
	const most = 20 // Each takes a few runs of git, and a prompt shows no more.
	leased = map[int]push.Consent{}
	if c.Escalate || c.Input.Policy.NoNetwork {
		return leased, nil
	}
	for i, found := range c.gate.found {
		if consent, pushes := pushOf(found); pushes && consent.Drops() && len(leased) < most {
			var said []string
			leased[i], said = at.Lease(at.Resolve(consent, switchesBranch(c.gate.found)), c.redact)
			lines = append(lines, said...)
		}
	}
	return leased, lines
}

func pushOf(found risk.Command) (push.Consent, bool) {
	if found.Program != "git" {
		return push.Consent{}, false
	}
	return push.Described(found.Dir, found.Argv[1:], found.Unsure)
}

func switchesBranch(all []risk.Command) bool {
	return slices.ContainsFunc(all, func(found risk.Command) bool {
		return found.Program == "git" && (slices.Contains(found.Argv, "checkout") || slices.Contains(found.Argv, "switch"))
	})
}

// mayMeanAHarmlessPush is false for a rule such as "git push --force".
func mayMeanAHarmlessPush(rule []string) bool {
	consent, _ := push.Described("", rule[1:], 0)
	return !consent.Drops()
}
