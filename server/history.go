package server

import (
	"bufio"
	"context"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/session"
)

// past opens the steps that answer a query, for a reader who stands where a command with
// these flags would. The session's lock is free again when it returns. A session that was never used gives nil.
func (s *service) past(ctx context.Context, t command.Target, flags *parcaiv1.Flags, query clone.Query) (past *clone.Past, notices []problem.Notice, err error) {
	reader, err := s.Policy(t, flagsOf(flags))
	if err != nil {
		return nil, nil, err
	}
	for _, denied := range reader.Deny {
		query.Denied = append(query.Denied, denied.Path, command.ResolveLinks(denied.Path))
	}
	query.Home, query.Confined = command.ResolveLinks(t.Home), flags != nil
	query.Protected = plan.Protected(s.PlanInput(t, reader, nil))
	query.SecretFiles, query.Bindings = reader.SecretFiles, session.BindingsOf(reader)
	notices, err = s.readHistory(ctx, t, func(c *clone.Clone) (err error) {
		past, err = c.Past(query)
		return err
	})
	if err != nil && past != nil {
		past.Close()
		past = nil
	}
	if err == nil && past == nil && query.Step != 0 {
		err = clone.NoSuchStep(query.Step)
	}
	return past, notices, err
}

func (s *service) History(request *parcaiv1.HistoryRequest, stream parcaiv1.Parcai_HistoryServer) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	past, notices, err := s.past(stream.Context(), t, request.GetFlags(), clone.Query{Paths: paths, Limit: int(request.GetLimit())})
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		return stream.Send(&parcaiv1.HistoryResponse{Notices: []*parcaiv1.Notice{notice}})
	})
	if past == nil {
		return err
	}
	defer past.Close()
	return past.List(func(summaries []clone.Summary) error {
		for _, page := range historyPages(past, summaries) {
			if err := stream.Send(page); err != nil {
				return err
			}
		}
		return stream.Context().Err()
	})
}

// historyPages tells of a damaged step in a notice, since nothing says whether it changed the paths.
func historyPages(past *clone.Past, summaries []clone.Summary) (pages []*parcaiv1.HistoryResponse) {
	const pageBytes = 256 << 10
	size := 0
	for _, summary := range summaries {
		if len(pages) == 0 || size > pageBytes {
			pages, size = append(pages, &parcaiv1.HistoryResponse{}), 0
		}
		page := pages[len(pages)-1]
		if summary.Damage != nil {
			page.Notices = append(page.Notices, noticeMessage(problem.Notice{Message: summary.Damage.Error()}))
			continue
		}
		step := summaryMessage(past, summary)
		page.Steps, size = append(page.Steps, step), size+proto.Size(step)
	}
	return pages
}

func summaryMessage(past *clone.Past, summary clone.Summary) *parcaiv1.Step {
	const maxPaths, maxBytes = 1000, 1 << 20
	summary.Label, summary.Others = past.Redact(summary.Label), each(summary.Others, past.Redact)
	step, size := stepMessage(&summary.Step), 0
	for _, path := range summary.Paths[:min(len(summary.Paths), maxPaths)] {
		size += len(path)
		if size <= maxBytes {
			step.Paths = append(step.Paths, []byte(path))
		}
	}
	if summary.Counted {
		step.LinesAdded, step.LinesRemoved = new(uint64(summary.Added)), new(uint64(summary.Removed))
	}
	return step
}

func (s *service) Show(request *parcaiv1.ShowRequest, stream parcaiv1.Parcai_ShowServer) error {
	if request.GetStep() == 0 {
		return misuse{problem.New("name a step").Hint("`parcaictl history` shows the steps")}
	}
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	past, notices, err := s.past(stream.Context(), t, request.GetFlags(), clone.Query{Step: request.GetStep(), Paths: paths})
	var shown *clone.Shown
	if past != nil {
		defer past.Close()
		shown, err = past.Show()
	}
	first := &parcaiv1.ShowResponse{Notices: s.enclose(stream.Context(), t, notices)}
	if err != nil {
		_ = stream.Send(first) // The notices may say why.
		return err
	}
	first.Step = summaryMessage(past, shown.Summary)
	if err := stream.Send(first); err != nil {
		return err
	}
	patch := bufio.NewWriterSize(chunkWriter(func(chunk []byte) error { return stream.Send(&parcaiv1.ShowResponse{Patch: chunk}) }), chunkSize)
	if err := shown.Stream(patch); err != nil {
		return err
	}
	return patch.Flush()
}

func (s *service) streamPastFile(ctx context.Context, t command.Target, step uint64, paths []string, side clone.Side, to io.Writer) error {
	past, _, err := s.past(ctx, t, nil, clone.Query{Step: step, Paths: paths})
	if err != nil {
		return err
	}
	defer past.Close()
	shown, err := past.Show()
	if err != nil {
		return err
	}
	return shown.StreamVersion(to, side)
}
