package posix

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// input is where a command reads from. At most one field is set.
type input struct {
	upstream   *script.Call
	text, file *word
}

// begin reports a command, which the caller then fills in.
func (w *walker) begin() *script.Call {
	if len(w.calls) >= script.MaxCalls {
		panic(tooComplex{})
	}
	call := &script.Call{Dialect: w.dialect, Dir: w.trusted(*w.dir), Vars: w.environment(), Unreached: w.doubt > 0}
	w.calls = append(w.calls, call)
	return call
}

func (w *walker) simple(c *syntax.CallExpr, redirects []*syntax.Redirect) outcome {
	call, outer := w.begin(), w.stdin
	call.Argv, call.Vanished = w.fields(c.Args)
	stdin := w.redirect(call, redirects)
	var shadowed []binding
	for _, assignment := range c.Assigns {
		if assignment.Name == nil {
			continue
		}
		name := assignment.Name.Value
		call.Assigned = append(call.Assigned, name)
		if len(call.Argv) > 0 {
			shadowed = append(shadowed, binding{name, w.vars.get(name)})
		}
		w.assign(assignment)
		if len(call.Argv) > 0 {
			w.mark(name, func(v *variable) { v.exported = true })
		}
	}
	if len(c.Assigns) > 0 {
		call.Vars = w.environment()
	}
	w.last = call
	if len(call.Argv) == 0 {
		return w.either()
	}
	w.stdin = stdin
	result := w.dispatch(call)
	w.stdin = outer
	return w.restore(result, shadowed)
}

// binding is what a name meant before it was shadowed. Nil stands for the inherited value.
type binding struct {
	name  string
	value *variable
}

func (w *walker) restore(result outcome, shadowed []binding) outcome {
	for _, old := range slices.Backward(shadowed) {
		result.ok.vars = result.ok.vars.with(w, old.name, old.value)
		result.failed.vars = result.failed.vars.with(w, old.name, old.value)
	}
	return result
}

// redirect fills in a call's redirections, and returns what it reads.
func (w *walker) redirect(call *script.Call, redirects []*syntax.Redirect) input {
	stdin := w.stdin
	for _, r := range redirects {
		if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
			w.store(strings.Trim(r.N.Value, "{}"), unknownList("it is a file descriptor"))
		}
		var read input
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			read.text = new(w.document(r))
		case syntax.WordHdoc:
			read.text = new(w.single(r.Word))
			read.text.Text += "\n"
		case syntax.RdrIn:
			read.file = new(w.target(r.Word))
		case syntax.DplIn:
			w.single(r.Word)
			continue
		default:
			path := w.target(r.Word)
			if r.Op != syntax.DplOut || !exact(path) || strings.Trim(path.Text, "0123456789-") != "" {
				keeps := r.Op == syntax.RdrInOut || strings.Contains(r.Op.String(), ">>")
				call.Writes = append(call.Writes, script.Redirect{Path: path, Append: keeps})
			}
			continue
		}
		if r.N == nil || r.N.Value == "0" {
			stdin = read
		}
	}
	call.Upstream, call.Input, call.InputFile = stdin.upstream, stdin.text, stdin.file
	return stdin
}

func (w *walker) target(node *syntax.Word) word {
	paths, vanished := w.fields([]*syntax.Word{node})
	paths = append(paths, vanished...)
	if len(paths) == 1 {
		return paths[0]
	}
	return script.Unknown(w.source(node), "it is not exactly one file")
}

// function is a function or an alias.
type function struct {
	body *syntax.Stmt
	// text holds body, or is what the alias stands for.
	text word
	file *word
	// choices replaces the rest where branches gave one name several meanings.
	choices []*function
	// optional says that some branch leaves the name undefined.
	optional bool
	called   bool
	active   int
}

func (f *function) meanings() []*function {
	if f.choices != nil {
		return f.choices
	}
	return []*function{f}
}

// or returns f if it covers other.
func (f *function) or(w *walker, other *function) *function {
	if f == nil || other == nil {
		f = cmp.Or(f, other)
		if f == nil || f.optional {
			return f
		}
		return &function{choices: f.meanings(), optional: true}
	}
	choices := slices.Clip(f.meanings())
	for _, meaning := range other.meanings() {
		w.spend(stepWork * len(choices))
		if !slices.ContainsFunc(choices, func(c *function) bool { return c.body == meaning.body && c.text.Text == meaning.text.Text }) {
			choices = append(choices, meaning)
		}
	}
	if len(choices) == len(f.meanings()) && (f.optional || !other.optional) {
		return f
	}
	return &function{choices: choices, optional: f.optional || other.optional}
}

// aliasKey keeps aliases apart from functions, whose names have no space.
func aliasKey(name string) string { return "alias " + name }

// frame is one call of a function, or one sourced file.
type frame struct {
	returns meeting
	locals  []binding
}

func (w *walker) define(c *syntax.FuncDecl) {
	w.spend(len(w.declared))
	i := slices.IndexFunc(w.declared, func(f *function) bool { return f.body == c.Body })
	if i < 0 {
		i = len(w.declared)
		w.declared = append(w.declared, &function{body: c.Body, text: word{Text: w.text}, file: w.file})
	}
	f := w.declared[i]
	if c.Name == nil && len(c.Names) == 0 { // Zsh runs a nameless function at once.
		w.state = w.settle(w.invoke(f, unknownList("it is an argument of a nameless function")))
	}
	for _, name := range append(slices.Clip(c.Names), c.Name) {
		if name != nil {
			w.functions = w.functions.with(w, name.Value, f)
		}
	}
}

// dispatch follows each thing that a command's name may stand for.
func (w *walker) dispatch(call *script.Call) outcome {
	name := call.Argv[0]
	if w.functions == nil || !exact(name) {
		return w.builtin(call.Argv, call)
	}
	var end meeting
	before, args := w.state, &variable{values: call.Argv[1:]}
	// Whether an alias is expanded depends on options, so the plain command is followed too.
	if alias := w.functions.get(aliasKey(name.Text)); alias != nil && name.Source == name.Text && alias.active == 0 {
		end.add(w, w.invoke(alias, args))
		w.state = before
	}
	if f := w.functions.get(name.Text); f != nil {
		end.add(w, w.invoke(f, args))
		if !f.optional {
			call.Function = true
			return end.outcome
		}
		w.state = before
	}
	return end.add(w, w.builtin(call.Argv, call))
}

func (w *walker) invoke(f *function, args *variable) outcome {
	f.called = true
	switch {
	case f.active > 1:
		return w.either()
	case f.active == 1:
		args = unknownList("it is an argument of a function that calls itself")
	}
	f.active++
	defer func() { f.active-- }()
	before, text, file := w.state, w.text, w.file
	var end meeting
	for _, meaning := range f.meanings() {
		w.state, meaning.called = before, true
		w.text, w.file = meaning.text.Text, meaning.file
		end.add(w, w.framed(args, func() outcome {
			if meaning.body != nil {
				return w.stmt(meaning.body)
			}
			line := meaning.text
			line.Text += ` "$@"`
			return w.evaluate(line)
		}))
	}
	w.text, w.file = text, file
	return end.outcome
}

// framed walks body with its own locals and return, and with args unless they are nil.
func (w *walker) framed(args *variable, body func() outcome) outcome {
	outer, loops, outerArgs := w.frame, w.loops, w.args
	w.frame, w.loops = &frame{}, nil
	if args != nil {
		w.args = args
	}
	result := body()
	result = w.restore(w.frame.returns.add(w, result), w.frame.locals)
	if args != nil {
		result.ok.args, result.failed.args = outerArgs, outerArgs
	}
	w.frame, w.loops = outer, loops
	return result
}
