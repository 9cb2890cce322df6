package model

import (
	"io"
	"net/http"
)

// chat is OpenAI's older API, which most other agents speak. The model's name says which of them asks.
func (m *Mock) chat(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Stream   bool
		Tools    []any
		Messages []struct {
			Role    string
			Content any
		}
	}
	if !m.receive(w, r, &request) {
		return
	}
	var results []string
	for _, message := range request.Messages {
		if message.Role == "tool" {
			results = append(results, text(message.Content))
		}
	}
	message, reason := object{"role": "assistant", "content": Done}, "stop"
	if len(request.Tools) > 0 {
		if next := m.next(results, func(s Step) []call { return s.chat[request.Model] }); next != nil {
			function := object{"name": next.tool, "arguments": encode(next.input)}
			message = object{"role": "assistant", "tool_calls": []any{object{"index": 0, "id": next.id, "type": "function", "function": function}}}
			reason = "tool_calls"
		}
	}
	answer := func(choice object) object {
		choice["index"] = 0
		return object{"id": "chat", "model": request.Model, "created": 1, "choices": []any{choice},
			"usage": object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}
	}
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, encode(answer(object{"message": message, "finish_reason": reason})))
		return
	}
	stream(w, answer(object{"delta": message}), answer(object{"delta": object{}, "finish_reason": reason}))
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
