package store

import "time"

// CommandRecord is a command that came to the gate, and what became of it.
type CommandRecord struct {
	// Command and Cwd may hold any bytes.
	Command string `json:"-"`
	Cwd     string `json:"-"`
	// Verdict is "run", "review" or "ask"; "" for a shell, and for a command that failed before the gate.
	Verdict    string        `json:"verdict,omitempty"`
	Findings   []string      `json:"findings,omitempty"`
	Reviews    []ModelReview `json:"reviews,omitempty"`
	AnsweredBy string        `json:"answered_by,omitempty"`
	Refused    bool          `json:"refused,omitempty"`
	// NotStarted says that it was not found or could not be started, though nobody refused it.
	NotStarted bool `json:"not_started,omitempty"`
	// Escalated says that it was to run on the host.
	Escalated bool `json:"escalated,omitempty"`
	// ByAgent says that an agent in the sandbox ran it itself, so its exit is not known.
	ByAgent  bool          `json:"by_agent,omitempty"`
	ExitCode int           `json:"exit_code,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Hosts    []string      `json:"hosts,omitempty"`
	// Secrets are names, never values.
	Secrets    []string `json:"secrets,omitempty"`
	Checkpoint uint64   `json:"checkpoint,omitempty"`
	Step       uint64   `json:"step,omitempty"`
	// Risk and Intent are the agent's own account. Risk is a word such as "high".
	Risk   string `json:"risk,omitempty"`
	Intent string `json:"intent,omitempty"`
}

// Started reports whether the command ran at all.
func (c *CommandRecord) Started() bool { return !c.Refused && !c.NotStarted }

// ModelReview is a model's answer at one gate.
type ModelReview struct {
	Gate   string `json:"gate"`
	Result string `json:"result"`
	Reason string `json:"reason,omitempty"`
	Model  string `json:"model,omitempty"`
}

// ApprovalRecord is the answer to a prompt.
type ApprovalRecord struct {
	// Kind is a word such as "escalation".
	Kind string `json:"kind"`
	// Subject may hold any bytes.
	Subject    string `json:"-"`
	Title      string `json:"title,omitempty"`
	Approved   bool   `json:"approved"`
	Remembered bool   `json:"remembered,omitempty"`
	By         string `json:"by,omitempty"`
	PID        int    `json:"pid,omitempty"`
}

// EffectKind is what a remote effect does. The values are stored.
type EffectKind string

// The kinds of remote effect.
const (
	Push    EffectKind = "push"
	Publish EffectKind = "publish"
	Delete  EffectKind = "delete"
)

// ByServer is the By of an effect that follows one that was sent, and has the part that the server turned down.
const ByServer = "the server"

// EffectRecord is a change to another machine that the daemon sent for a command, or refused to.
type EffectRecord struct {
	Kind EffectKind `json:"kind"`
	// What is the consequence, and completes "a command ...".
	What string `json:"what"`
	// Host is "" for a remote in a folder.
	Host string `json:"host,omitempty"`
	// Sent says that it was let through. The server may still have turned it down.
	Sent bool `json:"sent"`
	// By is who said yes or no, or why nobody did, and PID is the process that answered.
	By  string `json:"by,omitempty"`
	PID int    `json:"pid,omitempty"`
	// WithCommand says that the yes was to the command, before it started.
	WithCommand bool `json:"with_command,omitempty"`
	// Command has a line for each that ran in the sandbox at the time.
	Command string `json:"command,omitempty"`
}

// StepRecord is an action on staged changes, such as an apply or an undo.
type StepRecord struct {
	Action string `json:"action"`
	Step   uint64 `json:"step,omitempty"`
	Count  uint64 `json:"count,omitempty"`
	// Label may hold any bytes.
	Label string `json:"-"`
}
