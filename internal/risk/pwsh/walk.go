// Package pwsh finds the commands in PowerShell, and runs none of them.
//
// It parses commands, expressions, strings, statements, functions and classes. It
// follows assignments, Set-Location and its kin, Join-Path, + on strings, arrays,
// splatted tables and foreach over known values. Any other value is unknown, and so
// is what a branch or a script block changed. A function's body is read where it is
// defined, with unknown parameters. A method call is reported with "[Type]::Name",
// or with ".Name" and its object, before its arguments. Each value of a list is a word;
// -Name:value is one word. Workflows and DSC configurations are not understood.
package pwsh

import (
	"cmp"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

type words = []script.Word

type walker struct {
	*winword.State
	functions map[string]bool
	// piped is the command whose output $_ stands for.
	piped *script.Call
	// deferred counts the function bodies being read, where any variable may be set later.
	deferred int
}

// Walk is a script.Walker.
func Walk(text string, scope script.Scope, visit func(script.Call)) error {
	if len(text) > script.MaxSize {
		return script.ErrTooComplex
	}
	p := parser{text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))}
	w := walker{State: winword.NewState(scope, visit), functions: map[string]bool{}}
	w.eval(p.block(group, ""))
	return cmp.Or(w.Err, p.err)
}

func unknown(n *node) words {
	return words{winword.Unknown(cmp.Or(n.source, "(...)"), "it is computed when the script runs")}
}

func (w *walker) all(nodes []*node) (values words) {
	for _, n := range nodes {
		values = append(values, w.eval(n)...)
	}
	return values
}

// one is the values as they read inside a string.
func one(values words) script.Word {
	var parts words
	for i, value := range values {
		if i > 0 {
			parts = append(parts, script.Literal(" "))
		}
		parts = append(parts, value)
	}
	return winword.Concat(parts...)
}

func (w *walker) eval(n *node) words {
	if w.Err != nil {
		return nil
	}
	values := w.value(n)
	for i := range values {
		if !w.Spend(len(values[i].Text) + 16) {
			return nil
		}
	}
	if len(values) == 1 && n.source != "" {
		values[0].Source = n.source
	}
	return values
}

func (w *walker) value(n *node) words {
	switch n.kind {
	case literal:
		return words{script.Literal(n.text)}
	case variable:
		return w.variable(n)
	case splat:
		if values := w.Get("@" + n.text); values != nil {
			return append(words(nil), values...)
		}
		return w.variable(n)
	case concat:
		var parts words
		for _, kid := range n.kids {
			parts = append(parts, one(w.eval(kid)))
		}
		return words{winword.Concat(parts...)}
	case list, group:
		return w.all(n.kids)
	case parameter:
		values := w.all(n.kids)
		if len(values) == 0 {
			return words{script.Literal(n.text)}
		}
		values[0] = winword.Concat(script.Literal(n.text), values[0])
		return values
	case operation:
		return w.operation(n)
	case assignment:
		w.assign(n)
		return nil
	case pipeline:
		return w.pipeline(n.kids)
	case member:
		object := w.all(n.kids)
		if name := strings.ToLower(n.text); name == "fullname" || name == "path" {
			return object
		}
	case method:
		w.method(n)
	case scriptBlock:
		w.Maybe(func() { w.all(n.kids) })
	case forEach:
		for _, value := range append(words(nil), w.orUnknown(n.kids[1])...) {
			w.Set(plain(n.kids[0].text), value)
			w.eval(n.kids[2])
		}
	case function:
		w.deferred++
		w.Maybe(func() { w.all(n.kids) })
		w.deferred--
		w.functions[strings.ToLower(n.text)] = true
	case parameters:
		for _, kid := range n.kids {
			if w.eval(kid); kid.kind == variable {
				w.Set(kid.text, winword.Unknown(kid.source, "it is a parameter"))
			}
		}
	case command:
		return w.pipeline([]*node{n})
	default:
		w.all(n.kids)
	}
	return unknown(n)
}

func (w *walker) orUnknown(n *node) words {
	if values := w.eval(n); len(values) > 0 {
		return values
	}
	return unknown(n)
}

// plain is a variable's name without its scope.
func plain(name string) string {
	name = strings.ToLower(name)
	for _, scope := range []string{"script:", "global:", "local:", "private:", "using:"} {
		name = strings.TrimPrefix(name, scope)
	}
	return name
}

func (w *walker) variable(n *node) words {
	name := plain(n.text)
	if values := w.Get(name); values != nil {
		return append(words(nil), values...)
	}
	if name == "home" {
		return words{w.home()}
	}
	if strings.HasPrefix(name, "env:") {
		bare := n.text[strings.LastIndexByte(n.text, ':')+1:]
		if value, _ := w.Env(bare); value.Text != "" {
			return words{value}
		}
		return words{{Empty: []string{bare}}}
	}
	switch name {
	case "pwd":
		return words{w.Dir}
	case "true", "false":
		return words{script.Literal("$" + name)}
	case "null":
		return words{{}}
	case "psscriptroot":
		if len(w.Args) > 0 && w.Args[0].Text != "" {
			return words{winword.Resolve(w.Start, winword.Concat(w.Args[0], script.Literal("/..")))}
		}
	case "_", "psitem", "args", "input", "this", "profile", "pshome", "pid", "matches", "pscommandpath", "myinvocation", "psboundparameters":
		return unknown(n)
	}
	if w.deferred > 0 {
		return unknown(n)
	}
	return words{{Empty: []string{n.text}}}
}

func (w *walker) home() script.Word {
	for _, name := range []string{"HOME", "USERPROFILE"} {
		if value, ok := w.Env(name); ok {
			return value
		}
	}
	return winword.Unknown("$HOME", "the home folder is not set")
}

func (w *walker) operation(n *node) words {
	values := w.eval(n.kids[0])
	adds, lists := len(values) == 1 && n.kids[0].kind != literal, true
	for _, operator := range n.kids[1:] {
		values = append(values, w.all(operator.kids)...)
		adds, lists = adds && operator.text == "+", lists && operator.text == ","
	}
	switch {
	case adds:
		return words{winword.Concat(values...)}
	case lists:
		return values
	}
	return unknown(n)
}

func (w *walker) assign(n *node) {
	target, source := n.kids[0], n.kids[1]
	for (source.kind == group || source.kind == pipeline) && len(source.kids) == 1 {
		source = source.kids[0]
	}
	var values, splatted words
	if source.kind == table {
		for i := 0; i+1 < len(source.kids); i += 2 {
			flag := &node{kind: parameter, text: "-" + one(w.eval(source.kids[i])).Text + ":", kids: source.kids[i+1 : i+2]}
			splatted = append(splatted, w.eval(flag)...)
		}
		values = unknown(source)
	} else {
		values = w.orUnknown(source)
	}
	if target.kind != variable {
		w.eval(target)
		w.forget(target)
		return
	}
	name := plain(target.text)
	switch old := w.eval(target); {
	case n.text == "=":
	case n.text == "+=" && len(old) > 1:
		values = append(old, values...)
	case n.text == "+=":
		values = words{winword.Concat(one(old), one(values))}
	default:
		values = unknown(target)
	}
	w.Set(name, values...)
	w.Set("@"+name, splatted...)
	if strings.HasPrefix(name, "env:") {
		w.Report(&script.Call{Dialect: script.PowerShell, Assigned: []string{target.text[strings.LastIndexByte(target.text, ':')+1:]}})
	}
}

// forget makes unknown the variables in the target of an assignment that is not followed.
func (w *walker) forget(n *node) {
	if w.Spend(0); n.kind == variable {
		w.Set(plain(n.text), unknown(n)...)
		w.Set("@" + plain(n.text))
	}
	for _, kid := range n.kids {
		w.forget(kid)
	}
}
