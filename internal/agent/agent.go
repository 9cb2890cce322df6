// Package agent knows how each coding agent runs inside the sandbox: what it
// must see, where its state lies, and how its commands reach the gate.
package agent

import (
	"cmp"
	"path"
	"path/filepath"

	"github.com/parcai/parcai/internal/policy"
)

// Preset describes one agent. Its lists are words with spaces between them.
type Preset struct {
	// Name is the program's name, and "" for Unknown.
	Name string

	// hosts serve its API and its login.
	hosts string
	// beside lies next to the bin folder of its native install.
	beside string

	// folder holds its state, in the home.
	folder string
	// variable moves that folder. If below is set, it names the folder that has this one by that name.
	variable, below string
	// brought are the user's instructions, settings and plugins in that folder, as patterns. The limits cut the last first.
	brought []string
	// inProject are the project's files that name servers and hooks.
	inProject string
	// choices are the settings that last when they are changed in the agent.
	choices part
	// hookFile is the one of them that lists the user's hooks.
	hookFile string
	// profile is the settings in a file that also holds history.
	profile part
	// ofProject are the fields that the profile has for each project.
	ofProject string
	logins    []part
	// traces are where it keeps copies of a login.
	traces string

	// unprompted turns off its prompts and its sandbox, unless one of modes is given.
	unprompted, modes string
	// chores are subcommands that take no such flag.
	chores string
	// hookless are flags with which it runs no hooks.
	hookless string
	// resume are the arguments that continue its last conversation.
	resume string
	// contract is the agent whose hooks it has. Without one, its commands are not judged.
	contract string

	// own is what the user wrote, if this is no built-in preset.
	own *policy.Agent
}

// part is some fields of a JSON file.
type part struct {
	file string
	// inHome puts the user's file beside the folder, unless the variable is set.
	inHome bool
	// folder, which variable moves, holds the file if the agent's own does not.
	folder, variable string
	// plain and secret are fields, with a dot between an object and its member. A * stands for every object.
	plain, secret string
}

// nameOf is a part's file in the home.
func (p Preset) nameOf(of part) string { return path.Join(cmp.Or(of.folder, p.folder), of.file) }

// Unknown is any other program. It gets its install folder, and nothing else.
var Unknown Preset

// Find returns the preset of a program, by its base name, or else Unknown.
func Find(argv0 string) (Preset, bool) {
	for _, p := range presets {
		if p.Name == filepath.Base(argv0) {
			return p, true
		}
	}
	return Unknown, false
}
