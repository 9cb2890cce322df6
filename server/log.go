package server

import (
	"slices"

	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/store"
)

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
