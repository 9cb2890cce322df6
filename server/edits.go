package server

import (
	"context"

	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) BeginEdit(ctx context.Context, request *parcaiv1.BeginEditRequest) (*parcaiv1.EditResponse, error) {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return nil, err
	}
	if request.GetId() == "" || len(paths) == 0 {
		return nil, misuse{problem.New("an edit needs an `id` and `paths`")}
	}
	resolved, err := s.plainPolicy(t)
	if err != nil {
		return nil, err
	}
	if resolved.Backend, err = s.Sessions.ChooseBackend(resolved); err != nil {
		return nil, err
	}
	edit := session.Edit{ID: request.GetId(), Label: request.GetLabel(), Turn: request.GetTurn(), Files: paths}
	edit.ScratchFolder = scratchFolderOf(t, request.GetScratchFolder())
	found := s.Sessions.Ensure(t.Project, t.Session)
	begin := found.BeginEdit
	if request.GetOnlyReads() {
		begin = found.BeginRead
	}
	notices, err := begin(ctx, s.PlanInput(t, resolved, nil), edit)
	if err != nil {
		return nil, err
	}
	return &parcaiv1.EditResponse{Notices: s.enclose(ctx, t, notices)}, nil
}

func (s *service) EndEdit(ctx context.Context, request *parcaiv1.EndEditRequest) (*parcaiv1.EditResponse, error) {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return nil, err
	}
	found := s.Sessions.Find(t.Project, t.Session)
	if found == nil {
		return nil, session.ErrNoEdit
	}
	step, notices, err := found.EndEdit(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	return &parcaiv1.EditResponse{Step: step, Notices: s.enclose(ctx, t, notices)}, nil
}
