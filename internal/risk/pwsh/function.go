package pwsh

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

type definition struct {
	*node
	called, active bool
}

// invoke walks a function's body. A recursive call is read once more, knowing no argument.
func (w *walker) invoke(f *definition, args words) {
	if f.active {
		f.called = false
		return
	}
	f.called, f.active = true, true
	w.give(f.node, args)
	w.Maybe(func() { w.all(f.kids) })
	f.active = false
}

// give keeps arguments for the parameters that open a script or a function, if any do.
func (w *walker) give(n *node, args words) {
	if n.kind == function && n.kids[0].kind == scriptBlock {
		n = n.kids[0]
	}
	if len(n.kids) > 0 && n.kids[0].kind == parameters {
		w.given = args
	}
}

// uncalled reads the functions whose callers were not seen.
func (w *walker) uncalled() {
	w.unseen = true
	for i := 0; i < len(w.defined) && w.Err == nil; i++ {
		if !w.defined[i].called {
			w.invoke(w.defined[i], nil)
		}
	}
}

// declare binds parameters where that is plain: all arguments named in full, or one
// argument for each parameter. The others are unknown.
func (w *walker) declare(n *node) {
	given, named := w.given, map[string]words{}
	w.given = nil
	var declared []*node
	for _, kid := range n.kids {
		w.all(kid.kids)
		if kid.kind == variable {
			declared = append(declared, kid)
			w.Set(kid.text, script.Unknown(kid.source, "it is a parameter"))
		}
	}
	name := ""
	for _, arg := range given {
		if strings.HasPrefix(arg.Source, "-") {
			name = strings.ToLower(arg.Source[1:])
		} else {
			named[name] = append(named[name], arg)
		}
	}
	for i, parameter := range declared {
		switch values := named[strings.ToLower(parameter.text)]; {
		case len(named[""]) == len(given) && len(given) == len(declared):
			w.Set(parameter.text, given[i])
		case len(values) == 1:
			w.Set(parameter.text, slices.Clone(values)...)
		}
	}
}
