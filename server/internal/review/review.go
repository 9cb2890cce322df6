// Package review asks a model, over the OpenAI-compatible chat API, whether a command is safe.
package review

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	tries     = 3
	maxReason = 400
	// temperature is above zero, which the client would leave out of the request.
	temperature = 0.1
)

// Tests shorten these.
var (
	tryTimeout = 10 * time.Second
	pause      = 250 * time.Millisecond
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

// Unreachable also stands for a malformed answer, and a question too long to send.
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
	client, hangUp, err := connect(config)
	if err != nil {
		return Answer{Unreachable, err.Error()}
	}
	defer hangUp()
	told := Answer{Result: Safe}
	var both sync.WaitGroup
	if question.Intent != "" {
		both.Go(func() { told = askPatiently(ctx, client, config.Model, question) })
	}
	bare := question
	bare.Intent = ""
	answer := askPatiently(ctx, client, config.Model, bare)
	both.Wait()
	if answer.Result == Unsafe || told.Result == Safe {
		return answer
	}
	return told
}

func askPatiently(ctx context.Context, client *openai.Client, model string, question Question) Answer {
	messages, err := question.messages()
	if err != nil {
		return Answer{Unreachable, err.Error()}
	}
	request := openai.ChatCompletionRequest{
		Model: model, Messages: messages, Temperature: temperature,
		ResponseFormat: &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject},
	}
	// Reasoning models take no temperature. The client knows some, and a server names the rest.
	if openai.NewReasoningValidator().Validate(request) != nil {
		request.Temperature = 0
	}
	for try := 1; ; try++ {
		answer, err := askOnce(ctx, client, request)
		if err == nil {
			return answer
		}
		if try == tries {
			return Answer{Unreachable, fmt.Sprintf("no verdict in %d tries: %v", tries, err)}
		}
		if refusal, ok := errors.AsType[*openai.APIError](err); ok && refusal.Param != nil && *refusal.Param == "temperature" {
			request.Temperature = 0
		}
		select {
		case <-ctx.Done():
			return Answer{Unreachable, "the review was cancelled"}
		case <-time.After(time.Duration(try) * pause):
		}
	}
}

func askOnce(ctx context.Context, client *openai.Client, request openai.ChatCompletionRequest) (_ Answer, err error) {
	// It may run in a goroutine of its own, where a panic would end the daemon.
	defer parallel.Contain(&err)
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	response, err := client.CreateChatCompletion(ctx, request)
	if err != nil {
		return Answer{}, explain(err)
	}
	if len(response.Choices) != 1 {
		return Answer{}, errMalformed
	}
	return parseAnswer(response.Choices[0].Message.Content)
}

// shorten cuts between characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
