package posix

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

func (w *walker) assign(a *syntax.Assign) { w.store(a.Name.Value, w.assigned(a)) }

// assigned is the value that an assignment gives.
func (w *walker) assigned(a *syntax.Assign) *variable {
	name := a.Name.Value
	old := w.lookup(name)
	w.spend(stepWork * len(old.values))
	if a.Array != nil {
		next := w.array(name, a.Array)
		if a.Append && old.vague != "" {
			return old
		}
		if a.Append {
			next.values = slices.Concat(old.values, next.values)
		}
		return next
	}
	index, known := 0, true
	if a.Index != nil {
		index, known = w.index(a.Index, len(old.values))
		known = known && old.vague == ""
	}
	e := expansion{w: w, whole: true, assignment: true}
	if a.Append && old.vague != "" {
		e.add(script.Unknown("${"+name+"}", old.vague), true)
	} else if a.Append && known && index < len(old.values) {
		e.add(old.values[index], true)
	}
	e.word(a.Value, bare)
	if !known || index > len(old.values) {
		return unknownList(name + " is an array that cannot be followed")
	}
	values := slices.Clone(old.values)
	return &variable{values: slices.Replace(values, index, min(index+1, len(values)), e.take())}
}

func (w *walker) array(name string, array *syntax.ArrayExpr) *variable {
	next := &variable{}
	for _, element := range array.Elems {
		if element.Index != nil {
			w.arithmetic(element.Index)
			next.vague = name + " is an array that cannot be followed"
		}
		if element.Value != nil {
			values, _ := w.fields([]*syntax.Word{element.Value})
			next.values = append(next.values, values...)
		}
	}
	return next
}

func (w *walker) mark(name string, change func(*variable)) {
	next := *w.lookup(name)
	change(&next)
	w.bind(name, &next)
}

// declare follows declare, typeset, local, export and readonly.
func (w *walker) declare(c *syntax.DeclClause) {
	call := w.begin()
	call.Argv = []word{script.Literal(c.Variant.Value)}
	// Every argument is expanded before any is assigned.
	var settings []binding
	var options []word
	for _, a := range c.Args {
		if a.Name == nil {
			args, _ := w.fields([]*syntax.Word{a.Value})
			call.Argv, options = append(call.Argv, args...), append(options, args...)
			continue
		}
		setting, arg := binding{name: a.Name.Value}, script.Literal(w.source(a))
		if a.Naked && a.Index != nil {
			w.arithmetic(a.Index)
		}
		if !a.Naked {
			setting.value = w.assigned(a)
			call.Assigned = append(call.Assigned, setting.name)
			if values := setting.value.values; len(values) == 1 && a.Array == nil {
				arg = w.concat([]word{script.Literal(setting.name + "="), values[0]}, "")
				arg.Source = w.source(a)
			}
		}
		call.Argv, settings = append(call.Argv, arg), append(settings, setting)
	}
	w.declareAll(c.Variant.Value, options, settings)
	w.last = call
}

// declareAll takes the options, and further settings, from args.
func (w *walker) declareAll(builtin string, args []word, settings []binding) {
	flags := map[string]string{"export": "xg", "readonly": "rg", "nameref": "n"}[builtin]
	for _, arg := range args {
		name, _, assigns := strings.Cut(arg.Certain(), "=")
		switch {
		case strings.HasPrefix(name, "-"):
			flags += name[1:]
		case assigns:
			settings = append(settings, binding{name, scalar(after(arg, len(name)+1))})
		case arg.Unknown != "":
			w.obscure()
		default:
			settings = append(settings, binding{name: name})
		}
	}
	if strings.ContainsAny(flags, "fFp") {
		return
	}
	unexport := builtin == "export" && strings.Contains(flags, "n")
	for _, s := range settings {
		if w.frame != nil && !strings.Contains(flags, "g") {
			w.localize(s.name)
		}
		if !unexport && strings.ContainsAny(flags, "Ailnu") {
			w.mark(s.name, func(v *variable) { v.computed = true })
			s.value = unsetVariable
			if strings.Contains(flags, "n") {
				w.obscure()
			}
		}
		if s.value != nil {
			w.store(s.name, s.value)
		}
		w.mark(s.name, func(v *variable) {
			v.exported = (v.exported || strings.Contains(flags, "x")) && !unexport
			v.readonly = v.readonly || strings.Contains(flags, "r")
		})
	}
}

func (w *walker) localize(name string) {
	w.spend(len(w.frame.locals))
	if !slices.ContainsFunc(w.frame.locals, func(b binding) bool { return b.name == name }) {
		w.frame.locals = append(w.frame.locals, binding{name, w.vars.get(name)})
		w.bind(name, &variable{exported: w.lookup(name).exported})
	}
}

// after drops the first n bytes of a word, which must be certain.
func after(value word, n int) word {
	value.Text, value.Known, value.Glob = value.Text[n:], max(value.Known-n, 0), ""
	return value
}

// arithmetic walks the substitutions in an expression, and forgets the variables that it assigns.
func (w *walker) arithmetic(root syntax.Node) {
	const maxOperators = 10 * script.MaxNesting
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		w.spend(stepWork)
		switch n := node.(type) {
		case nil:
			depth--
			return true
		case *syntax.Word:
			if name, _, assigns := strings.Cut(w.single(n).Certain(), "="); assigns {
				w.forget(strings.Trim(name, " +-*/"), "is calculated")
			}
			return false
		case *syntax.UnaryArithm:
			if n.Op == syntax.Inc || n.Op == syntax.Dec {
				w.calculate(n.X)
			}
		case *syntax.BinaryArithm:
			if op := n.Op.String(); strings.HasSuffix(op, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, op) {
				w.calculate(n.X)
			}
		}
		depth++
		if depth > maxOperators {
			panic(tooComplex{})
		}
		return true
	})
}

func (w *walker) calculate(target syntax.ArithmExpr) {
	if name, ok := target.(*syntax.Word); ok {
		w.forget(w.source(name), "is calculated")
	}
}

// forget makes a variable unknown. The name may have a subscript.
func (w *walker) forget(name, because string) {
	name, _, _ = strings.Cut(name, "[")
	if syntax.ValidName(name) {
		w.store(name, unknownList(name+" "+because))
	}
}
