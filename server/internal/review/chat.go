package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The chat API as servers really speak it. A vendor's own library reads only that vendor's errors.

type chatRequest struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	// Some servers and models refuse these two.
	Temperature float64           `json:"temperature,omitempty"`
	Format      map[string]string `json:"response_format,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type completion struct {
	text string
	// promptTokens is 0 if the server does not say.
	promptTokens int
}

// refusal is an answer with an error in place of a completion.
type refusal struct {
	status  int
	message string
	// wait is how long the server wants to be left alone.
	wait time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return text + "; check the API key" // Its message may quote a part of the key.
	case r.message != "":
		return text + ": " + r.message
	}
	return text
}

// blamesRequest reports a refusal that the same request would get again.
func (r *refusal) blamesRequest() bool {
	return r.status/100 == 4 && r.status != http.StatusRequestTimeout && r.status != http.StatusTooManyRequests
}

func readCompletion(status int, header http.Header, body []byte, now time.Time) (completion, error) {
	var reply struct {
		Error, Message any
		Choices        []struct{ Message struct{ Content any } }
		Usage          struct {
			PromptTokens int `json:"prompt_tokens"`
		}
	}
	err := json.Unmarshal(body, &reply)
	if complaint := textOf(reply.Error); status != http.StatusOK || complaint != "" {
		return completion{}, &refusal{status, cmp.Or(complaint, textOf(reply.Message)), retryAfter(header.Get("Retry-After"), now)}
	}
	if err != nil || len(reply.Choices) != 1 {
		return completion{}, errors.New("the answer is not a chat completion")
	}
	return completion{textOf(reply.Choices[0].Message.Content), reply.Usage.PromptTokens}, nil
}

// textOf reads a string, an error with a message, or a list of parts. It leaves out parts that are thoughts.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case map[string]any:
		if value["type"] == "text" {
			return textOf(value["text"])
		}
		return textOf(value["message"])
	case []any:
		var text strings.Builder
		for _, part := range value {
			text.WriteString(textOf(part))
		}
		return text.String()
	}
	return ""
}

func retryAfter(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}
