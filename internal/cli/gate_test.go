package cli

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func hostPrompt(id string) *parcaiv1.Prompt {
	return &parcaiv1.Prompt{
		Id: id, Kind: parcaiv1.PromptKind_PROMPT_KIND_HOST, Title: "reaches " + id, Question: "Allow?",
		Command: []string{"curl\x1b[2J"}, Remember: "this host", Project: []byte("/p"), Session: "default",
	}
}

func (s *stage) Check(_ context.Context, request *parcaiv1.CheckRequest) (*parcaiv1.CheckResponse, error) {
	return &parcaiv1.CheckResponse{Verdict: parcaiv1.Verdict_VERDICT_ASK, Findings: []*parcaiv1.Finding{{Message: request.GetStart().GetRisk().String()}}}, nil
}

func (s *stage) Report(context.Context, *parcaiv1.ReportRequest) (*parcaiv1.ReportResponse, error) {
	return &parcaiv1.ReportResponse{LastUnixMs: 1, Commands: 3, Html: []byte("<html>")}, nil
}

func (s *stage) AnswerPrompt(_ context.Context, request *parcaiv1.AnswerPromptRequest) (*parcaiv1.AnswerPromptResponse, error) {
	return &parcaiv1.AnswerPromptResponse{Prompt: hostPrompt(request.GetAnswer().GetId())}, nil
}

// Watch closes the first of two prompts, unless it only lists.
func (s *stage) Watch(request *parcaiv1.WatchRequest, stream parcaiv1.Parcai_WatchServer) error {
	for _, id := range []string{"one", "two"} {
		_ = stream.Send(&parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_Prompt{Prompt: hostPrompt(id)}})
	}
	_ = stream.Send(&parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_CaughtUp{CaughtUp: &parcaiv1.CaughtUp{}}})
	if !request.GetOnce() {
		_ = stream.Send(&parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_PromptClosed{PromptClosed: &parcaiv1.PromptClosed{Id: "one", By: "caller"}}})
		<-stream.Context().Done()
	}
	return nil
}

func TestGateCommands(t *testing.T) {
	s := newStage(t)
	for args, want := range map[string]string{
		"check --risk high ls":   "ask: a person decides whether it runs\n\nRISK_HIGH\n",
		"check --json ls":        `"commands":[]`,
		"watch --once":           "prompt two  /p  session default\n",
		"watch --once --json":    `"event":"prompt"`,
		"approve one --remember": "Remembered for the session: this host",
		"deny one":               "denied prompt one",
		"report":                 "3: 0 succeeded",
		"report --format json":   `"notable":[]`,
		"report --html":          "<html>",
	} {
		p := s.parcaictl(strings.Fields(args)...).begin()
		p.expect(0, "")
		if got := p.stdout.String(); !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("%s printed %q, want %q", args, got, want)
		}
	}
	s.parcaictl("report", "--html", "-o", "page").begin().expect(0, "")
	if info, err := os.Stat(s.dir + "/page"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the page is %v (%v)", info, err)
	}
}

func TestPromptsWhileTheCommandHasTheTerminal(t *testing.T) {
	s := newStage(t)
	p := s.parcaictl("exec", "vim")
	screen := p.onTerminal()
	c := s.accept()
	c.begin()
	for _, id := range []string{"one", "two", "three"} {
		c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Prompt{Prompt: hostPrompt(id)}})
	}
	screen.see("  | curl\\x1b[2J")
	screen.see("[y/a/N]")
	screen.expectRaw(false)
	c.print("meanwhile")
	screen.press("y")
	screen.see("y")
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_PromptClosed{PromptClosed: &parcaiv1.PromptClosed{Id: "one", By: "timeout"}}})
	screen.see("has lapsed")
	screen.see("meanwhile")
	for _, keys := range []string{"a\n", "\x03"} {
		screen.see("[y/a/N]")
		screen.press(keys)
		answer := c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetAnswer() != nil }).GetAnswer()
		if want := keys == "a\n"; answer.GetYes() != want || answer.GetRemember() != want {
			t.Errorf("%q answered %v", keys, answer)
		}
	}
	screen.expectRaw(true)
	screen.press("q")
	c.awaitKeys("q")
	c.exit(&parcaiv1.Exit{})
	p.expect(0, "")
	screen.expectRaw(false)
}

func TestTypedAheadKeysDoNotAnswer(t *testing.T) {
	s := newStage(t)
	screen := s.parcaictl("exec", "true").onTerminal()
	c := s.accept()
	screen.press("y\n")
	screen.see("y\r\n")
	c.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Prompt{Prompt: hostPrompt("one")}})
	screen.see("[y/a/N]")
	screen.press("\n")
	if c.await(func(r *parcaiv1.ExecRequest) bool { return r.GetAnswer() != nil }).GetAnswer().GetYes() {
		t.Error("the answer is yes")
	}
}

func TestWatchDropsAnsweredQuestionsAndOutlivesTheDaemon(t *testing.T) {
	s := newStage(t)
	screen := s.parcaictl("watch").onTerminal()
	screen.see("prompt one was denied by caller")
	screen.see("reaches two")
	s.server.Stop()
	screen.see("waiting for the next one")
}

func TestParseMoment(t *testing.T) {
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	for text, hoursAgo := range map[string]time.Duration{"2h": 2, "7d": 168, "1d12h": 36, "2026-01-31": 12, "2026-01-31T12:00:00+01:00": 1} {
		if got, err := parseMoment(text, now); err != nil || got != now.Add(-hoursAgo*time.Hour).UnixMilli() {
			t.Errorf("%s is %d (%v)", text, got, err)
		}
	}
	for _, text := range []string{"7", "-2h", "d", "2026-13-01"} {
		if _, err := parseMoment(text, now); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
