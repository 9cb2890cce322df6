package server

import (
	"context"
	"path/filepath"

	"github.com/parcai/parcai/internal/hostrule"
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
		if err := s.Store.SetTrusted(t.Project, ""); err != nil {
			return nil, err
		}
	}
	layers, trusted, err := s.Layers(t)
	if err != nil {
		return nil, err
	}
	grants := layers.Grants()
	if digest := request.GetAcceptDigest(); digest != "" && !request.GetRevoke() {
		if digest != grants.Digest {
			return nil, problem.New("%s changed after its grants were shown", policy.ProjectFile).Hint("run `parcaictl trust` again")
		}
		if trusted, err = s.AcceptGrants(ctx, t, grants, session.Approval{Given: inbox.ByCaller}); err != nil {
			return nil, err
		}
	}
	return &parcaiv1.TrustResponse{
		File: []byte(filepath.Join(t.Project, policy.ProjectFile)), Grants: each(grants.Lines, termsafe.Line), Digest: grants.Digest, Trusted: trusted,
	}, nil
}

func (s *service) Secrets(_ context.Context, request *parcaiv1.SecretsRequest) (*parcaiv1.SecretsResponse, error) {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return nil, err
	}
	resolved, err := s.plainPolicy(t)
	if err != nil {
		return nil, err
	}
	input := s.PlanInput(t, resolved, toStrings(request.GetEnviron()))
	found, notices, err := s.Sessions.Secrets(input)
	response := &parcaiv1.SecretsResponse{Masking: resolved.Masks(), Mode: "off", Secrets: each(found, secretMessage), Notices: each(notices, noticeMessage)}
	if resolved.Secrets {
		response.Mode = "all"
	} else if resolved.AutoSecrets {
		response.Mode = "auto"
	}
	return response, err
}

func secretMessage(secret secrets.Secret) *parcaiv1.Secret {
	return &parcaiv1.Secret{
		Name: termsafe.Line(secret.Name), Source: []byte(secret.Source), Hosts: each(secret.Hosts, hostrule.Rule.String),
		Bodies: secret.Bodies, Unswappable: termsafe.Line(secret.Unswappable), Unmasked: secret.Kept != "", Kept: termsafe.Line(secret.Kept),
		Bindable: secret.Bindable(),
	}
}
