package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) Watch(request *parcaiv1.WatchRequest, stream parcaiv1.Parcai_WatchServer) error {
	caughtUp := &parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_CaughtUp{CaughtUp: &parcaiv1.CaughtUp{}}}
	if request.GetOnce() {
		waiting := each(s.Sessions.Inbox.Waiting(), func(prompt inbox.Prompt) *parcaiv1.WatchResponse { return watchMessage(inbox.Event{Prompt: prompt}) })
		return sendAll(stream, append(waiting, caughtUp))
	}
	watcher := s.Sessions.Inbox.Watcher()
	defer func() {
		if linger := time.Duration(request.GetLingerMs()) * time.Millisecond; linger > 0 {
			time.AfterFunc(min(linger, inbox.Patience), watcher.Leave)
		} else {
			watcher.Leave()
		}
	}()
	for news := append(each(watcher.Take(), watchMessage), caughtUp); ; news = each(watcher.Take(), watchMessage) {
		if err := sendAll(stream, news); err != nil {
			return err
		}
		select {
		case <-watcher.News:
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-s.stopping.Done():
			return session.ErrStopping
		}
	}
}

func sendAll(stream parcaiv1.Parcai_WatchServer, messages []*parcaiv1.WatchResponse) error {
	for _, message := range messages {
		if err := stream.Send(message); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) AnswerPrompt(ctx context.Context, request *parcaiv1.AnswerPromptRequest) (*parcaiv1.AnswerPromptResponse, error) {
	id, answer := request.GetAnswer().GetId(), answerOf(ctx, request.GetAnswer(), inbox.ByWatcher)
	var err error
	prompt, late := s.Sessions.Inbox.AnswerLate(id, answer)
	if !late {
		prompt, err = s.Sessions.Inbox.Answer(id, answer, nil)
	}
	if err == nil && answer.Yes && answer.Always {
		err = keep(prompt)
	}
	if err != nil {
		return nil, err
	}
	return &parcaiv1.AnswerPromptResponse{Prompt: promptMessage(prompt), Late: late}, nil
}

// keep returns once the user's file is written, so that the answer's sender hears of a failure.
func keep(prompt inbox.Prompt) error {
	if prompt.Always == "" {
		return problem.New(`the yes holds, but nothing was written: this prompt does not offer "always"`).
			Hint("only a host that your own allowlist alone lacks can be added to it")
	}
	return prompt.Keep()
}

func answerOf(ctx context.Context, message *parcaiv1.Answer, by string) inbox.Answer {
	return inbox.Answer{Yes: message.GetYes(), Remember: message.GetRemember(), Always: message.GetAlways(), By: by, PID: callerPID(ctx)}
}

func watchMessage(event inbox.Event) *parcaiv1.WatchResponse {
	if event.Answer != nil {
		return &parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_PromptClosed{PromptClosed: closedMessage(event)}}
	}
	return &parcaiv1.WatchResponse{Message: &parcaiv1.WatchResponse_Prompt{Prompt: promptMessage(event.Prompt)}}
}

func closedMessage(event inbox.Event) *parcaiv1.PromptClosed {
	return &parcaiv1.PromptClosed{Id: event.Prompt.ID, Approved: event.Answer.Yes, By: event.Answer.By}
}

func promptMessage(prompt inbox.Prompt) *parcaiv1.Prompt {
	message := &parcaiv1.Prompt{
		Id: prompt.ID, Kind: promptKindMessage(string(prompt.Kind)), Project: []byte(prompt.Project), Session: prompt.Session,
		Title: promptLine(prompt.Title), Details: each(prompt.Details, promptLine), Question: promptLine(prompt.Question),
		Command: commandLines(prompt.Command), Remember: promptLine(prompt.Remember), Always: promptLine(prompt.Always),
	}
	// What no sandbox will hold back is shown whole.
	if prompt.Kind == inbox.Trust || prompt.Kind == inbox.Escalation {
		message.Details = each(prompt.Details, termsafe.Line)
	}
	if prompt.Kind == inbox.Escalation {
		message.Command = each(strings.Split(prompt.Command, "\n"), termsafe.Line)
	}
	if !prompt.Expires.IsZero() {
		message.ExpiresUnixMs = prompt.Expires.UnixMilli()
	}
	return message
}

// promptLine is cut short, so that no text can push the consequence off the screen.
func promptLine(text string) string {
	const maxRunes = 600
	if runes := []rune(termsafe.Line(text)); len(runes) > maxRunes {
		return fmt.Sprintf("%s [and %d more characters]", string(runes[:maxRunes]), len(runes)-maxRunes)
	}
	return termsafe.Line(text)
}

func commandLines(command string) []string {
	const maxLines = 12
	if command == "" {
		return nil
	}
	lines := strings.Split(strings.TrimRight(command, "\n"), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("[and %d more lines]", len(lines)-maxLines))
	}
	return each(lines, promptLine)
}
