// Package script is the one model of commands and arguments that every parser feeds.
//
// A parser's package has a function of type Walker. It follows assignments and
// changes of folder, runs nothing, and reports each simple command that could run.
package script

import (
	"errors"
	"strings"
)

// Dialect is a shell's language.
type Dialect string

// The dialects. Plain argv and sh count as Bash.
const (
	Bash       Dialect = "bash"
	Zsh        Dialect = "zsh"
	PowerShell Dialect = "pwsh"
	CMD        Dialect = "cmd"
)

// IsWindows reports whether the dialect is that of a shell of Windows.
func (d Dialect) IsWindows() bool { return d == PowerShell || d == CMD }

// The limits of one analysis. Past them a Walker stops with ErrTooComplex.
const (
	// MaxSize is the most bytes in one script.
	MaxSize = 1 << 20
	// MaxNesting is the most brackets, blocks and substitutions inside each other.
	MaxNesting = 100
	// MaxCalls is the most commands, counting each turn of a loop that is followed.
	MaxCalls = 20_000
)

// ErrTooComplex says that a script is past a limit.
var ErrTooComplex = errors.New("the script is too large or too deeply nested")

// Walker reports a script's commands in the order in which they would start. Where
// the text does not parse it reports those before the fault, and returns an error.
type Walker func(text string, scope Scope, visit func(Call)) error

// Scope is what a script starts with.
type Scope struct {
	Vars Vars
	// Dir is the current folder, absolute unless it is unknown.
	Dir Word
	// Args are the positional parameters, from $0.
	Args []Word
	// Source returns the text of a file that the script reads into itself. It may be nil.
	Source func(path string) (text string, ok bool)
	// Exists reports whether a path exists before the script runs. It may be nil.
	Exists func(path string) bool
	// Repository returns the root of the git working tree that holds a folder. It may be nil.
	Repository func(dir string) string
}

// Vars looks up a variable of the environment. It reports false for one that is not set.
type Vars func(name string) (Word, bool)

// Word is one argument after expansion.
type Word struct {
	// Text is the value. A part that cannot be known stands as it was written.
	Text string
	// Source is the word as it was written.
	Source string
	// Unknown says why Text is not certain: "it is the output of `date`". It is "" if Text is.
	Unknown string
	// Known is, with Unknown, how many leading bytes of Text are certain.
	Known int
	// Empty names the variables that were unset or empty, and so added nothing.
	Empty []string
	// Glob is set if the word has unquoted wildcards, which are left unmatched. It
	// is Text with a backslash before each literal character that path.Match reads.
	Glob string
}

// Literal is a word that is what it says.
func Literal(text string) Word { return Word{Text: text, Source: text} }

// Unknown is a word of which nothing is certain.
func Unknown(text, why string) Word { return Word{Text: text, Source: text, Unknown: why} }

// Certain is the part of the word that is known.
func (w Word) Certain() string {
	if w.Unknown != "" {
		return w.Text[:w.Known]
	}
	return w.Text
}

// Call is one simple command.
type Call struct {
	Dialect Dialect
	// Argv may be empty, for a lone redirection or assignment. A word that an empty
	// variable made vanish is left out, and named in Vanished.
	Argv     []Word
	Vanished []Word
	Dir      Word
	// Vars is the environment that it gets. It is valid only during the visit.
	Vars Vars
	// Assigned names the variables that the command itself sets, or else one of
	// its environment that the script changes.
	Assigned []string
	// Writes are the files that its output is sent to.
	Writes []Redirect
	// Input is its here-document or here-string, and InputFile the file that it reads.
	Input, InputFile *Word
	// Upstream is the simple command whose output is piped into it.
	Upstream *Call
	// Function says that Argv[0] is a function of the script, whose commands are reported too.
	Function bool
	// Unreached says that the script, as far as it could be followed, does not get to it.
	Unreached bool
	// Files may be nil. With Elsewhere the call runs on another machine, and only its input is among them.
	Files     Files
	Elsewhere bool
}

// Redirect is a file that output is sent to.
type Redirect struct {
	Path   Word
	Append bool
}

// Program is the command's name without its folder, or "" if it has none or it is
// unknown. A Windows program's is in lower case, without .exe, .com, .cmd or .bat.
func (c Call) Program() string {
	if len(c.Argv) == 0 {
		return ""
	}
	first, separators := c.Argv[0], "/"
	windows := c.Dialect.IsWindows()
	if windows {
		separators = `/\`
	}
	name := first.Text[strings.LastIndexAny(first.Text, separators)+1:]
	if first.Unknown != "" && (name == first.Text || strings.ContainsAny(name, "$`(){}%!")) {
		return ""
	}
	lower := strings.ToLower(name)
	for _, extension := range []string{".exe", ".com", ".cmd", ".bat"} {
		if bare, found := strings.CutSuffix(lower, extension); found {
			return bare
		}
	}
	if windows {
		return lower
	}
	return name
}
