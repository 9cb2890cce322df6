package server

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/termsafe"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) Trust(_ context.Context, request *parcaiv1.TrustRequest) (*parcaiv1.TrustResponse, error) {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return nil, err
	}
	// First, so that a file that no longer reads can lose its trust too.
	if request.GetRevoke() {
		if err := s.store.SetTrusted(t.project, ""); err != nil {
			return nil, err
		}
	}
	layers, err := s.loadLayers(t)
	if err != nil {
		return nil, err
	}
	grants := layers.Grants()
	if digest := request.GetAcceptDigest(); digest != "" && !request.GetRevoke() {
		if digest != grants.Digest {
			return nil, problem.New("%s changed after its grants were shown", policy.ProjectFile).Hint("run `parcaictl trust` again")
		}
		if err := s.store.SetTrusted(t.project, digest); err != nil {
			return nil, err
		}
	}
	trusted, err := s.isTrusted(t, grants)
	return &parcaiv1.TrustResponse{
		File: []byte(filepath.Join(t.project, policy.ProjectFile)), Grants: each(grants.Lines, termsafe.Line), Digest: grants.Digest, Trusted: trusted,
	}, err
}

func (s *service) ListSessions(context.Context, *parcaiv1.ListSessionsRequest) (*parcaiv1.ListSessionsResponse, error) {
	return &parcaiv1.ListSessionsResponse{Sessions: each(s.sessions.List(), sessionMessage)}, nil
}

// namedSession takes an id before a name, since an id needs no project.
func (s *service) namedSession(request *parcaiv1.Target, idOrName string) (*session.Session, error) {
	if found := s.sessions.ByID(idOrName); found != nil {
		return found, nil
	}
	t, err := s.resolve(request)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(idOrName, t.name)
	if session.CheckName(name) == nil {
		if found := s.sessions.Find(t.project, name); found != nil {
			return found, nil
		}
	}
	return nil, problem.New("%s has no session %q", t.project, name).Hint("`parcaictl session list` shows them")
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
		err = s.sessions.Remove(ctx, found, request.GetForce())
	}
	if err != nil {
		return nil, err
	}
	return &parcaiv1.RemoveSessionResponse{Session: sessionMessage(found.Info())}, nil
}

func (s *service) GetDaemon(context.Context, *parcaiv1.GetDaemonRequest) (*parcaiv1.GetDaemonResponse, error) {
	response := &parcaiv1.GetDaemonResponse{
		Version: version.String(), Pid: int32(os.Getpid()), StartedUnixMs: s.started.UnixMilli(),
		Socket: []byte(s.dir.Socket()), Log: []byte(s.dir.Log()),
	}
	for _, info := range s.sessions.List() {
		response.Sandboxes += uint32(info.Sandboxes)
		response.Commands += uint32(info.Commands)
	}
	return response, nil
}

func (s *service) StopDaemon(context.Context, *parcaiv1.StopDaemonRequest) (*parcaiv1.StopDaemonResponse, error) {
	s.stop()
	return &parcaiv1.StopDaemonResponse{Pid: int32(os.Getpid())}, nil
}
