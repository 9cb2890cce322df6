package hook

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/jsonedit"
)

// An agent's dialog does not report its answer. So a consequence is offered before a command, the
// offer is marked when the agent says that the dialog shows, and the command's arrival is then the yes.

// Asking is a call of the hook that uses the agent's own dialog.
type Asking struct {
	// Shown says that the dialog about Command has opened. Otherwise Command is about to be judged by the agent.
	Shown        bool
	Conversation string
	Command, Dir string

	cwd, mode string
}

// dialogEvents returns the entries for an agent's dialog. Codex runs a command that a hook asks about, so it has none.
func (r Route) dialogEvents() []entry {
	d, command := DialectOf(r.Agent), r.words("ask")+" -- $((PPID))"+orGoOn
	switch r.Agent {
	case Claude:
		return []entry{{d.Before, Matcher(d.Shells), command}, {claudeDialog, Matcher(d.Shells), command}}
	case Gemini:
		return []entry{{d.Before, Matcher(d.Shells), command}, {geminiDialog, "", command}}
	}
	return nil
}

const (
	claudeDialog = "PermissionRequest"
	geminiDialog = "Notification"
)

// ReadAsking reads that hook's input.
func ReadAsking(stdin io.Reader) (Asking, error) {
	var sent struct {
		call
		Name    string `json:"hook_event_name"`
		Mode    string `json:"permission_mode"`
		Details struct{ Command string }
	}
	if err := json.NewDecoder(io.LimitReader(stdin, maxCall)).Decode(&sent); err != nil {
		return Asking{}, err
	}
	a := Asking{
		Shown: sent.Name == claudeDialog || sent.Name == geminiDialog, Conversation: sent.Session,
		Command: sent.text("command"), Dir: sent.text("dir_path"), cwd: sent.Cwd, mode: sent.Mode,
	}
	if sent.Name == geminiDialog {
		a.Command = sent.Details.Command
	}
	if !filepath.IsAbs(a.Dir) {
		a.Dir = filepath.Join(sent.Cwd, a.Dir)
	}
	return a, nil
}

// ProjectOf returns the project in which the command would run.
func (r Route) ProjectOf(a Asking, getenv func(string) string) (string, error) {
	pin, err := r.pinOfAsking(a, getenv)
	if r.Agent == Claude {
		return Shell{r, pin, a.Conversation}.ProjectAt(a.Dir), err
	}
	return PinOf(pin.Project).Checkout(a.Dir), err
}

func (r Route) pinOfAsking(a Asking, getenv func(string) string) (Pin, error) {
	if r.Agent == Claude {
		return r.Pin(a.Conversation, getenv("CLAUDE_PID"), a.cwd)
	}
	return r.Pin(a.Conversation, "", a.cwd)
}

type offer struct{ Command, Consequence string }

// offerFile lies with the pins, and is cleared away with them. An offer ends with its turn.
func (r Route) offerFile(key, stage, command string) string {
	return r.State.Join("hooks", "pins", digest(key)+"-"+stage+"-"+digest(r.Turn(key), command))
}

// Withdraw forgets what an earlier dialog about a command was told, since its answer may have been no.
func (r Route) Withdraw(a Asking) {
	key := r.Key(a.Conversation)
	shown := r.offerFile(key, "shown", a.Command)
	_ = os.Remove(shown)
	if !strings.Contains(a.Command, r.words("exec")) {
		return
	}
	// A model has copied the wrapper, which may hold any command.
	files, _ := os.ReadDir(filepath.Dir(shown))
	for _, file := range files {
		if strings.HasPrefix(file.Name(), digest(key)+"-") {
			_ = os.Remove(filepath.Join(filepath.Dir(shown), file.Name()))
		}
	}
}

// Offer returns the reply that opens the agent's dialog with a text. consequence is the daemon's mark for that text.
func (r Route) Offer(a Asking, text, consequence string, getenv func(string) string) (string, error) {
	type object = map[string]any
	inDialog := a.Command
	reply := object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": text}}
	if r.Agent == Gemini {
		pin, err := r.pinOfAsking(a, getenv)
		if err != nil {
			return "", err
		}
		inDialog, reply = r.wrap(pin.Project, a.Conversation, a.Command), object{"decision": "ask", "systemMessage": text}
	}
	err := writeFile(r.offerFile(r.Key(a.Conversation), "offered", inDialog), []byte(jsonedit.Encode(offer{a.Command, consequence}, "", "")), 0o600)
	return jsonedit.Encode(reply, "", "") + "\n", err
}

// MarkShown notes that the dialog of an offer has opened. Any other dialog is the agent's own affair.
func (r Route) MarkShown(a Asking) error {
	key := r.Key(a.Conversation)
	var made offer
	text, found := take(r.offerFile(key, "offered", a.Command))
	if !found {
		return nil
	}
	if err := json.Unmarshal(text, &made); err != nil {
		return err
	}
	return writeFile(r.offerFile(key, "shown", made.Command), []byte(made.Consequence), 0o600)
}

// TakeAgreed returns, once, the consequence that a dialog showed for a command which has now arrived, or "".
func (r Route) TakeAgreed(key, command, project string, getenv func(string) string) string {
	consequence, found := take(r.offerFile(key, "shown", command))
	if !found || r.Agent == Claude && claudeMayAnswerItself(getenv, project) {
		return ""
	}
	return string(consequence)
}

// take reads a file and removes it. Of several takers, one gets it.
func take(path string) (content []byte, found bool) {
	content, err := os.ReadFile(path)
	return content, err == nil && os.Remove(path) == nil
}
