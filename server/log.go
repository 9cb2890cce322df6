package server

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/store"
)

var entryKinds = []string{"command", "approval", "step", "network", "effect"}

func (s *service) Log(request *parcaiv1.LogRequest, stream parcaiv1.Parcai_LogServer) error {
	for _, kind := range request.GetKinds() {
		if !slices.Contains(entryKinds, kind) {
			return misuse{problem.New("the log has no entries of kind %q", kind).Hint("choose from %s", strings.Join(entryKinds, ", "))}
		}
	}
	project, err := s.loggedProject(request)
	if err != nil {
		return err
	}
	ctx, cancel := s.untilStopping(stream.Context())
	defer cancel()
	query := store.Query{Match: logFilter(request, project), Limit: int(request.GetLimit()), Follow: request.GetFollow()}
	// Escaping makes a page at most four times as long, which still fits a message.
	err = s.Store.Read(ctx, query, func(page []store.Entry) error {
		return stream.Send(&parcaiv1.LogResponse{Entries: each(page, entryMessage)})
	})
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// loggedProject is "" for all of them.
func (s *service) loggedProject(request *parcaiv1.LogRequest) (string, error) {
	if request.GetAllProjects() {
		return "", nil
	}
	t, err := s.resolve(request.GetTarget())
	return t.Project, err
}

func logFilter(request *parcaiv1.LogRequest, project string) func(store.Entry) bool {
	since, until, verdict := request.GetSinceUnixMs(), request.GetUntilUnixMs(), request.GetVerdict()
	return func(entry store.Entry) bool {
		kind, text, refused := gistOf(entry)
		at := entry.Time.UnixMilli()
		return (project == "" || string(entry.Project) == project) &&
			(request.GetSession() == "" || entry.Session == request.GetSession()) &&
			(since == 0 || at >= since) && (until == 0 || at < until) &&
			(len(request.GetKinds()) == 0 || slices.Contains(request.GetKinds(), kind)) &&
			(verdict == 0 || entry.Command != nil && verdictMessage(entry.Command.Verdict) == verdict) &&
			(refused || !request.GetRefused()) &&
			// The text may have been copied from the log, escapes and all.
			(strings.Contains(text, request.GetContains()) || strings.Contains(termsafe.Line(text), request.GetContains()))
	}
}

func gistOf(entry store.Entry) (kind, text string, refused bool) {
	switch {
	case entry.Command != nil:
		return "command", entry.Command.Command, entry.Command.Refused
	case entry.Approval != nil:
		return "approval", entry.Approval.Subject, !entry.Approval.Approved
	case entry.Step != nil:
		return "step", entry.Step.Label, false
	case entry.Effect != nil:
		return "effect", entry.Effect.What + " " + entry.Effect.Host, !entry.Effect.Sent
	case entry.Network != nil:
		return "network", entry.Network.Host, !entry.Network.Allowed
	}
	return "", "", false
}

func entryMessage(entry store.Entry) *parcaiv1.LogEntry {
	line := termsafe.Line
	message := &parcaiv1.LogEntry{Id: entry.ID, UnixMs: entry.Time.UnixMilli(), Project: entry.Project, Session: line(entry.Session)}
	approval, step, effect, decision := entry.Approval, entry.Step, entry.Effect, entry.Network
	switch {
	case entry.Command != nil:
		message.Event = &parcaiv1.LogEntry_Command{Command: commandRecordMessage(entry.Command)}
	case approval != nil:
		message.Event = &parcaiv1.LogEntry_Approval{Approval: &parcaiv1.ApprovalRecord{
			Kind:    promptKindMessage(approval.Kind),
			Subject: line(approval.Subject), Title: line(approval.Title), Approved: approval.Approved,
			Remembered: approval.Remembered, By: line(approval.By), Pid: int32(approval.PID),
		}}
	case step != nil:
		message.Event = &parcaiv1.LogEntry_Step{Step: &parcaiv1.StepRecord{Action: line(step.Action), Step: step.Step, Count: step.Count, Label: line(step.Label)}}
	case effect != nil:
		message.Event = &parcaiv1.LogEntry_Effect{Effect: &parcaiv1.EffectRecord{
			Kind: line(string(effect.Kind)), What: line(effect.What), Host: line(effect.Host), Sent: effect.Sent,
			By: line(effect.By), Pid: int32(effect.PID), WithCommand: effect.WithCommand, Command: line(effect.Command),
		}}
	case decision != nil:
		message.Event = &parcaiv1.LogEntry_Network{Network: &parcaiv1.NetworkDecision{
			Host: line(decision.Host), Port: uint32(decision.Port), Allowed: decision.Allowed,
			Rule: line(decision.Rule), Secrets: each(decision.Secrets, line),
		}}
	}
	return message
}

func commandRecordMessage(command *store.CommandRecord) *parcaiv1.CommandRecord {
	line := termsafe.Line
	return &parcaiv1.CommandRecord{
		Command: line(command.Command), Cwd: []byte(command.Cwd), Verdict: verdictMessage(command.Verdict), Findings: each(command.Findings, line),
		Reviews: each(command.Reviews, func(review store.ModelReview) *parcaiv1.ModelReview {
			return &parcaiv1.ModelReview{Gate: line(review.Gate), Result: line(review.Result), Reason: line(review.Reason), Model: line(review.Model)}
		}),
		AnsweredBy: line(command.AnsweredBy), Refused: command.Refused, Escalated: command.Escalated, ByAgent: command.ByAgent,
		NotStarted: !command.Started(),
		ExitCode:   int32(command.ExitCode), DurationMs: uint64(max(0, command.Duration.Milliseconds())),
		Hosts: each(command.Hosts, line), Secrets: each(command.Secrets, line), Checkpoint: command.Checkpoint, Step: command.Step,
		Risk: parcaiv1.Risk(parcaiv1.Risk_value["RISK_"+strings.ToUpper(command.Risk)]), Intent: line(command.Intent),
	}
}
