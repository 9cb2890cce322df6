package command

import (
	"path"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/broker/effect"
	"github.com/parcai/parcai/server/internal/broker/hold"
	"github.com/parcai/parcai/server/internal/session"
)

// agreedRequests are the publications and deletions that need no second question, once the gate has let the command pass.
func (c *Command) agreedRequests(at *session.Attempt) hold.Agreed {
	g, answer := &c.gate, c.standingAnswer()
	if !answer.Yes {
		return hold.Agreed{}
	}
	agreed := hold.Agreed{Answer: answer, WithCommand: g.ruling.Person}
	written, _ := risk.Commands(c.in(at.Request))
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
		if len(consents) > 0 && standsFor(answer.By, found, written, g.ruling.Findings) {
			agreed.Consents = append(agreed.Consents, consents...)
		}
	}
	return agreed
}
