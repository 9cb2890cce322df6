package hook

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Claude Code hands its prefix one line. For a command of the model's that is
//
//	source SNAPSHOT 2>/dev/null || true && SETUP && eval 'COMMAND' [< /dev/null] && pwd -P >| FILE
const (
	afterSnapshot = " 2>/dev/null || true && "
	afterExports  = "\n: && "
	beforeCommand = "eval "
	noInput       = " < /dev/null"
	beforeCwdFile = " && pwd -P >| "
	innerQuote    = `'"'"'`
)

// Job is a command to run in the sandbox, and what its agent expects around it.
type Job struct {
	Script string
	// Shell is "zsh", or "" for the usual one.
	Shell string
	// Snapshot is a file with the user's aliases, functions and options.
	Snapshot string
	// CwdFile is where the agent looks for the command's last folder.
	CwdFile string
	NoInput bool
	// Turn is as Route.Turn has it.
	Turn string
	// Agreed is as Route.TakeAgreed has it.
	Agreed string
}

// ShellName names the shell that the job was written for.
func (j Job) ShellName() string { return cmp.Or(j.Shell, "bash") }

// IsUsersOwn reports whether a line that reached the prefix starts one of the user's
// hooks or MCP servers. Three signs must agree, and a model can affect none: Claude Code
// sets the variables, and puts its own text around a command.
func IsUsersOwn(line string, getenv func(string) string) bool {
	return getenv("CLAUDE_PROJECT_DIR") != "" && !strings.HasSuffix(getenv("AI_AGENT"), "_agent") && !strings.Contains(line, "pwd -P >|")
}

// ReadLine takes Claude Code's line apart. One of an unknown form is the script, whole.
func ReadLine(line string) Job {
	at := strings.LastIndex(line, beforeCwdFile)
	if at < 0 {
		return Job{Script: line}
	}
	var job Job
	var isPath, isCommand bool
	job.CwdFile, isPath = readPath(line[at+len(beforeCwdFile):])
	setup, redirected := strings.CutSuffix(line[:at], noInput)
	setup, job.Script, isCommand = cutCommand(setup)
	if !isPath || !isCommand || !strings.HasSuffix(job.CwdFile, "-cwd") {
		return Job{Script: line}
	}
	job.NoInput = redirected
	if rest, sources := strings.CutPrefix(setup, "source "); sources {
		var word string
		word, setup, _ = strings.Cut(rest, afterSnapshot)
		if path, ok := readPath(word); ok && filepath.Base(filepath.Dir(path)) == "shell-snapshots" {
			job.Snapshot = path
		}
	}
	// What the user's hooks left in CLAUDE_ENV_FILE is code too, so it is judged with the command.
	if end := strings.LastIndex(setup, afterExports); end >= 0 {
		job.Script = setup[:end] + "\n" + job.Script
	}
	if strings.HasPrefix(filepath.Base(job.Snapshot), "snapshot-zsh-") {
		job.Shell = "zsh"
	}
	return job
}

// CommandOf returns the model's own text in a line, without what ReadLine puts before it.
func CommandOf(line string) string {
	setup := line[:max(strings.LastIndex(line, beforeCwdFile), 0)]
	if _, command, ok := cutCommand(strings.TrimSuffix(setup, noInput)); ok {
		return command
	}
	return line
}

// cutCommand reads `eval 'COMMAND'` from the end. Every quote of the model's is
// an innerQuote by now, so the first other one opens the word, whatever it says.
func cutCommand(text string) (setup, command string, ok bool) {
	text, ok = strings.CutSuffix(text, "'")
	for rest := text; ok; {
		rest = rest[:strings.LastIndexByte(rest, '\'')+1]
		if before, inner := strings.CutSuffix(rest, innerQuote); inner {
			rest = before
			continue
		}
		setup, ok = strings.CutSuffix(rest, beforeCommand+"'")
		return setup, strings.ReplaceAll(text[len(rest):], innerQuote, "'"), ok && (setup == "" || strings.HasSuffix(setup, " && "))
	}
	return "", "", false
}

// readPath reads a word that is an absolute path, bare or quoted.
func readPath(word string) (string, bool) {
	if len(word) > 1 && word[0] == '\'' && word[len(word)-1] == '\'' {
		word = word[1 : len(word)-1]
		return strings.ReplaceAll(word, innerQuote, "'"), filepath.IsAbs(word) && !strings.Contains(strings.ReplaceAll(word, innerQuote, ""), "'")
	}
	return word, filepath.IsAbs(word) && !strings.ContainsAny(word, " \t\n'\"\\$`;&|<>()")
}

// TellCwd lets a `cd` carry over, if the host has that folder too. It writes through no link.
func (j Job) TellCwd(folder string) error {
	if j.CwdFile == "" || !isFolder(folder) {
		return nil // The agent then stays where it was.
	}
	return writeFile(j.CwdFile, []byte(folder+"\n"), 0o600)
}
