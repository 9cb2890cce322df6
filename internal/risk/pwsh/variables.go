package pwsh

import (
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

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
	if w.unseen {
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
	return script.Unknown("$HOME", "the home folder is not set")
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
	if strings.HasPrefix(name, "env:") {
		values = words{one(values)}
	}
	w.Set(name, values...)
	w.Set("@"+name, splatted...)
	if strings.HasPrefix(name, "env:") {
		w.Report(&script.Call{Dialect: script.PowerShell, Assigned: []string{target.text[strings.LastIndexByte(target.text, ':')+1:]}})
	}
}

// forget makes unknown the variables in the target of an assignment that is not followed.
func (w *walker) forget(n *node) {
	w.Spend(0)
	if n.kind == variable {
		w.Set(plain(n.text), unknown(n)...)
		w.Set("@" + plain(n.text))
	}
	for _, kid := range n.kids {
		w.forget(kid)
	}
}

// forgetAssigned makes unknown what a loop assigns, since a later turn sees that value.
func (w *walker) forgetAssigned(n *node) {
	if n.kind == assignment {
		w.forget(n.kids[0])
	}
	for _, kid := range n.kids {
		if w.Spend(0) {
			w.forgetAssigned(kid)
		}
	}
}
