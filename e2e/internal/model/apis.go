package model

import (
	"io"
	"net/http"
	"strings"
)

// A request without tools is an agent's side errand, such as naming the
// conversation. It gets Done, and does not advance the script.

func (m *Mock) anthropic(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Tools    []any
		Messages []struct{ Content any }
	}
	if !m.receive(w, r, &request) {
		return
	}
	var results []string
	for _, message := range request.Messages {
		blocks, _ := message.Content.([]any)
		for _, block := range blocks {
			if block, _ := block.(object); block["type"] == "tool_result" {
				results = append(results, text(block["content"]))
			}
		}
	}
	id, stop := "done", "end_turn"
	block, delta := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": Done}
	if len(request.Tools) > 0 {
		advance := m.next
		if strings.Contains(text(request.Messages[0].Content), errandPrompt) {
			advance = m.nextOfErrand
		}
		if next := advance(results, func(s Step) []call { return s.anthropic }); next != nil {
			id, stop = next.id, "tool_use"
			block = object{"type": "tool_use", "id": next.id, "name": next.tool, "input": object{}}
			delta = object{"type": "input_json_delta", "partial_json": encode(next.input)}
		}
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	stream(w,
		object{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": request.Model, "content": []any{}, "usage": usage,
		}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"},
	)
}

func (m *Mock) openAI(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tools []any
		Input []struct {
			Type   string
			Output any
		}
	}
	if !m.receive(w, r, &request) {
		return
	}
	var results []string
	for _, item := range request.Input {
		if strings.HasSuffix(item.Type, "_call_output") {
			results = append(results, text(item.Output))
		}
	}
	item := object{"type": "message", "role": "assistant", "content": []any{object{"type": "output_text", "text": Done}}}
	if len(request.Tools) > 0 {
		if next := m.next(results, func(s Step) []call { return s.openAI }); next != nil {
			item = object{"type": "function_call", "call_id": next.id, "name": next.tool, "arguments": encode(next.input)}
			if input, custom := next.input.(string); custom {
				item = object{"type": "custom_tool_call", "call_id": next.id, "name": next.tool, "input": input}
			}
		}
	}
	response := object{"id": "resp"}
	stream(w,
		object{"type": "response.created", "response": response},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": response},
	)
}

func (m *Mock) gemini(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tools    []any
		Contents []struct {
			Parts []struct {
				FunctionResponse *struct{ Response struct{ Output, Error any } }
			}
		}
	}
	if !m.receive(w, r, &request) {
		return
	}
	var results []string
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if result := part.FunctionResponse; result != nil {
				results = append(results, text(result.Response.Output)+text(result.Response.Error))
			}
		}
	}
	part := object{"text": Done}
	if len(request.Tools) > 0 {
		if next := m.next(results, func(s Step) []call { return s.gemini }); next != nil {
			part = object{"functionCall": object{"id": next.id, "name": next.tool, "args": next.input}}
		}
	}
	answer := object{"candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}}}
	if strings.HasSuffix(r.PathValue("method"), ":streamGenerateContent") {
		stream(w, answer)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(answer))
}
