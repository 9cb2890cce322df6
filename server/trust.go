package server

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) Trust(ctx context.Context, request *parcaiv1.TrustRequest) (*parcaiv1.TrustResponse, error) {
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
		if _, err := s.acceptGrants(ctx, t, grants, session.Approval{Given: inbox.ByCaller}); err != nil {
			return nil, err
		}
	}
	trusted, err := s.isTrusted(t, grants)
	return &parcaiv1.TrustResponse{
		File: []byte(filepath.Join(t.project, policy.ProjectFile)), Grants: each(grants.Lines, termsafe.Line), Digest: grants.Digest, Trusted: trusted,
	}, err
}

// acceptGrants trusts a project's file if the approval, which says who is asked, is given.
func (s *service) acceptGrants(ctx context.Context, t target, grants policy.Grants, approval session.Approval) (bool, error) {
	approval.Subject, approval.Title = grants.File, secrets.Redact(strings.Join(grants.Lines, "; "), nil, nil)
	approval.Prompt = inbox.Prompt{
		Kind: inbox.Trust, Title: grants.File + " asks for more than a sandbox has by default:", Details: grants.Lines, Question: "Trust it until it changes?",
	}
	answer, err := s.sessions.Ensure(t.project, t.name).Approve(ctx, approval)
	if err == nil && answer.Yes {
		err = s.store.SetTrusted(t.project, grants.Digest)
	}
	return err == nil && answer.Yes, err
}
