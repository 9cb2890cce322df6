package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/agent/hook"
)

// What a guest can ask for.
const (
	OpJudge      = "judge"
	OpCheckpoint = "checkpoint"
	// OpBegin and OpEnd enclose a call, whose changes are one step. OpJudge begins one too.
	OpBegin = "begin"
	OpEnd   = "end"
	// OpTurn says that the user has sent a message.
	OpTurn = "turn"
)

// Request is what a guest sends, as JSON, one a connection.
type Request struct {
	Op string
	// Command is a shell's text, to run in Dir with Env.
	Command string
	Dir     string
	Env     []string
	// Label names a checkpoint or a call.
	Label string
	// ID tells a call from those that run beside it.
	ID string
	// Overtakes, if set, is the start of the ids of calls to end first.
	Overtakes string
}

// Reply answers a Request.
type Reply struct {
	Allowed bool
	// Reason says why not.
	Reason string
}

const (
	// blocked is the one status with which a hook stops a command.
	blocked  = 2
	maxEvent = 8 << 20
)

// Guest is `parcaid guest SOCKET WORDS`, and returns its exit status.
//
//	begin ID LABEL, end ID, turn   tell the history, and always succeed in silence
//	record AGENT                   does one of those for the event on stdin
//	line ID, prompt ID             are begin and end for a shell
//	AGENT                          asks the gate about the tool call on stdin; the model reads a refusal's stderr
func Guest(socket string, words []string, stdin io.Reader, stderr io.Writer) int {
	switch {
	case len(words) == 3 && words[0] == OpBegin:
		tell(socket, Request{Op: OpBegin, ID: words[1], Label: words[2]})
	case len(words) == 2 && words[0] == "line":
		tellLine(socket, words[1])
	case len(words) == 2 && words[0] == "prompt":
		tellBriefly(socket, Request{Op: OpEnd, ID: words[1]})
	case len(words) == 2 && words[0] == OpEnd:
		tell(socket, Request{Op: OpEnd, ID: words[1]})
	case len(words) == 1 && words[0] == OpTurn:
		tell(socket, Request{Op: OpTurn})
	case len(words) == 2 && words[0] == recordWord:
		record(socket, words[1], hook.Translated(words[1], stdin))
	case len(words) == 1:
		return judgeCall(socket, words[0], stdin, stderr)
	default:
		fmt.Fprintln(stderr, "usage: parcaid guest SOCKET (AGENT | record AGENT | begin ID LABEL | end ID | turn)")
		return blocked
	}
	return 0
}

func judgeCall(socket, contract string, stdin io.Reader, stderr io.Writer) int {
	request, err := requestOf(contract, hook.Translated(contract, stdin))
	var refusal strings.Builder
	status := judge(socket, contract, request, err, &refusal)
	if contract == hook.Claude && status != 0 {
		// From stderr alone, the model would first read the hook's whole command line.
		_, _ = os.Stdout.Write(encode(object{"hookSpecificOutput": object{
			"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": refusal.String(),
		}}))
	}
	if contract == hook.Copilot && status != 0 {
		fmt.Fprint(stderr, hook.CopilotsRefusal(refusal.String())) // Its hook's line makes this the answer.
	} else {
		fmt.Fprint(stderr, refusal.String())
	}
	return status
}

const recordWord = "record"

func record(socket, name string, stdin io.Reader) {
	event, _ := hook.ReadEvent(name, stdin) // One that cannot be read has no moment.
	_, _ = io.Copy(io.Discard, stdin)
	switch event.Moment {
	case hook.Prompt:
		tell(socket, Request{Op: OpTurn})
	case hook.Before:
		label := event.Label(cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), event.Cwd))
		tell(socket, Request{Op: OpBegin, ID: event.Call, Overtakes: event.Overtakes, Label: label})
	case hook.After:
		tell(socket, Request{Op: OpEnd, ID: event.Call})
	}
}

// tell ignores a failure, which only leaves the changes to a later step.
func tell(socket string, request Request) {
	_, _ = ask(socket, request, hook.RecordPatience)
}

// PrefixFlag makes parcaid run Prefix.
const PrefixFlag = "-guest-prefix"

// Prefix is Claude Code's shell prefix. It becomes the shell for a line, unless the gate refuses the command in it.
func Prefix(socket, line string, stderr io.Writer) int {
	job := hook.ReadLine(line)
	if !hook.IsUsersOwn(line, os.Getenv) {
		dir, err := os.Getwd()
		if status := judge(socket, hook.Claude, Request{Op: OpJudge, Command: job.Script, Dir: dir, Env: os.Environ()}, err, stderr); status != 0 {
			return status
		}
	}
	err := syscall.Exec("/usr/bin/env", []string{"env", job.ShellName(), "-c", line}, os.Environ())
	fmt.Fprintln(stderr, "parcai cannot start the shell:", err)
	return blocked
}

// judge asks the gate, unless err says that there is no request, and returns a hook's exit status.
func judge(socket, name string, request Request, err error, stderr io.Writer) int {
	reply := Reply{Allowed: true}
	if err == nil && request.Command != "" {
		reply, err = ask(socket, request, guestPatience)
	}
	switch {
	case err != nil:
		fmt.Fprintf(stderr, "parcai could not judge this command, so it was not run: %v\n"+
			"Tell the user, who may need to start `parcaictl run %s` again.\n", err, name)
	case !reply.Allowed:
		fmt.Fprintf(stderr, "refused: %s\n"+
			"parcai refused this command, and none of it was run. Do not try to get the same effect another way. "+
			"If it was a mistake, name exactly the paths that you mean. If it is needed, stop and tell the user, who alone can approve it.\n", strings.TrimPrefix(reply.Reason, "refused: "))
	default:
		return 0
	}
	return blocked
}

// requestOf reads a tool call. The model writes its keys, and a struct would take
// "COMMAND" for "command", which the agent does not.
func requestOf(contract string, stdin io.Reader) (Request, error) {
	var event object
	var text bytes.Buffer
	if err := json.NewDecoder(io.TeeReader(io.LimitReader(stdin, maxEvent), &text)).Decode(&event); err != nil {
		return Request{}, fmt.Errorf("the tool call cannot be read: %w", err)
	}
	input, _ := event["tool_input"].(object)
	command, isText := input["command"].(string)
	switch {
	case isText:
	case input["command"] != nil:
		return Request{}, errors.New("the tool call cannot be read: its command is not text")
	case event["tool_name"] == "Monitor": // It can also watch what is no command.
		return Request{}, nil
	default:
		return Request{}, errors.New("the tool call names no command")
	}
	var dir string
	if named := input[dirKeys[contract]]; dirKeys[contract] != "" && named != nil {
		dir, isText = named.(string)
		if !isText {
			return Request{}, errors.New("the tool call cannot be read: its folder is not text")
		}
	}
	if cwd, _ := event["cwd"].(string); !filepath.IsAbs(dir) {
		dir = filepath.Join(cwd, dir)
	}
	dir, err := filepath.Abs(dir)
	call, _ := hook.ReadEvent(contract, &text) // Without an id, the next command ends it.
	return Request{Op: OpJudge, ID: call.Call, Overtakes: call.Overtakes, Command: command, Dir: dir, Env: os.Environ()}, err
}

func ask(socket string, request Request, patience time.Duration) (reply Reply, err error) {
	conn, err := net.DialTimeout("unix", socket, 10*time.Second)
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	if err = conn.SetDeadline(time.Now().Add(patience)); err == nil {
		_, err = conn.Write(append(encode(request), '\n'))
	}
	if err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	return reply, err
}
