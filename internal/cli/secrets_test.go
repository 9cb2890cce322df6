package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (s *stage) Secrets(_ context.Context, request *parcaiv1.SecretsRequest) (*parcaiv1.SecretsResponse, error) {
	if len(request.GetEnviron()) == 0 {
		return &parcaiv1.SecretsResponse{}, nil
	}
	return &parcaiv1.SecretsResponse{Secrets: []*parcaiv1.Secret{
		{Name: "A", Source: []byte(".env\x1b"), Hosts: []string{"a.test", "b.test"}, Bodies: true},
		{Name: "B", Source: []byte("environment"), Unswappable: "it signs requests"},
		{Name: "C", Source: []byte("environment")},
	}}, nil
}

// Log answers with the request in a rule, and then with a second page.
func (s *stage) Log(request *parcaiv1.LogRequest, stream parcaiv1.Parcai_LogServer) error {
	for i, decision := range []*parcaiv1.NetworkDecision{
		{Host: "::1", Port: 80, Rule: fmt.Sprint(request.GetLimit(), request.GetAllProjects())},
		{Host: "a.test", Port: 443, Allowed: true, Secrets: []string{"A\x1b"}},
	} {
		entry := &parcaiv1.LogEntry{Id: uint64(i + 1), Project: []byte("/p"), Session: "default", Event: &parcaiv1.LogEntry_Network{Network: decision}}
		if err := stream.Send(&parcaiv1.LogResponse{Entries: []*parcaiv1.LogEntry{entry}}); err != nil {
			return err
		}
	}
	return nil
}

func TestSecretsAndLog(t *testing.T) {
	s := newStage(t)
	for _, test := range []struct {
		args, stderr string
		stdout       []string
	}{
		{"secrets", "masking is off", []string{"a.test, b.test (in bodies too)\n", "  cannot be swapped: it signs requests\n", "no host; bind it"}},
		{"secrets --json", "", []string{`"masking":false`, `{"bodies":false,"hosts":[],"kept":"","name":"C","source":"environment","unmasked":false,"unswappable":""}`}},
		{"log", "", []string{"  default  refused  [::1]:80  (100 false)\n", "allowed  a.test:443  sent A"}},
		{"log -n 2 --all", "", []string{"  /p  default  refused  [::1]:80  (2 true)\n"}},
		{"log --json", "", []string{"}\n" + `{"allowed":true,"host":"a.test","id":2,"kind":"network","port":443,"project":"/p"`}},
	} {
		p := s.parcaictl(strings.Fields(test.args)...).begin()
		p.expect(0, test.stderr)
		for _, want := range test.stdout {
			if got := p.stdout.String(); !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
				t.Errorf("%s printed %q, want %q", test.args, got, want)
			}
		}
	}
}

func TestSecretsFlagReachesTheDaemon(t *testing.T) {
	s := newStage(t)
	s.parcaictl("exec", "--secrets", "true").begin()
	if !s.accept().start.GetFlags().GetSecrets() {
		t.Error("the flag was dropped")
	}
}
