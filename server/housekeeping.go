package server

import (
	"cmp"
	"context"
	"os"
	"runtime"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) ListSessions(context.Context, *parcaiv1.ListSessionsRequest) (*parcaiv1.ListSessionsResponse, error) {
	return &parcaiv1.ListSessionsResponse{Sessions: each(s.Sessions.List(), sessionMessage)}, nil
}

// namedSession takes an id before a name, since an id needs no project.
func (s *service) namedSession(request *parcaiv1.Target, idOrName string) (*session.Session, error) {
	if found := s.Sessions.ByID(idOrName); found != nil {
		return found, nil
	}
	t, err := s.resolve(request)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(idOrName, t.Session)
	if session.CheckName(name) == nil {
		if found := s.Sessions.Find(t.Project, name); found != nil {
			return found, nil
		}
	}
	return nil, problem.New("%s has no session %q", t.Project, name).Hint("`parcaictl session list` shows them")
}

func (s *service) StopSession(ctx context.Context, request *parcaiv1.StopSessionRequest) (*parcaiv1.StopSessionResponse, error) {
	found, err := s.namedSession(request.GetTarget(), request.GetSession())
	if err == nil {
		err = found.Stop(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &parcaiv1.StopSessionResponse{Session: sessionMessage(found.Info())}, nil
}

func (s *service) RemoveSession(ctx context.Context, request *parcaiv1.RemoveSessionRequest) (*parcaiv1.RemoveSessionResponse, error) {
	found, err := s.namedSession(request.GetTarget(), request.GetSession())
	if err == nil {
		err = s.Sessions.Remove(ctx, found, request.GetForce())
	}
	if err != nil {
		return nil, err
	}
	return &parcaiv1.RemoveSessionResponse{Session: sessionMessage(found.Info())}, nil
}

func (s *service) GetDaemon(context.Context, *parcaiv1.GetDaemonRequest) (*parcaiv1.GetDaemonResponse, error) {
	response := &parcaiv1.GetDaemonResponse{
		Version: version.String(), Pid: int32(os.Getpid()), StartedUnixMs: s.started.UnixMilli(),
		Socket: []byte(s.Dir.Socket()), Log: []byte(s.Dir.Log()), Goroutines: uint32(runtime.NumGoroutine()),
	}
	for _, info := range s.Sessions.List() {
		response.Sandboxes += uint32(info.Sandboxes)
		response.Commands += uint32(info.Commands)
	}
	return response, nil
}

func (s *service) StopDaemon(context.Context, *parcaiv1.StopDaemonRequest) (*parcaiv1.StopDaemonResponse, error) {
	s.stop()
	return &parcaiv1.StopDaemonResponse{Pid: int32(os.Getpid())}, nil
}
