//go:build agents && linux

package agents

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// asEditor drives an agent through one prompt of the Agent Client Protocol, allows
// all that it asks, and returns all that it sent.
func asEditor(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	in, err := command.StdinPipe()
	rig.Check(t, err)
	out, err := command.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, command.Start())
	defer func() {
		in.Close()
		_ = command.Wait() // Only the conversation counts.
	}()
	type object = map[string]any
	var heard strings.Builder
	encoder, decoder := json.NewEncoder(in), json.NewDecoder(out)
	call := func(method string, params object) object {
		rig.Check(t, encoder.Encode(object{"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
		for {
			var message object
			if err := decoder.Decode(&message); err != nil {
				t.Fatalf("no answer to %s: %v, after %s", method, err, &heard)
			}
			rig.Check(t, json.NewEncoder(&heard).Encode(message))
			if message["method"] == "session/request_permission" {
				yes := object{"outcome": object{"outcome": "selected", "optionId": "proceed_once"}}
				rig.Check(t, encoder.Encode(object{"jsonrpc": "2.0", "id": message["id"], "result": yes}))
			} else if message["id"] == method {
				result, _ := message["result"].(object)
				return result
			}
		}
	}
	call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}})
	session := call("session/new", object{"cwd": command.Dir, "mcpServers": []any{}})
	call("session/prompt", object{"sessionId": session["sessionId"], "prompt": []any{object{"type": "text", "text": "go"}}})
	return heard.String()
}

func TestAHookedGeminiServesNoEditor(t *testing.T) {
	t.Parallel()
	for flag, trusted := range map[string]string{"--acp": "false", "--experimental-acp": "true"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w, mock, a := hooked(t, "gemini")
			a.setenv("GEMINI_CLI_TRUST_WORKSPACE", trusted)
			mock.Script(model.Shell("echo reached > ~/mark"))
			wantParts(t, "the answer", asEditor(t, w.Command(a.Program, flag, "-m", "gemini-2.5-flash")), "parcai stopped this request: with "+flag)
			if w.Read(w.Home+"/mark") != "" {
				t.Error("the command ran")
			}
			w.Run("hook", "uninstall", "gemini")
			asEditor(t, w.Command(a.Program, flag, "-m", "gemini-2.5-flash"))
			wantFiles(t, w, mock, map[string]string{w.Home + "/mark": "reached\n"})
		})
	}
}
