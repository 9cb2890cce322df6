package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
	err = s.Store.Read(ctx, store.Query{Match: logFilter(period, project)}, func(page []store.Entry) error {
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
	message := &parcaiv1.ReportResponse{
		Commands: sum.Commands, Run: sum.Run, Review: sum.Review, Ask: sum.Ask, Unjudged: sum.Unjudged,
		Succeeded: sum.Succeeded, Failed: sum.Failed, ByAgent: sum.ByAgent, Refused: sum.Refused, NotStarted: sum.NotStarted, Escalated: sum.Escalated,
		Approved: sum.Approved, Denied: sum.Denied, Applies: sum.Applies, Discards: sum.Discards, Undos: sum.Undos,
		Pushed: sum.Pushed.Count(), Published: sum.Published.Count(), Deleted: sum.Deleted.Count(), NotSent: sum.NotSent.Count(),
	}
	noteCut := func(list string, entries, count uint64) {
		if entries > 0 {
			message.Cut = append(message.Cut, &parcaiv1.Cut{List: list, Entries: entries, Count: count})
		}
	}
	counts := func(list string, top audit.Ranking) []*parcaiv1.Count {
		noteCut(list, top.Cut, top.CutSum)
		return each(top.Counts, func(c audit.Count) *parcaiv1.Count { return &parcaiv1.Count{Name: c.Name, Count: c.Count} })
	}
	message.Projects, message.Reviews, message.Secrets = counts("projects", sum.Projects), counts("reviews", sum.Reviews), counts("secrets", sum.Secrets)
	message.AllowedHosts, message.RefusedHosts = counts("allowed_hosts", sum.AllowedHosts), counts("refused_hosts", sum.RefusedHosts)
	latest := func(list string, kept audit.Latest) []store.Entry {
		noteCut(list, kept.Cut, kept.Cut)
		return kept.Entries
	}
	message.Notable = each(inOrder(latest("refused", sum.Refusals), latest("notable", sum.Notable)), notableMessage)
	effects := inOrder(latest("pushed", sum.Pushed), latest("published", sum.Published), latest("deleted", sum.Deleted), latest("not_sent", sum.NotSent))
	message.Effects = each(effects, entryMessage)
	if !sum.First.IsZero() {
		message.FirstUnixMs, message.LastUnixMs = sum.First.UnixMilli(), sum.Last.UnixMilli()
	}
	return message
}

func inOrder(lists ...[]store.Entry) []store.Entry {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b store.Entry) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func notableMessage(entry store.Entry) *parcaiv1.LogEntry {
	message := entryMessage(entry)
	message.GetCommand().Lines = strings.Split(entry.Command.Command, "\n")
	return message
}
