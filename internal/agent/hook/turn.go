package hook

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/internal/jsonedit"
)

// A conversation's turn lies in a file beside its pin, so a prompt needs no daemon, and a turn outlasts one.

// Key names a conversation in a command line.
func (r Route) Key(conversation string) string { return digest("turn", r.Agent, conversation) }

func (r Route) turnFile(key string) string { return r.State.Join("hooks", "pins", digest(key)) }

// BeginTurn notes that the user has sent a message.
func (r Route) BeginTurn(key string) error {
	err := r.State.Create()
	if err == nil {
		err = writeFile(r.turnFile(key), []byte(rand.Text()), 0o600)
	}
	if err != nil {
		_ = os.Remove(r.turnFile(key)) // Else the new work would go with the last turn's.
	}
	return err
}

// Turn returns a conversation's turn, or "" if no prompt was heard of.
func (r Route) Turn(key string) string {
	turn, _ := os.ReadFile(r.turnFile(key))
	return string(turn)
}

// Paths are the files that a tool edits or reads.
func (e Event) Paths() []string {
	if e.Read != "" {
		return []string{e.Read}
	}
	return e.Files
}

// ProjectOfEdit returns the checkout in which a command beside an edit's first file would run.
func (r Route) ProjectOfEdit(e Event, getenv func(string) string) (string, error) {
	var origin string
	if r.Agent == Claude {
		origin = getenv("CLAUDE_PID")
	}
	pin, err := r.pinOfCall(e.Conversation, origin, e.Transcript, e.Cwd)
	if err != nil {
		return "", err
	}
	folder := filepath.Dir(e.Paths()[0])
	for !isFolder(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return pin.Checkout(folder), nil
}

// RecordPatience is how long an agent's tool waits for the history. An agent gives a hook a minute or more.
const RecordPatience = 45 * time.Second

// Warning is a hook's answer that shows the user a line, and lets the agent go on.
func Warning(text string) string {
	return jsonedit.Encode(map[string]string{"systemMessage": text}, "", "") + "\n"
}

// WarningAt is Warning for a hook of the history. Before a tool runs, Claude Code tells its model too.
func (r Route) WarningAt(moment Moment, text string) string {
	if r.Agent != Claude || moment != Before {
		return Warning(text)
	}
	forModel := map[string]string{"hookEventName": DialectOf(Claude).Before, "additionalContext": text}
	return jsonedit.Encode(map[string]any{"systemMessage": text, "hookSpecificOutput": forModel}, "", "") + "\n"
}
