package hook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/jsonedit"
)

// geminiExtension repeats the hooks, since Gemini skips those of its settings in a folder
// that it does not trust. It also adds one before each request, the only kind that runs under --acp.
func (r Route) geminiExtension(settings string) map[string]string {
	folder := filepath.Join(filepath.Dir(settings), "extensions", "parcai")
	// Gemini would expand $PPID itself.
	admit := "test ! -e " + quotePath(r.Program) + " || " + r.words("admit") + " -- $((PPID))"
	hooks := map[string][]hookGroup{}
	for _, e := range append(r.entries(settings), entry{"BeforeModel", "*", admit}) {
		hooks[e.event] = append(hooks[e.event], e.group())
	}
	manifest := map[string]string{"name": "parcai", "version": "1.0.0", "description": "Sends shell commands into parcai's sandbox"}
	return map[string]string{
		filepath.Join(folder, "gemini-extension.json"): jsonedit.Encode(manifest, "", "  ") + "\n",
		filepath.Join(folder, "hooks", "hooks.json"):   jsonedit.Encode(map[string]any{"hooks": hooks}, "", "  ") + "\n",
	}
}

// EditorFlag returns the argument with which Gemini serves an editor, and runs no pre-tool hook, or "".
func EditorFlag(args []string) string {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if slices.Contains([]string{"--acp", "--experimental-acp", "--experimentalAcp"}, name) && value != "false" {
			return name
		}
	}
	return ""
}

// Admit answers Gemini's hook before a request to the model, given Gemini's process.
// A refusal takes the place of the model's answer, since an editor is shown nothing else.
func Admit(pid int) string {
	var reason string
	if args, err := argumentsOf(pid); err != nil {
		reason = "parcai cannot tell whether Gemini runs its hook here, so it stopped this request: " + err.Error()
	} else if flag := EditorFlag(args); flag != "" {
		reason = "parcai stopped this request: with " + flag + ", Gemini skips the hook, so its commands would be neither judged nor confined. " +
			"Use gemini in a terminal, or run `parcaictl hook uninstall gemini` to do without parcai."
	} else {
		return ""
	}
	type object = map[string]any
	answer := object{"candidates": []object{{"content": object{"role": "model", "parts": []string{reason}}, "finishReason": "STOP"}}}
	return jsonedit.Encode(object{"decision": "deny", "reason": reason, "hookSpecificOutput": object{"hookEventName": "BeforeModel", "llm_response": answer}}, "", "") + "\n"
}
