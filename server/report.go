package server

import (
	"context"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/audit"
	"github.com/parcai/parcai/store"
)

func (s *service) Report(ctx context.Context, request *parcaiv1.ReportRequest) (*parcaiv1.ReportResponse, error) {
	period := &parcaiv1.LogRequest{
		Target: request.GetTarget(), AllProjects: request.GetAllProjects(),
		SinceUnixMs: request.GetSinceUnixMs(), UntilUnixMs: request.GetUntilUnixMs(),
	}
	project, err := s.loggedProject(period)
	if err != nil {
		return nil, err
	}
	var tally audit.Tally
	err = s.store.Read(ctx, store.Query{Match: logFilter(period, project)}, func(page []store.Entry) error {
		for _, entry := range page {
			tally.Add(entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	summary := tally.Summary()
	response := reportMessage(summary)
	if request.GetHtml() {
		response.Html, err = audit.Page(summary, project)
	}
	return response, err
}

func reportMessage(sum audit.Summary) *parcaiv1.ReportResponse {
	count := func(c audit.Count) *parcaiv1.Count { return &parcaiv1.Count{Name: c.Name, Count: c.Count} }
	message := &parcaiv1.ReportResponse{
		Commands: sum.Commands, Run: sum.Run, Review: sum.Review, Ask: sum.Ask,
		Refused: sum.Refused, Failed: sum.Failed, Escalated: sum.Escalated,
		Approved: sum.Approved, Denied: sum.Denied, Applies: sum.Applies, Discards: sum.Discards, Undos: sum.Undos,
		Projects: each(sum.Projects, count), Reviews: each(sum.Reviews, count), Secrets: each(sum.Secrets, count),
		AllowedHosts: each(sum.AllowedHosts, count), RefusedHosts: each(sum.RefusedHosts, count),
		Notable: each(sum.Notable, entryMessage),
	}
	if !sum.First.IsZero() {
		message.FirstUnixMs, message.LastUnixMs = sum.First.UnixMilli(), sum.Last.UnixMilli()
	}
	return message
}
