// Package review asks a model, over the OpenAI-compatible chat API, whether a command is safe.
package review

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	tries       = 3
	maxReason   = 400
	pause       = 250 * time.Millisecond
	temperature = 0.1
)

// Tests replace these.
var (
	tryTimeout = 10 * time.Second
	after      = time.After
)

// Config says which model to ask, and how to reach it.
type Config struct {
	// BaseURL is what comes before /chat/completions.
	BaseURL, Model, APIKey string
	// Proxy is a URL, or "" for a direct connection.
	Proxy string
	// ExtraRoots are PEM certificates that are trusted beside the system's.
	ExtraRoots []byte
}

// Gate is the point at which a model is asked.
type Gate string

const (
	// Entry asks whether the result can be recovered.
	Entry Gate = "entry"
	// Escalation asks whether files outside the project would be damaged.
	Escalation Gate = "escalation"
)

// Result is a model's verdict, or the lack of one.
type Result string

// Unreachable also stands for a malformed answer, and a question that is too long to send or was cut.
const (
	Safe        Result = "safe"
	Unsafe      Result = "unsafe"
	Unreachable Result = "unreachable"
)

// Question is sent as it is: the caller removes secrets from every field.
type Question struct {
	Gate     Gate     `json:"-"`
	Command  string   `json:"command"`
	Dir      string   `json:"directory,omitempty"`
	Project  string   `json:"project,omitempty"`
	Findings []string `json:"findings,omitempty"`
	// Scripts are the texts of those that the command runs, each under a title.
	Scripts map[string]string `json:"scripts,omitempty"`
	// Git is the status in plain words; see DescribeGit.
	Git string `json:"git_status,omitempty"`
	// Intent is the agent's own account. It can only make the answer worse.
	Intent string `json:"stated_intent,omitempty"`
}

// Answer has a Reason of one short line that is safe for a terminal.
type Answer struct {
	Result Result
	Reason string
}

// Ask returns the model's answer. Whatever goes wrong is Unreachable.
func Ask(ctx context.Context, config Config, question Question) Answer {
	answer := askBothWays(ctx, config, question)
	if key := strings.TrimSpace(config.APIKey); key != "" {
		answer.Reason = strings.ReplaceAll(answer.Reason, key, "[secret]")
	}
	answer.Reason = shorten(termsafe.Line(strings.Join(strings.Fields(answer.Reason), " ")), maxReason)
	return answer
}

// askBothWays also asks without the intent, which therefore cannot talk the model round.
func askBothWays(ctx context.Context, config Config, question Question) Answer {
	model, err := connect(config)
	if err != nil {
		return Answer{Unreachable, err.Error()}
	}
	defer model.client.CloseIdleConnections()
	told := Answer{Result: Safe}
	var both sync.WaitGroup
	if question.Intent != "" {
		both.Go(func() { told = askPatiently(ctx, model, question) })
	}
	bare := question
	bare.Intent = ""
	answer := askPatiently(ctx, model, bare)
	both.Wait()
	if answer.Result == Unsafe || told.Result == Safe {
		return answer
	}
	return told
}

func askPatiently(ctx context.Context, model *endpoint, question Question) Answer {
	p, err := question.prompt(newMark())
	if err != nil {
		return Answer{Unreachable, err.Error()}
	}
	request := chatRequest{Model: model.Model, Messages: p.messages(), Temperature: temperature, Format: map[string]string{"type": "json_object"}}
	for try := 1; ; try++ {
		answer, err := askOnce(ctx, model, request, p)
		if err == nil {
			return answer
		}
		wait := time.Duration(try) * pause
		refused, isRefusal := errors.AsType[*refusal](err)
		switch {
		case isRefusal && request.Format != nil && (refused.status == http.StatusBadRequest || refused.status == http.StatusUnprocessableEntity):
			// Servers do not agree on how to name the setting that they refuse.
			request.Temperature, request.Format = 0, nil
			try--
			continue
		case isRefusal && refused.blamesRequest(), errors.Is(err, errCut):
			return Answer{Unreachable, err.Error()}
		case isRefusal && refused.wait > tryTimeout:
			return Answer{Unreachable, fmt.Sprintf("not before %v have passed: %v", refused.wait.Round(time.Second), err)}
		case try == tries:
			return Answer{Unreachable, fmt.Sprintf("no verdict in %d tries: %v", tries, err)}
		case isRefusal:
			wait = max(wait, refused.wait)
		}
		select {
		case <-ctx.Done():
			return Answer{Unreachable, "the review was cancelled"}
		case <-after(wait):
		}
	}
}

func askOnce(ctx context.Context, model *endpoint, request chatRequest, p prompt) (_ Answer, err error) {
	// It may run in a goroutine of its own, where a panic would end the daemon.
	defer parallel.Contain(&err)
	reply, err := model.complete(ctx, request)
	if err != nil {
		return Answer{}, err
	}
	return p.read(reply)
}

// shorten cuts between characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
