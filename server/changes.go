package server

import (
	"bufio"
	"context"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// chunkSize keeps a framed message inside gRPC's pooled 32 KiB buffers.
const chunkSize = 32<<10 - 64

// withClone runs work on the target's clone. A session that was never used has nothing to work on.
func (s *service) withClone(ctx context.Context, t target, progress session.Progress, work func(*clone.Clone) error) ([]problem.Notice, error) {
	found := s.sessions.Find(t.project, t.name)
	if found == nil {
		return s.sessions.LeftBehind(t.project), nil
	}
	return found.WithClone(ctx, nil, progress, work)
}

// deliver sends the notices that a call about the target's session returned.
func (s *service) deliver(t target, notices []problem.Notice, send func(*parcaiv1.Notice) error) {
	s.sessions.Deliver(t.project, t.name, notices, func(notice problem.Notice) error { return send(noticeMessage(notice)) })
}

// enclose is deliver for a call whose one answer is about to be sent.
func (s *service) enclose(ctx context.Context, t target, notices []problem.Notice) (messages []*parcaiv1.Notice) {
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		messages = append(messages, notice)
		return ctx.Err()
	})
	return messages
}

func (s *service) resolveWithPaths(request *parcaiv1.Target, names [][]byte) (target, []string, error) {
	t, err := s.resolve(request)
	if err != nil {
		return t, nil, err
	}
	paths, err := t.paths(names)
	return t, paths, err
}

func (s *service) Status(request *parcaiv1.StatusRequest, stream parcaiv1.Parcai_StatusServer) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	var status clone.Status
	notices, err := s.withClone(stream.Context(), t, nil, func(c *clone.Clone) (err error) {
		status, err = c.Status(paths)
		return err
	})
	if err != nil {
		return err
	}
	if request.GetLeaveNotices() {
		notices = nil
	}
	page := &parcaiv1.StatusResponse{
		Project: []byte(t.project), Revision: status.Revision, Notices: s.enclose(stream.Context(), t, notices),
		GitFolders: each(status.GitFolders, func(folder clone.GitFolder) *parcaiv1.GitFolder {
			return &parcaiv1.GitFolder{Path: []byte(folder.Path), Summary: folder.Summary}
		}),
	}
	const pageBytes, changeOverhead = 256 << 10, 64
	size := 0
	for _, change := range status.Changes {
		if size += len(change.Path) + len(change.GitFolder) + changeOverhead; size > pageBytes {
			if err := stream.Send(page); err != nil {
				return err
			}
			page, size = &parcaiv1.StatusResponse{}, 0
		}
		page.Changes = append(page.Changes, changeMessage(change))
	}
	return stream.Send(page)
}

func (s *service) Diff(request *parcaiv1.DiffRequest, stream parcaiv1.Parcai_DiffServer) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	var reader *plan.Input
	if request.GetFlags() != nil {
		if reader, err = s.readerInput(t, request.GetFlags()); err != nil {
			return err
		}
	}
	var diff *clone.Diff
	notices, err := s.withClone(stream.Context(), t, nil, func(c *clone.Clone) (err error) {
		if diff, err = c.Diff(paths); err != nil || reader == nil {
			return err
		}
		return checkReader(*reader, diff.Paths(), c.Masking())
	})
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		return stream.Send(&parcaiv1.DiffResponse{Notices: []*parcaiv1.Notice{notice}})
	})
	if diff == nil {
		return err
	}
	defer diff.Close()
	if err != nil {
		return err
	}
	patch := bufio.NewWriterSize(chunkWriter(func(chunk []byte) error { return stream.Send(&parcaiv1.DiffResponse{Patch: chunk}) }), chunkSize)
	if err := diff.Stream(patch); err != nil {
		return err
	}
	return patch.Flush()
}

func (s *service) GetFile(request *parcaiv1.GetFileRequest, stream parcaiv1.Parcai_GetFileServer) error {
	side, named := sides[request.GetSide()]
	if !named {
		return misuse{problem.New("name a side")}
	}
	t, paths, err := s.resolveWithPaths(request.GetTarget(), [][]byte{request.GetPath()})
	if err != nil {
		return err
	}
	diff := &clone.Diff{}
	if _, err = s.withClone(stream.Context(), t, nil, func(c *clone.Clone) (err error) {
		diff, err = c.Diff(paths)
		return err
	}); err != nil {
		return err
	}
	defer diff.Close()
	path, err := filepath.Rel(t.project, paths[0])
	if err != nil {
		return err
	}
	return diff.StreamVersion(chunkWriter(func(chunk []byte) error { return stream.Send(&parcaiv1.GetFileResponse{Content: chunk}) }), path, side)
}

// chunkWriter sends what is written in messages of a bounded size.
type chunkWriter func(chunk []byte) error

func (send chunkWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := send(chunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *service) Timeline(ctx context.Context, request *parcaiv1.TimelineRequest) (*parcaiv1.TimelineResponse, error) {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return nil, err
	}
	response := &parcaiv1.TimelineResponse{}
	notices, err := s.withClone(ctx, t, nil, func(c *clone.Clone) error {
		const maxListed, maxPaths = 20, 200
		c.NoticeDamagedSteps()
		for i, step := range c.Timeline() {
			response.Steps = append(response.Steps, stepMessage(&step))
			if request.GetPaths() && i < maxListed {
				response.Steps[i].Paths = toBytes(c.PathsOf(step, maxPaths))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	response.Notices = s.enclose(ctx, t, notices)
	return response, nil
}
