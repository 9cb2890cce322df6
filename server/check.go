package server

import (
	"context"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (s *service) Check(ctx context.Context, request *parcaiv1.CheckRequest) (*parcaiv1.CheckResponse, error) {
	if request.GetStart().GetInteractive() {
		return nil, misuse{problem.New("the lines of an interactive shell cannot be checked").Hint("give `argv` or `script`")}
	}
	asked, err := s.requestOf(request.GetStart())
	if err != nil {
		return nil, err
	}
	c, notices, err := s.Resolve(ctx, asked)
	if err != nil {
		return nil, err
	}
	own := len(notices)
	c.Tell = func(notice problem.Notice) error {
		notices = append(notices, notice)
		return ctx.Err()
	}
	report, ruling, err := c.Check(ctx)
	if err != nil {
		// A failure has no room for notices, so they wait for the next call.
		s.Sessions.Deliver(c.Target.Project, c.Target.Session, notices[own:], func(problem.Notice) error { return err })
		return nil, err
	}
	response := &parcaiv1.CheckResponse{
		Verdict: verdictMessage(ruling.Verdict.String()), Denied: ruling.Denied, Findings: each(ruling.Findings, findingMessage),
		Notices: each(notices, noticeMessage), Consequence: c.Consequence(ruling),
	}
	for _, found := range report.Commands {
		if found.Program != "" {
			response.Commands = append(response.Commands, promptLine(found.Program))
		}
	}
	return response, nil
}

func findingMessage(finding risk.Finding) *parcaiv1.Finding {
	return &parcaiv1.Finding{
		Verdict: verdictMessage(finding.Verdict.String()), Message: promptLine(finding.Message), Details: each(finding.Details, promptLine),
		Hint: termsafe.Line(finding.Hint), Targets: toBytes(finding.Targets),
	}
}
