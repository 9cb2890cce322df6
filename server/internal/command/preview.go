package command

import (
	"context"
	"fmt"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

// Preview says what the command would see. It starts nothing.
func (c *Command) Preview() (session.Profile, []problem.Notice, error) {
	profile, notices, err := c.runner.Sessions.Preview(c.Request.Request)
	if c.Escalate {
		notices = append(notices, problem.Notice{Message: "so this profile, which other commands get, would not hold"})
	}
	if c.unconfinable != nil {
		notices = append(notices, problem.Notice{Message: "this could not run here: " + c.unconfinable.Error()})
	}
	return profile, notices, err
}

// Check says what the gate would rule. It runs nothing, saves nothing and asks nobody.
func (c *Command) Check(ctx context.Context) (report risk.Report, ruling gate.Ruling, err error) {
	if why := c.unconfinable; why != nil {
		c.tell(problem.Notice{Message: fmt.Sprint("no file was read or counted, since ", why), Hint: problem.HintOf(why)})
		report = risk.Analyze(c.unprepared(c.Environ))
	} else {
		err = c.attempt(ctx, func(at *session.Attempt) error {
			if err := at.Inspect(c.Request.Request); err != nil {
				return err
			}
			report = risk.Analyze(c.in(at.Request))
			return nil
		})
	}
	for _, socket := range c.Input.Policy.Sockets {
		if warning := policy.SocketWarning(socket.Path); warning != "" {
			c.tell(problem.Notice{Message: warning})
		}
	}
	ruling = c.rule(report)
	if c.Escalate {
		ruling.Findings = append(ruling.Findings, risk.Finding{Verdict: ruling.Verdict, Message: gate.OnHost})
	}
	return report, ruling, err
}
