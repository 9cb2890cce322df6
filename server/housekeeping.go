package server

import (
	"cmp"
	"context"
	"os"
	"runtime"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) ListSessions(ctx context.Context, request *parcaiv1.ListSessionsRequest) (*parcaiv1.ListSessionsResponse, error) {
	infos := s.Sessions.List()
	messages := each(infos, sessionMessage)
	if request.GetUsage() {
		for i, usage := range s.Sessions.Usages(ctx, infos) {
			messages[i].Usage = usageMessage(usage)
		}
	}
	return &parcaiv1.ListSessionsResponse{Sessions: messages}, nil
}

func usageMessage(usage session.Usage) *parcaiv1.SessionUsage {
	return &parcaiv1.SessionUsage{
		Bytes: usage.Size.Bytes, BytesPartial: usage.Size.Partial, Staged: usage.Staged, StagedCount: usage.StagedCount,
		Processes: uint32(usage.Processes), Ports: each(usage.Ports, func(port uint16) uint32 { return uint32(port) }),
	}
}

func (s *service) PruneSessions(ctx context.Context, request *parcaiv1.PruneSessionsRequest) (*parcaiv1.PruneSessionsResponse, error) {
	all, err := s.Sessions.Prune(ctx, session.PruneOptions{DryRun: request.GetDryRun(), History: request.GetHistory(), Conversations: request.GetConversations()})
	return &parcaiv1.PruneSessionsResponse{Sessions: each(all, func(pruned session.Pruned) *parcaiv1.PrunedSession {
		message := &parcaiv1.PrunedSession{Session: sessionMessage(pruned.Info), Kept: termsafe.Line(pruned.Kept), Loses: pruned.Loses}
		if pruned.Kept == "" {
			message.Session.Usage = usageMessage(session.Usage{Size: pruned.Size})
		}
		return message
	})}, err
}

func (s *service) Locate(_ context.Context, request *parcaiv1.LocateRequest) (*parcaiv1.LocateResponse, error) {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return nil, err
	}
	resolved, err := s.plainPolicy(t)
	if err != nil {
		return nil, err
	}
	// The files of a session can be found on a host that can no longer run it.
	resolved.Backend, _ = s.Sessions.ChooseBackend(resolved)
	paths := each(toStrings(request.GetPaths()), t.Abs)
	found, err := s.Sessions.Locate(s.PlanInput(t, resolved, toStrings(request.GetEnviron())), paths)
	return &parcaiv1.LocateResponse{Locations: each(found, func(at session.Location) *parcaiv1.Location {
		return &parcaiv1.Location{Path: []byte(at.Path), HostPath: []byte(at.HostPath), Area: at.Area, Exists: at.Exists, Note: at.Note}
	})}, err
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
