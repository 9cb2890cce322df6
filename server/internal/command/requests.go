package command

import (
	"path"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/broker/effect"
	"github.com/parcai/parcai/server/internal/broker/hold"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

// agreedRequests are the publications and deletions that need no second question, once the gate has let the command pass.
func (c *Command) agreedRequests(at *session.Attempt) hold.Agreed {
	g, with := &c.gate, c.Input.Policy
	agreed := hold.Agreed{By: g.answer.By, PID: g.answer.PID}
	switch {
	case with.Allowed && !g.ruling.Person:
		agreed = hold.Agreed{By: inbox.ByRule}
	case !g.ruling.Person || !g.answer.Yes || with.NoNetwork:
		return hold.Agreed{}
	}
	for _, found := range g.found {
		if found.Program == "" || len(found.Argv) == 0 {
			continue
		}
		consents := effect.Described(effect.Command{Program: found.Program, Args: found.Argv[1:], Unsure: found.Unsure, Read: func(name string) []byte {
			if at.View == nil || !path.IsAbs(found.Dir) {
				return nil
			}
			content, _ := at.View.Read(path.Join(found.Dir, name), effect.MaxHead)
			return content
		}})
		// The prompt may have been about another part of the command.
		if len(consents) > 0 && (with.Allowed || risk.Analyze(risk.Request{Argv: found.Argv, Dir: "/"}).Verdict == risk.Ask) {
			agreed.Consents = append(agreed.Consents, consents...)
		}
	}
	return agreed
}
