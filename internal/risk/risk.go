// Package risk says what a command would destroy, without running any of it.
// It can add scrutiny, and never lifts confinement.
package risk

import (
	"io/fs"

	"github.com/parcai/parcai/internal/risk/script"
)

// Verdict is how much scrutiny a command needs. A greater one needs more.
type Verdict uint8

// The verdicts.
const (
	// Run is for a command with nothing destructive in it.
	Run Verdict = iota
	// Review is for one that is destructive, but confined or undoable.
	Review
	// Ask is for one that a person has to decide on.
	Ask
)

func (v Verdict) String() string { return [...]string{Run: "run", Review: "review", Ask: "ask"}[v] }

// Request is a command, and the circumstances that it would run in.
type Request struct {
	// Argv is the command, unless Script is set.
	Argv    []string
	Script  *string
	Dialect script.Dialect
	// Env is the environment that it gets, as NAME=VALUE.
	Env []string
	// Dir is where it starts. Project is a real path, and so is Home if it exists.
	Dir, Project, Home string
	NoNetwork          bool
	// Real lists the user's own files and folders that it can change.
	Real []string
	// View may be nil, and then no file is read or counted.
	View View
}

// View is the files as the command would see them. Paths are absolute and clean,
// and no link is followed in any part of them.
type View interface {
	Place(path string) Place
	// Type reports false for a path that does not exist.
	Type(path string) (fs.FileMode, bool)
	// List returns up to limit entries of a folder, in any order.
	List(path string, limit int) []Entry
	Link(path string) (string, bool)
	// Read returns up to limit bytes of a regular file.
	Read(path string, limit int) ([]byte, bool)
	// Git runs git in a sandbox, for a bounded time, and returns its output. It takes milliseconds.
	Git(dir string, args ...string) ([]byte, error)
}

// Entry is one name in a folder.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Place says what a write to a path would reach.
type Place uint8

// The places.
const (
	// Closed is read-only, or not in the sandbox.
	Closed Place = iota
	// Clone is the project's clone.
	Clone
	// PrivateHome is the session's own home.
	PrivateHome
	// Scratch is the session's /tmp or a copy-on-write cache.
	Scratch
	// Real is the user's own files.
	Real
)

// Report is the result of an analysis.
type Report struct {
	// Verdict is the greatest of the findings'.
	Verdict Verdict
	// Commands are all that were found, also inside others, in order.
	Commands []Command
	// Findings has the gravest first.
	Findings []Finding
	// Unparsed says why part of the command could not be read, or is "".
	Unparsed string
	// Complete says that Commands are all that it runs, as far as shell scripts go. Indirect ones may be missing.
	Complete bool
	// Targets are the paths that a checkpoint has to cover. "/" stands for those that are not known.
	Targets []string
	// Expansion is a digest of what the command means here. It changes with an
	// argument, a target or a script file's commands, and not with the counts of files.
	// It is "" for Run.
	Expansion string
}

// Command is one command that was found.
type Command struct {
	// Program is its name without a folder, or "" if that is unknown.
	Program string
	// Argv is expanded; what cannot be known stands as written. It is empty for a
	// lone assignment or redirection.
	Argv []string
	// Plain says that nothing else bears on what it does: all of Argv is known, it is
	// no function, it sets no variable, and it sends output to no file but /dev/null.
	Plain bool
	// Unsure counts the words of Argv from the first that is not known.
	Unsure int
	// Dir is the folder in which it starts, or "" if that is not known.
	Dir string
	// InFile says that it was found in a file, and not in the command's own text.
	InFile bool
	// Indirect says that it was found in a recipe or an alias, or behind a program that only seems
	// to run it. No rule that allows the text has seen it, and its Program is always known.
	Indirect bool
}

// Finding is one consequence. Its text may hold any bytes.
type Finding struct {
	Verdict Verdict
	// Message is the consequence: `this deletes /root, because OUTPUT is not set in "$OUTPUT/root"`.
	Message string
	// Details are its particulars: how many files, and a look-alike.
	Details []string
	// Hint is what to do instead: "set OUTPUT". It may be empty.
	Hint string
	// Targets are absolute paths.
	Targets []string
	// Unrestorable names the first few of the files that git cannot restore.
	Unrestorable []string
	// Removes says that those files would be gone, and not just changed.
	Removes bool
}
