package server

import (
	"context"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/store"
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
	input := s.planInput(t, resolved, toStrings(request.GetEnviron()))
	found, notices, err := s.sessions.Secrets(input)
	return &parcaiv1.SecretsResponse{Masking: input.Policy.Secrets, Secrets: each(found, secretMessage), Notices: each(notices, noticeMessage)}, err
}

// plainPolicy is that of a command with no flags.
func (s *service) plainPolicy(t target) (policy.Policy, error) {
	layers, err := s.loadLayers(t)
	if err != nil {
		return policy.Policy{}, err
	}
	trusted, err := s.isTrusted(t, layers.Grants())
	if err != nil {
		return policy.Policy{}, err
	}
	return layers.Resolve(policy.Flags{Secrets: s.isMasking(t)}, trusted)
}

func secretMessage(secret secrets.Secret) *parcaiv1.Secret {
	return &parcaiv1.Secret{
		Name: termsafe.Line(secret.Name), Source: []byte(secret.Source), Hosts: each(secret.Hosts, hostrule.Rule.String),
		Bodies: secret.Bodies, Unswappable: termsafe.Line(secret.Unswappable),
	}
}

func (s *service) Log(request *parcaiv1.LogRequest, stream parcaiv1.Parcai_LogServer) error {
	const pageEntries = 200
	var project string
	if !request.GetAllProjects() {
		t, err := s.resolve(request.GetTarget())
		if err != nil {
			return err
		}
		project = t.project
	}
	entries, err := s.store.Entries(project, int(request.GetLimit()))
	if err != nil {
		return err
	}
	for page := range slices.Chunk(entries, pageEntries) {
		if err := stream.Send(&parcaiv1.LogResponse{Entries: each(page, entryMessage)}); err != nil {
			return err
		}
	}
	return nil
}

func entryMessage(entry store.Entry) *parcaiv1.LogEntry {
	message := &parcaiv1.LogEntry{Id: entry.ID, UnixMs: entry.Time.UnixMilli(), Project: entry.Project, Session: entry.Session}
	if decision := entry.Network; decision != nil {
		message.Event = &parcaiv1.LogEntry_Network{Network: &parcaiv1.NetworkDecision{
			Host: termsafe.Line(decision.Host), Port: uint32(decision.Port), Allowed: decision.Allowed,
			Rule: termsafe.Line(decision.Rule), Secrets: each(decision.Secrets, termsafe.Line),
		}}
	}
	return message
}
