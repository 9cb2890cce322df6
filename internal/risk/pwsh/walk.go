// Package pwsh finds the commands in PowerShell, and runs none of them.
//
// It parses commands, expressions, strings, statements, functions and classes. It
// follows assignments, Set-Location and its kin, Join-Path, + on strings, arrays,
// splatted tables and foreach over known values. Any other value is unknown, and so
// is what a branch or a script block changed. A function is followed where it is
// called, or else read last with unknown parameters. Files are not read. A method call
// is reported with "[Type]::Name", or with ".Name" and its object, before its arguments.
// Each value of a list is a word; -Name:value is one word. Workflows and DSC
// configurations are not understood.
package pwsh

import (
	"cmp"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

// maxDepth bounds calls within calls. One level of the text is several of the tree.
const maxDepth = 20 * script.MaxNesting

type words = []script.Word

type walker struct {
	*winword.State
	functions map[string]*definition
	defined   []*definition
	// given are the arguments for the next list of parameters.
	given words
	depth int
	// piped is the command whose output $_ stands for.
	piped *script.Call
	// unseen says that code which was not read may have set any variable.
	unseen bool
}

// Walk is a script.Walker.
func Walk(text string, scope script.Scope, visit func(script.Call)) error {
	if len(text) > script.MaxSize {
		return script.ErrTooComplex
	}
	p := parser{text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))}
	w := walker{State: winword.NewState(scope, visit), functions: map[string]*definition{}}
	root := p.block(group, "")
	w.give(root, scope.Args[min(1, len(scope.Args)):])
	w.eval(root)
	w.uncalled()
	return cmp.Or(w.Err, p.err)
}

func unknown(n *node) words {
	return words{script.Unknown(cmp.Or(n.source, "(...)"), "it is computed when the script runs")}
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
	if w.depth > maxDepth {
		w.Err = script.ErrTooComplex
	}
	if !w.Spend(0) {
		return nil
	}
	w.depth++
	values := w.value(n)
	w.depth--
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
		return w.concat(n)
	case list, group:
		return w.all(n.kids)
	case parameter:
		return w.parameter(n)
	case operation:
		return w.operation(n)
	case assignment:
		w.assign(n)
		return nil
	case pipeline:
		return w.pipeline(n.kids)
	case member:
		return w.member(n)
	case method:
		w.method(n)
	case scriptBlock:
		w.Maybe(func() { w.all(n.kids) })
	case forEach:
		for _, value := range append(words(nil), w.orUnknown(n.kids[1])...) {
			w.Set(plain(n.kids[0].text), value)
			w.eval(n.kids[2])
		}
	case loop:
		w.forgetAssigned(n)
		w.all(n.kids)
	case function:
		defined := &definition{node: n}
		w.functions[plain(n.text)], w.defined = defined, append(w.defined, defined)
	case parameters:
		w.declare(n)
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

func (w *walker) parameter(n *node) words {
	values := w.all(n.kids)
	if len(values) == 0 {
		return words{script.Literal(n.text)}
	}
	values[0] = winword.Concat(script.Literal(n.text), values[0])
	return values
}

func (w *walker) member(n *node) words {
	object := w.all(n.kids)
	if name := strings.ToLower(n.text); name == "fullname" || name == "path" {
		return object
	}
	return unknown(n)
}

func (w *walker) concat(n *node) words {
	var parts words
	for _, kid := range n.kids {
		parts = append(parts, one(w.eval(kid)))
	}
	return words{winword.Concat(parts...)}
}
