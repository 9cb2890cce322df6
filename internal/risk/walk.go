package risk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/cmdexe"
	"github.com/parcai/parcai/internal/risk/posix"
	"github.com/parcai/parcai/internal/risk/pwsh"
	"github.com/parcai/parcai/internal/risk/rules"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules"
)

const (
	// maxDepth is the most commands inside each other, as in `sudo env sh -c ...`.
	maxDepth = 16
	// maxText is the most bytes in all the scripts of one request.
	maxText = 4 * script.MaxSize
)

var parsers = map[script.Dialect]script.Walker{
	script.Bash:       posix.Walk,
	script.Zsh:        posix.WalkZsh,
	script.PowerShell: pwsh.Walk,
	script.CMD:        cmdexe.Walk,
}

// origin is how a command came to be run.
type origin struct {
	depth int
	// file says which file holds it, and elsewhere the other machine that runs it.
	file, elsewhere string
	// text is the word that holds it, if empty variables went into that.
	text *script.Word
	// partial and below are as in script.Inner.
	partial, below bool
	// split says that xargs made its operands, and may have cut names at their spaces.
	split bool
	// via and apart are as in script.Inner.
	via   script.Via
	apart bool
}

// spent is how much has been walked.
type spent struct{ calls, text int }

// occurrence is an effect, with the command that has it.
type occurrence struct {
	script.Effect
	origin
	call script.Call
}

func (s occurrence) opaque() bool { return s.Harm == script.Opaque }

// walker gathers the commands of a request, and their effects.
type walker struct {
	request Request
	files   *files

	commands []Command
	// writes are the redirections that may do harm, each with one target.
	occurrences, writes []occurrence
	replacements        []replacement
	// blind has a message for each part that could not be read.
	blind      []string
	unparsed   string
	textFiles  textFiles
	textCopied int
	// What is indirect has limits of its own, so that it cannot crowd out the text.
	direct, indirect spent
}

func newWalker(request Request) *walker {
	all := &files{view: request.View}
	return &walker{request: request, files: all, textFiles: textFiles{files: all, written: map[string]script.Word{}}}
}

func (w *walker) spent(from origin) *spent {
	if from.via == script.Direct {
		return &w.direct
	}
	return &w.indirect
}

func (w *walker) walk() {
	defer func() {
		if fault := recover(); fault != nil {
			w.fail(origin{}, fmt.Errorf("the analysis failed: %v", fault))
		}
	}()
	vars, dir := environment(w.request.Env), script.Literal(w.request.Dir)
	if !strings.HasPrefix(dir.Text, "/") && !hasDrive(dir.Text) {
		dir.Unknown = "the current folder is not known"
	}
	if w.request.Script != nil {
		w.script(*w.request.Script, w.request.Dialect, script.Scope{Vars: vars, Dir: dir}, origin{})
		return
	}
	call := script.Call{Dialect: script.Bash, Dir: dir, Vars: vars, Files: &w.textFiles}
	for _, argument := range w.request.Argv {
		call.Argv = append(call.Argv, script.Literal(argument))
	}
	w.visit(call, origin{})
}

func unreadable(why string) string { return "this may do anything, because " + why }

func (w *walker) fail(from origin, err error) {
	why := err.Error() + from.suffix()
	if from.via != script.Direct || why == w.unparsed {
		return
	}
	w.blind = append(w.blind, unreadable("part of it cannot be read: "+why))
	w.unparsed = cmp.Or(w.unparsed, why)
}

// noteBlind records a part that cannot be read.
func (w *walker) noteBlind(message string, from origin) {
	if from.via == script.Direct {
		w.blind = append(w.blind, message+from.suffix())
	}
}

func (o origin) suffix() string {
	if o.file == "" {
		return ""
	}
	return " (in " + o.file + ")"
}

func (w *walker) script(text string, dialect script.Dialect, scope script.Scope, from origin) {
	parse, known := parsers[cmp.Or(dialect, script.Bash)]
	if !known {
		w.fail(from, fmt.Errorf("there is no parser for %q", dialect))
		return
	}
	used := w.spent(from)
	used.text += len(text)
	if len(text) > script.MaxSize || used.text > maxText || used.calls >= script.MaxCalls {
		w.fail(from, script.ErrTooComplex)
		return
	}
	var readable script.Files
	if from.elsewhere == "" && !from.apart {
		readable = &w.textFiles
		scope.Source = func(name string) (string, bool) { return w.source(name, scope.Dir, from) }
		if w.request.View != nil {
			// An earlier step of a recipe may make any file.
			if from.via != script.Recipe {
				scope.Exists = w.files.exists
			}
			scope.Repository = func(dir string) string {
				return cmp.Or(w.files.repository(w.files.resolve(dir, true)), w.request.Project)
			}
		}
		if dialect.IsWindows() {
			scope.Vars = withWindows(scope.Vars, w.request.Home)
		}
	}
	err := parse(text, scope, func(call script.Call) {
		call.Files = readable
		w.visit(call, from)
	})
	if err != nil {
		w.fail(from, err)
	}
}

func (w *walker) visit(call script.Call, from origin) {
	used := w.spent(from)
	if from.depth > maxDepth || used.calls >= script.MaxCalls {
		w.fail(from, script.ErrTooComplex)
		return
	}
	used.calls++
	if from.via != script.Recipe {
		w.textFiles.renew()
	} else if call.Unreached { // Such as the steps that are only for CI.
		return
	}
	call.Elsewhere = from.elsewhere != "" || from.apart
	command := summarize(call, from)
	if !command.Indirect || command.Program != "" {
		w.commands = append(w.commands, command)
	}
	w.noteWrites(call, from)
	if len(call.Argv) == 0 || call.Function {
		return
	}
	if first := call.Argv[0]; command.Program == "" && first.Unknown != "" {
		w.noteBlind("this runs a program whose name is not known beforehand: "+script.Brief(first.Text), from)
		w.followAll(rules.Guess(call), call, from)
		return
	}
	w.noteUnknownCode(call, from)
	w.noteReplacements(call, from)
	w.noteEffects(call, from)
	inners := winrules.Inner(call)
	if len(inners) == 0 {
		inners = rules.Inner(call)
	}
	w.followAll(inners, call, from)
}

func (w *walker) noteEffects(call script.Call, from origin) {
	effects := winrules.Effects(call)
	if len(effects) == 0 {
		effects = rules.Effects(call)
	}
	for _, effect := range effects {
		if from.apart && effect.Harm != script.Remote || from.via != script.Direct && effect.Harm == script.Opaque {
			continue
		}
		// Of all the folders below one, rmdir takes only the empty ones.
		effect.Partial = effect.Partial || from.partial || from.below && call.Program() == "rmdir"
		effect.Recursive = effect.Recursive || from.below && !discards(effect.Harm)
		w.occurrences = append(w.occurrences, occurrence{Effect: effect, origin: w.in(from, effect.In, ""), call: call})
	}
}

// in is an origin that goes on into a part of a file, if there is one.
func (w *walker) in(from origin, file, part string) origin {
	if file == "" {
		return from
	}
	from.file, from.text = relative(file, w.request.Project), nil
	if part != "" {
		from.file += ", " + script.Brief(part)
	}
	return from
}

// noteUnknownCode covers the builtins whose code the parser follows itself, as far as it is known.
func (w *walker) noteUnknownCode(call script.Call, from origin) {
	code := call.Argv[1:]
	switch call.Program() {
	case "eval":
	case "trap", "source", ".":
		code = code[:min(1, len(code))]
	default:
		return
	}
	if i := slices.IndexFunc(code, func(word script.Word) bool { return word.Unknown != "" }); i >= 0 {
		w.unknownText(code[i], from)
	}
}

func (w *walker) unknownText(text script.Word, from origin) {
	w.noteBlind("this runs a script whose text is not known beforehand: "+text.Unknown, from)
}

func summarize(call script.Call, from origin) Command {
	command := Command{
		Program: call.Program(), InFile: from.file != "", Indirect: from.via != script.Direct,
		Plain: !call.Function && len(call.Assigned) == 0,
	}
	if call.Dir.Unknown == "" && from.elsewhere == "" {
		command.Dir = call.Dir.Text
	}
	for i, word := range call.Argv {
		command.Argv = append(command.Argv, word.Text)
		if word.Unknown != "" && command.Unsure == 0 {
			command.Unsure, command.Plain = len(call.Argv)-i, false
		}
	}
	for _, write := range call.Writes {
		command.Plain = command.Plain && write.Path.Unknown == "" && write.Path.Text == "/dev/null"
	}
	return command
}

func (w *walker) followAll(inners []script.Inner, outer script.Call, from origin) {
	for _, inner := range inners {
		w.follow(inner, outer, w.in(from, inner.In, inner.Part))
	}
}

func (w *walker) follow(inner script.Inner, outer script.Call, from origin) {
	from.depth++
	from.via = max(from.via, inner.Via)
	from.apart = from.apart || inner.Apart
	from.partial = from.partial || inner.Partial
	from.below = from.below || inner.Below
	from.split = from.split || outer.Program() == "xargs"
	from.elsewhere = cmp.Or(inner.Elsewhere, from.elsewhere)
	scope := script.Scope{Vars: overlay(outer.Vars, inner), Dir: enter(outer.Dir, inner.Dir), Args: inner.Args}
	if inner.Elsewhere != "" || inner.MoreEnv {
		scope.Vars = uncertain(scope.Vars)
	}
	switch {
	case inner.Script != nil:
		w.inline(*inner.Script, inner.Dialect, scope, from)
	case inner.File != nil:
		w.file(*inner.File, inner.Dialect, scope, from)
	case len(inner.Argv) > 0:
		call := outer
		call.Argv, call.Dir, call.Vars, call.Writes, call.Assigned = inner.Argv, scope.Dir, scope.Vars, nil, nil
		if outer.InputFile != nil && inner.Dir != nil { // The shell opened it before the folder changed.
			call.InputFile = new(enter(outer.Dir, outer.InputFile))
		}
		for name := range inner.Env {
			call.Assigned = append(call.Assigned, name)
		}
		w.visit(call, from)
	}
}

// inline walks a script that is the value of a word. Of one that is partly unknown, the rest still tells.
func (w *walker) inline(text script.Word, dialect script.Dialect, scope script.Scope, from origin) {
	if len(text.Empty) > 0 {
		from.text = &text
	}
	if text.Unknown != "" {
		w.unknownText(text, from)
		if text.Known == 0 {
			return
		}
		scope.Vars = uncertain(scope.Vars)
	}
	w.script(text.Text, dialect, scope, from)
}
