package server

import (
	"cmp"
	"context"
	"fmt"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

var verdictMessages = map[risk.Verdict]parcaiv1.Verdict{
	risk.Run: parcaiv1.Verdict_VERDICT_RUN, risk.Review: parcaiv1.Verdict_VERDICT_REVIEW, risk.Ask: parcaiv1.Verdict_VERDICT_ASK,
}

func (s *service) Check(ctx context.Context, request *parcaiv1.CheckRequest) (*parcaiv1.CheckResponse, error) {
	start := request.GetStart()
	if err := checkStart(start); err != nil {
		return nil, misuse{err}
	}
	if start.GetInteractive() {
		return nil, misuse{problem.New("the lines of an interactive shell cannot be checked").Hint("give `argv` or `script`")}
	}
	t, err := s.resolve(start.GetTarget())
	if err != nil {
		return nil, err
	}
	c, notices, err := s.resolveCommand(ctx, t, start, nil)
	if err != nil {
		return nil, err
	}
	report, more, err := s.examine(ctx, t, c)
	if err != nil {
		return nil, err
	}
	ruling := c.rule(report)
	if c.Escalate {
		ruling.Findings = append(ruling.Findings, risk.Finding{Verdict: ruling.Verdict, Message: gate.OnHost})
	}
	response := &parcaiv1.CheckResponse{
		Verdict: verdictMessages[ruling.Verdict], Denied: ruling.Denied, Findings: each(ruling.Findings, findingMessage),
		Notices: append(each(notices, noticeMessage), s.enclose(ctx, t, more)...),
	}
	for _, found := range report.Commands {
		if found.Program != "" {
			response.Commands = append(response.Commands, promptLine(found.Program))
		}
	}
	return response, nil
}

func (s *service) examine(ctx context.Context, t target, c command) (report risk.Report, notices []problem.Notice, err error) {
	if why := c.unconfinable; why != nil {
		notices = []problem.Notice{{Message: fmt.Sprint("no file was read or counted, since ", why), Hint: problem.HintOf(why)}}
		at := risk.Request{Env: c.Input.Environ, Dir: cmp.Or(c.Cwd, t.cwd), Project: t.project, Home: t.home, NoNetwork: c.Input.Policy.NoNetwork}
		return risk.Analyze(c.in(at)), notices, nil
	}
	notices, err = s.sessions.Ensure(t.project, t.name).Examine(ctx, c.Request, func(scene *session.Scene) error {
		report = risk.Analyze(c.in(scene.Request))
		return nil
	})
	return report, notices, err
}

func findingMessage(finding risk.Finding) *parcaiv1.Finding {
	return &parcaiv1.Finding{
		Verdict: verdictMessages[finding.Verdict], Message: promptLine(finding.Message), Details: each(finding.Details, promptLine),
		Hint: termsafe.Line(finding.Hint), Targets: toBytes(finding.Targets),
	}
}
