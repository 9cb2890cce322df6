package server

import (
	"context"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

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
	return &parcaiv1.SecretsResponse{Masking: input.Policy.Secrets, Secrets: each(found, secretMessage), Notices: each(notices, noticeMessage)}, err
}

func secretMessage(secret secrets.Secret) *parcaiv1.Secret {
	return &parcaiv1.Secret{
		Name: termsafe.Line(secret.Name), Source: []byte(secret.Source), Hosts: each(secret.Hosts, hostrule.Rule.String),
		Bodies: secret.Bodies, Unswappable: termsafe.Line(secret.Unswappable),
	}
}
