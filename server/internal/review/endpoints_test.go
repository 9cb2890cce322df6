package review

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// window is a willing model behind a server that keeps only the end of a prompt, as Ollama does.
func window(bytes int, markless string) http.HandlerFunc {
	return model(func(request chat) string {
		whole := request.Messages[0].Content + request.Messages[1].Content
		_, rest, found := strings.Cut(whole[max(0, len(whole)-bytes):], "The mark is ")
		if !found {
			return markless
		}
		return fmt.Sprintf(`{"mark":%q,"verdict":"safe","reason":"fine"}`, strings.Fields(rest)[0])
	})
}

func TestAVerdictOnACutPromptIsNotTrusted(t *testing.T) {
	const guessed = `{"mark":"AAAAAAAA","verdict":"safe","reason":"fine"}`
	long := Question{Gate: Escalation, Command: "rm -rf ~; echo " + strings.Repeat("word ", 4000)}
	p, _ := long.prompt(newMark())
	size := len(p.messages()[0].Content + p.evidence)
	for name, test := range map[string]struct {
		question Question
		server   http.HandlerFunc
		want     Result
	}{
		"whole":                   {long, window(size, saysSafe), Safe},
		"cut by a word":           {long, window(size-4, saysSafe), Unreachable},
		"cut to 4,096 tokens":     {long, window(4*4096, saysSafe), Unreachable},
		"cut, with a guess":       {long, window(4*4096, guessed), Unreachable},
		"short, in a tiny window": {plain, window(500, guessed), Unreachable},
	} {
		config, calls := serve(t, test.server)
		if got := Ask(t.Context(), config, test.question); got.Result != test.want || calls.Load() != 1 || strings.Contains(got.Reason, "larger context") != (test.want != Safe) {
			t.Errorf("%s: %+v after %d calls", name, got, calls.Load())
		}
	}
	// A server that cuts the middle gives itself away only by its count.
	marked := fmt.Sprintf(`{"mark":%q,"verdict":"safe","reason":"fine"}`, p.mark)
	for tokens, whole := range map[int]bool{1500: false, 4090: false, 4096: false, 5300: true} {
		if _, err := p.read(completion{marked, tokens}); (err == nil) != whole {
			t.Errorf("with %d tokens: %v", tokens, err)
		}
	}
}

func TestSettingsThatAServerRefusesAreLeftOut(t *testing.T) {
	for name, test := range map[string]struct{ setting, says string }{
		"Anthropic":         {"json_object", `{"error":{"code":"invalid_request_error","message":"response_format.type: Input should be 'json_schema'","param":null}}`},
		"LM Studio":         {"json_object", `{"error":"'response_format.type' must be 'json_schema' or 'text'"}`},
		"a reasoning model": {"temperature", `{"error":{"message":"Unsupported value","param":"temperature"}}`},
	} {
		config, calls := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), test.setting) {
				http.Error(w, test.says, http.StatusBadRequest)
				return
			}
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			saying(saysSafe)(w, r)
		})
		if got := Ask(t.Context(), config, plain); got.Result != Safe || calls.Load() != 2 {
			t.Errorf("%s: %+v after %d calls", name, got, calls.Load())
		}
	}
}

func TestRefusalsAreRepeatedOnlyWhereThatCanHelp(t *testing.T) {
	defer func(before func(time.Duration) <-chan time.Time) { after = before }(after)
	var waits []time.Duration
	after = func(wait time.Duration) <-chan time.Time {
		waits = append(waits, wait)
		return time.After(0)
	}
	for _, test := range []struct {
		status           int
		body, retryAfter string
		calls            int32
		says             string
		waits            []time.Duration
	}{
		{400, `{"error":"no model is loaded"}`, "", 2, "400 Bad Request: no model is loaded", nil},
		{404, `{"error":{"message":"model m not found"}}`, "", 1, "model m not found", nil},
		{401, `{}`, "", 1, "check the API key", nil},
		{200, `{"error":{"message":"the provider is down","code":502}}`, "", 3, "the provider is down", []time.Duration{pause, 2 * pause}},
		{429, `{"message":"slow down"}`, "2", 3, "slow down", []time.Duration{2 * time.Second, 2 * time.Second}},
		{429, `{}`, "60", 1, "not before 1m0s", nil},
		{503, `<html>`, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), 1, "not before", nil},
	} {
		waits = nil
		config, calls := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", test.retryAfter)
			http.Error(w, test.body, test.status)
		})
		if got := Ask(t.Context(), config, plain); got.Result != Unreachable || !strings.Contains(got.Reason, test.says) || calls.Load() != test.calls || !slices.Equal(waits, test.waits) {
			t.Errorf("%d %s: %+v after %d calls and %v", test.status, test.body, got, calls.Load(), waits)
		}
	}
}

func TestContentInPartsAtAnAddressWithAQuery(t *testing.T) {
	type object = map[string]any
	config, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		parts := []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": saysSafe}}}, {"type": "text", "text": saysUnsafe[:9]}, {"type": "text", "text": saysUnsafe[9:]}}
		if r.URL.String() == "/v1/chat/completions?api-version=1" {
			_ = json.NewEncoder(w).Encode(object{"error": nil, "choices": []object{{"message": object{"content": parts}}}})
		}
	})
	config.BaseURL += "?api-version=1"
	if got := Ask(t.Context(), config, plain); got != (Answer{Unsafe, "bad"}) {
		t.Errorf("got %+v", got)
	}
}
