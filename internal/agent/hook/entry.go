package hook

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/jsonedit"
)

// A package manager cannot reach a user's settings, so an entry can outlive parcaictl. It
// must then let the agent work, but only if the user meant that: no other parcaictl is on
// PATH, and the daemon was stopped, which no sandboxed command can bring about.

// isRemoved is that test, in words that sh, bash, zsh and fish all read.
func (r Route) isRemoved() string {
	return "test ! -e " + quotePath(r.Program) + " && test ! -e " + quotePath(r.State.Serving()) + " && ! command -v parcaictl >/dev/null"
}

func (r Route) removedNote(settings string) string {
	return "parcai was removed, so commands run unconfined. To end this note, take its entry out of " + settings
}

// explainMissing tells the model why a command is about to be blocked.
func (r Route) explainMissing() string {
	note := fmt.Sprintf("parcaictl is missing, so nothing was run. Tell the user to run parcaictl hook install %s again or, if parcai was removed, to delete %s",
		r.Agent, r.State.Serving())
	return "test -e " + quotePath(r.Program) + " || printf '%s\\n' " + quotePath(note) + " >&2"
}

// hookCommand is the pre-tool hook of Codex or Gemini.
func (r Route) hookCommand(settings string) string {
	reply := jsonedit.Encode(map[string]string{"systemMessage": r.removedNote(settings)}, "", "")
	return r.isRemoved() + " && printf %s " + quotePath(reply) + " && exit 0; " + r.explainMissing() + "; " + r.words("answer") + orBlock
}

// recorders are the hooks that tell the history of prompts and edits. They never block, and are silent without parcaictl.
func (r Route) recorders() []entry {
	d, command := DialectOf(r.Agent), r.words("record")+orGoOn
	// A tool that reads may need a scratch file of the shell's.
	all := []entry{{d.Prompt, "", command}, {d.Before, Matcher(d.Editors, d.Reader), command}}
	for _, event := range d.After {
		all = append(all, entry{event, Matcher(d.Editors), command})
	}
	return all
}

// entries returns all that an install puts in an agent's settings, with the way into the sandbox first.
func (r Route) entries(settings string) []entry {
	shell := entry{contractOf(r.Agent).event, contractOf(r.Agent).matcher, r.hookCommand(settings)}
	if r.Agent == Claude {
		shell = entry{text: prefixPath(settings)}
	}
	return slices.Concat([]entry{shell}, r.recorders(), r.dialogEvents())
}

// prefixScript is Claude Code's shell prefix.
func (r Route) prefixScript(settings string) string {
	return `#!/bin/sh
# Written by parcaictl hook install.
if ` + r.isRemoved() + `; then
	printf '%s\n' ` + quote(r.removedNote(settings)) + ` >&2
	case $1 in *shell-snapshots/snapshot-zsh-*) exec zsh -c "$1" ;; *) exec bash -c "$1" ;; esac
fi
` + r.explainMissing() + `
exec ` + r.words("exec") + ` -- "$@"
`
}

// prefixPath lies with the agent's files, so that it outlasts parcai's state.
func prefixPath(settings string) string {
	return filepath.Join(filepath.Dir(settings), "hooks", prefixName)
}

// ownFiles returns what an install writes beside an agent's settings, by path.
func (r Route) ownFiles(settings string) map[string]string {
	switch r.Agent {
	case Claude:
		return map[string]string{prefixPath(settings): r.prefixScript(settings)}
	case Gemini:
		return r.geminiExtension(settings)
	}
	return nil
}
