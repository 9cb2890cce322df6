package server

import (
	"bufio"
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/events"
)

// chunkSize keeps a framed message inside gRPC's pooled 32 KiB buffers.
const chunkSize = 32<<10 - 64

// read runs work on the target's clone. A session that was never used has nothing to work on.
func (s *service) read(ctx context.Context, t command.Target, work func(*clone.Clone) error) ([]problem.Notice, error) {
	found := s.Sessions.Find(t.Project, t.Session)
	if found == nil {
		return s.Sessions.LeftBehind(t.Project), nil
	}
	return found.Read(ctx, work)
}

// readHistory is read for work that needs every step recorded.
func (s *service) readHistory(ctx context.Context, t command.Target, work func(*clone.Clone) error) ([]problem.Notice, error) {
	found := s.Sessions.Find(t.Project, t.Session)
	if found == nil {
		return s.Sessions.LeftBehind(t.Project), nil
	}
	return found.ReadHistory(ctx, work)
}

// deliver sends the notices that a call about the target's session returned.
func (s *service) deliver(t command.Target, notices []problem.Notice, send func(*parcaiv1.Notice) error) {
	s.Sessions.Deliver(t.Project, t.Session, notices, func(notice problem.Notice) error { return send(noticeMessage(notice)) })
}

// enclose is deliver for a call whose one answer is about to be sent.
func (s *service) enclose(ctx context.Context, t command.Target, notices []problem.Notice) (messages []*parcaiv1.Notice) {
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		messages = append(messages, notice)
		return ctx.Err()
	})
	return messages
}

func (s *service) Status(request *parcaiv1.StatusRequest, stream parcaiv1.Parcai_StatusServer) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	status, notices, err := s.status(stream.Context(), t, paths)
	if err != nil {
		return err
	}
	if request.GetLeaveNotices() {
		notices = nil
	}
	page := &parcaiv1.StatusResponse{
		Project: []byte(t.Project), Revision: status.Revision, Notices: s.enclose(stream.Context(), t, notices),
		OtherSessions: s.Sessions.OthersWithWork(t.Project, t.Session),
		GitFolders:    gitFolderMessages(status.GitFolders),
	}
	const pageBytes, changeOverhead = 256 << 10, 64
	size := 0
	for _, change := range status.Changes {
		size += len(change.Path) + len(change.GitFolder) + len(change.Fold.Top) + len(change.RenamedFrom) + len(change.RenamedTo) + changeOverhead
		if size > pageBytes {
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
	var reader policy.Policy
	if request.GetFlags() != nil {
		if reader, err = s.Policy(t, flagsOf(request.GetFlags())); err != nil {
			return err
		}
	}
	var diff *clone.Diff
	notices, err := s.read(stream.Context(), t, func(c *clone.Clone) (err error) {
		prepare := c.Diff
		if request.GetSkipIgnored() {
			prepare = c.DiffUnignored
		}
		if diff, err = prepare(paths); err != nil {
			return err
		}
		return checkReader(reader, t.Project, diff.Paths(), c.Masking())
	})
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		return stream.Send(&parcaiv1.DiffResponse{Notices: []*parcaiv1.Notice{notice}})
	})
	if diff != nil {
		defer diff.Close()
	}
	if diff == nil || err != nil {
		return err
	}
	return sendDiff(diff, request.GetStat(), stream)
}

func sendDiff(diff *clone.Diff, asStat bool, stream parcaiv1.Parcai_DiffServer) error {
	if diff.Skipped > 0 {
		if err := stream.Send(&parcaiv1.DiffResponse{Skipped: uint64(diff.Skipped)}); err != nil {
			return err
		}
	}
	if asStat {
		return diff.Stat(func(file clone.FileStat) error {
			return stream.Send(&parcaiv1.DiffResponse{Stat: &parcaiv1.FileStat{
				Path: []byte(file.Path), RenamedFrom: []byte(file.From), Added: uint64(file.Added), Removed: uint64(file.Removed), Binary: file.Binary,
			}})
		})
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
	if side == clone.BaseSide && request.GetStep() != 0 {
		return misuse{problem.New("a step has no base, only SIDE_HOST before it and SIDE_CLONE after")}
	}
	t, paths, err := s.resolveWithPaths(request.GetTarget(), [][]byte{request.GetPath()})
	if err != nil {
		return err
	}
	content := chunkWriter(func(chunk []byte) error { return stream.Send(&parcaiv1.GetFileResponse{Content: chunk}) })
	if request.GetStep() != 0 {
		return s.streamPastFile(stream.Context(), t, request.GetStep(), paths, side, content)
	}
	diff := &clone.Diff{}
	if _, err = s.read(stream.Context(), t, func(c *clone.Clone) (err error) {
		diff, err = c.Diff(paths)
		return err
	}); err != nil {
		return err
	}
	defer diff.Close()
	path, err := filepath.Rel(t.Project, paths[0])
	if err != nil {
		return err
	}
	return diff.StreamVersion(content, path, side)
}

func (s *service) GetHunks(request *parcaiv1.GetHunksRequest, stream parcaiv1.Parcai_GetHunksServer) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), [][]byte{request.GetPath()})
	if err != nil {
		return err
	}
	var hunks [][]byte
	if _, err = s.read(stream.Context(), t, func(c *clone.Clone) (err error) {
		hunks, err = c.Hunks(paths[0])
		return err
	}); err != nil {
		return err
	}
	for i, text := range hunks {
		send := chunkWriter(func(chunk []byte) error {
			return stream.Send(&parcaiv1.GetHunksResponse{Hunk: uint32(i + 1), Text: chunk})
		})
		if _, err := send.Write(text); err != nil {
			return err
		}
	}
	return nil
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
	notices, err := s.readHistory(ctx, t, func(c *clone.Clone) error {
		const maxListed, maxPaths = 20, 200
		c.NoticeDamagedSteps()
		for i, step := range slices.DeleteFunc(c.Steps(), func(step timeline.Step) bool { return !step.Stands() }) {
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

// checkReader refuses a patch of changes that were staged under a wider policy than its
// reader's. The paths are relative to the project.
func checkReader(reader policy.Policy, project string, paths []string, masking bool) error {
	if len(paths) > 0 && reader.Secrets && !masking {
		return problem.New("these changes were staged without --secrets, so their patch could show real secrets").
			Hint("that masking begins with the first command; run one, then ask again")
	}
	for _, denied := range reader.Deny {
		resolved, link := command.ResolveLinks(denied.Path), filepath.Join(command.ResolveLinks(filepath.Dir(denied.Path)), filepath.Base(denied.Path))
		for _, path := range paths {
			if full := filepath.Join(project, path); relpath.MayHold(denied.Path, full) || relpath.MayHold(resolved, full) || relpath.MayHold(link, full) {
				return problem.New("%s is denied, and has a change that was staged without that denial", path).Hint("name only the other paths")
			}
		}
	}
	return nil
}

func (s *service) Subscribe(request *parcaiv1.SubscribeRequest, stream parcaiv1.Parcai_SubscribeServer) error {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return err
	}
	ctx, cancel := s.untilStopping(stream.Context())
	defer cancel()
	queue := s.Sessions.Events.Subscribe(ctx, t.Project, t.Session)
	queue.Add(events.Event{StagedMoved: true})
	var last *parcaiv1.StagedChanges
	for event := range queue.Until(ctx.Done()) {
		response := &parcaiv1.SubscribeResponse{Message: &parcaiv1.SubscribeResponse_Notice{Notice: noticeMessage(event.Notice)}}
		if event.StagedMoved {
			staged, err := s.stagedChanges(ctx, t)
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			if proto.Equal(staged, last) {
				continue
			}
			last, response.Message = staged, &parcaiv1.SubscribeResponse_Staged{Staged: staged}
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *service) stagedChanges(ctx context.Context, t command.Target) (*parcaiv1.StagedChanges, error) {
	// Its end leaves the session's notices to the next call.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	status, _, err := s.status(ctx, t, nil)
	return &parcaiv1.StagedChanges{Revision: status.Revision, Count: uint64(len(status.Changes))}, err
}

func (s *service) status(ctx context.Context, t command.Target, paths []string) (status clone.Status, notices []problem.Notice, err error) {
	notices, err = s.read(ctx, t, func(c *clone.Clone) (err error) {
		status, err = c.Status(paths)
		return err
	})
	return status, notices, err
}
