// Package model is a scripted stand-in for the APIs of Anthropic, OpenAI and Gemini.
// Whatever it is asked, it calls the agent's tools for each step in turn, and then
// says Done.
package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
)

// Done is the model's last word, which a headless agent prints.
const Done = "The script is finished."

// The vendors' host names, which the certificate of Mock.TLS covers.
const (
	AnthropicHost = "api.anthropic.com"
	OpenAIHost    = "api.openai.com"
	GeminiHost    = "generativelanguage.googleapis.com"
)

// Mock serves the APIs on loopback, with and without TLS.
type Mock struct {
	Plain, TLS *remote.Server
	Authority  *remote.Authority

	t testing.TB

	mu       sync.Mutex
	script   []Step
	results  []string
	keys     []string
	requests int
}

// New starts a mock that lasts as long as the test.
func New(t testing.TB, script ...Step) *Mock {
	m := &Mock{t: t, script: script, Plain: remote.Serve(t), Authority: remote.NewAuthority(t)}
	m.TLS = m.Authority.ServeTLS(t, AnthropicHost, OpenAIHost, GeminiHost)
	for _, server := range []*remote.Server{m.Plain, m.TLS} {
		server.HandleFunc("POST /v1/messages", m.anthropic)
		server.HandleFunc("POST /v1/responses", m.openAI)
		server.HandleFunc("POST /v1/chat/completions", m.chat)
		server.HandleFunc("POST /v1beta/models/{method}", m.gemini)
	}
	return m
}

// Script replaces the script for the agent's next run, and forgets what was recorded.
func (m *Mock) Script(script ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.results, m.keys = script, nil, nil
}

// Results returns what the agent told the model about each step, in the agent's own
// framing. It ends the test unless every step has a result.
func (m *Mock) Results() []string {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.results) != len(m.script) {
		m.t.Fatalf("the agent reported on %d of %d steps: %q", len(m.results), len(m.script), m.results)
	}
	return slices.Clone(m.results)
}

// Keys returns the distinct API keys that came with requests.
func (m *Mock) Keys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.keys)
}

// Requests counts the requests so far.
func (m *Mock) Requests() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

// receive records a request's key and decodes its body.
func (m *Mock) receive(w http.ResponseWriter, r *http.Request, request any) bool {
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	m.mu.Lock()
	m.requests++
	if !slices.Contains(m.keys, key) {
		m.keys = append(m.keys, key)
	}
	m.mu.Unlock()
	if err := json.NewDecoder(r.Body).Decode(request); err != nil {
		m.t.Errorf("cannot read the request for %s: %v", r.URL, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return false
	}
	return true
}

// next returns the call that follows a conversation's tool results, or nil at the
// end. The conversation alone decides, so a retry gets the same answer.
func (m *Mock) next(results []string, callsOf func(Step) []call) *call {
	m.mu.Lock()
	defer m.mu.Unlock()
	var next *call
	next, m.results = follow(m.script, results, callsOf)
	return next
}

// nextOfErrand is next for a subagent's conversation.
func (m *Mock) nextOfErrand(results []string, callsOf func(Step) []call) *call {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := slices.IndexFunc(m.script, func(s Step) bool { return s.errand != nil })
	next, _ := follow(m.script[at].errand, results, callsOf)
	return next
}

// follow returns a script's next call, and the result of each step that is done.
func follow(script []Step, results []string, callsOf func(Step) []call) (next *call, done []string) {
	id := fmt.Sprint("call_", len(results))
	for _, step := range script {
		calls := callsOf(step)
		if len(results) < len(calls) {
			next := calls[len(results)]
			next.id = id
			return &next, done
		}
		done = append(done, results[len(calls)-1])
		results = results[len(calls):]
	}
	return nil, done
}

type object = map[string]any

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// stream sends server-sent events, named after their type if they have one.
func stream(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// text flattens a tool's result, which is a string or a list of blocks.
func text(content any) string {
	switch content := content.(type) {
	case string:
		return content
	case object:
		return text(content["text"])
	case []any:
		var blocks []string
		for _, block := range content {
			blocks = append(blocks, text(block))
		}
		return strings.Join(blocks, "\n")
	}
	return ""
}
