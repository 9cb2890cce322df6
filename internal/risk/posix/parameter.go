package posix

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// at returns one value, and whether it is set. An unknown one stands as source.
func (v *variable) at(index int, source string) (word, bool) {
	switch {
	case v.vague != "":
		return script.Unknown(source, v.vague), true
	case !allExact(v.values[:min(index, len(v.values))]) && index >= len(v.values):
		return script.Unknown(source, "the number of values is not known"), true
	case index >= len(v.values):
		return word{}, false
	}
	return v.values[index], true
}

func (v *variable) list(source string) []word {
	if v.vague != "" {
		return []word{script.Unknown(source, v.vague)}
	}
	return v.values
}

// integer evaluates an expression if it is a plain number, or a variable that holds one.
func (w *walker) integer(expression syntax.ArithmExpr) (int, bool) {
	sign := 1
	if negative, ok := expression.(*syntax.UnaryArithm); ok && negative.Op == syntax.Minus {
		sign, expression = -1, negative.X
	}
	node, ok := expression.(*syntax.Word)
	if !ok {
		w.arithmetic(expression)
		return 0, false
	}
	value := w.single(node)
	if syntax.ValidName(value.Text) {
		value = w.plainValue(value.Text)
	}
	n, err := strconv.ParseInt(value.Text, 0, 32)
	return sign * int(n), err == nil && exact(value)
}

// index turns a subscript into a position from 0.
func (w *walker) index(expression syntax.ArithmExpr, length int) (int, bool) {
	n, known := w.integer(expression)
	if n < 0 {
		n += length
	} else if w.dialect == script.Zsh {
		n--
	}
	return max(n, 0), known && n >= 0
}

// reference is what a parameter holds, before any operator.
type reference struct {
	name, source string
	values       []word
	// all is "@" or "*" if it is a whole list.
	all string
}

func (r reference) unknown(why string) reference {
	r.values, r.all = []word{script.Unknown(r.source, why)}, ""
	return r
}

func (w *walker) named(name string) *variable {
	switch {
	case name == "@" || name == "*":
		return w.args
	case name == "#" && w.args.vague == "" && allExact(w.args.values):
		return scalar(script.Literal(strconv.Itoa(len(w.args.values))))
	case name == "BASH_SOURCE" && w.file != nil:
		return scalar(*w.file)
	case (name == "0" || name == "BASH_SOURCE") && len(w.scope.Args) > 0:
		return scalar(w.scope.Args[0])
	case syntax.ValidName(name):
		return w.lookup(name)
	}
	return unknownList("the shell sets $" + name)
}

func (w *walker) refer(p *syntax.ParamExp) reference {
	r := reference{source: w.source(p)}
	if p.NestedParam != nil {
		w.single(&syntax.Word{Parts: []syntax.WordPart{p.NestedParam}})
	}
	if p.Param != nil {
		r.name = p.Param.Value
	}
	v, index, known := w.args, 0, true
	if n, err := strconv.Atoi(r.name); err == nil && n > 0 {
		index = n - 1
	} else {
		v = w.named(r.name)
	}
	w.spend(len(v.values))
	switch subscript, _ := p.Index.(*syntax.Word); {
	case r.name == "@" || r.name == "*":
		r.all = r.name
	case subscript != nil && (subscript.Lit() == "@" || subscript.Lit() == "*"):
		r.all = subscript.Lit()
	case p.Index != nil:
		index, known = w.index(p.Index, len(v.values))
	case w.dialect == script.Zsh && v != w.args && len(v.values) > 1:
		r.all = "*"
	}
	return w.pick(r, p, v, index, known)
}

func (w *walker) pick(r reference, p *syntax.ParamExp, v *variable, index int, known bool) reference {
	switch {
	case onlyZsh(p) || w.dialect == script.Zsh && p.Index != nil && r.all == "" && len(v.values) == 1:
		return r.unknown("it is a form that only Zsh has")
	case !known:
		return r.unknown("its subscript is not known")
	case p.Excl:
		return r.unknown("it names another variable")
	case r.all != "":
		r.values = v.list(r.source)
	default:
		if value, set := v.at(index, r.source); set {
			r.values = []word{value}
		}
	}
	return r
}

func onlyZsh(p *syntax.ParamExp) bool {
	return p.Param == nil || p.Flags != nil || p.Width || p.IsSet || len(p.Modifiers) > 0 ||
		p.Split != syntax.OptUnset || p.GlobSubst != syntax.OptUnset || p.RcExpand != syntax.OptUnset
}

func (e *expansion) parameter(p *syntax.ParamExp, q quoting) {
	w := e.w
	if !p.Short {
		w.descend()
		defer w.ascend()
	}
	r := w.refer(p)
	if p.Exp != nil && strings.ContainsAny(p.Exp.Op.String(), "-+=?") {
		e.conditional(r, p.Exp, q)
		return
	}
	if w.nounset && len(r.values) == 0 && r.all == "" {
		w.doubt += ended
	}
	switch {
	case p.Length:
		r = length(r)
	case p.Slice != nil:
		r = w.slice(r, p.Slice)
	case p.Repl != nil:
		r = w.edit(r, w.replacement(p.Repl))
	case p.Exp != nil:
		r = w.edit(r, w.operator(p.Exp))
	}
	e.insert(r, q >= doubleQuoted)
}

func (e *expansion) insert(r reference, quoted bool) {
	switch {
	case r.all == "":
		var value word
		if len(r.values) > 0 {
			value = r.values[0]
		}
		if value.Text == "" && value.Unknown == "" {
			value.Empty = union(value.Empty, []string{r.name})
			if e.w.doubt > 0 {
				value = script.Unknown(r.source, guarded(r.name))
			}
		}
		e.add(value, quoted)
	case e.whole || quoted && r.all == "*":
		separator := " "
		if ifs, set := e.w.lookup("IFS").at(0, " "); set && r.all == "*" {
			separator = ifs.Text[:min(1, len(ifs.Text))]
		}
		e.add(e.w.concat(r.values, separator), quoted)
	default:
		for i, value := range r.values {
			if i > 0 {
				e.split()
			}
			e.add(value, quoted)
		}
		if len(r.values) == 0 && syntax.ValidName(r.name) && e.w.doubt == 0 {
			e.empty = union(e.empty, []string{r.name})
		}
	}
}

// conditional expands ${name:-word} and the other forms that ask whether name has a value.
func (e *expansion) conditional(r reference, x *syntax.Expansion, q quoting) {
	w, quoted := e.w, q >= doubleQuoted
	op, colon := strings.CutPrefix(x.Op.String(), ":")
	present := len(r.values) > 0
	if colon && len(r.values) == 1 {
		if value := r.values[0]; value.Unknown != "" && value.Known == 0 {
			before := w.state
			w.single(x.Word)
			w.state = w.merge(before, w.state)
			e.insert(r.unknown(value.Unknown), quoted)
			return
		}
		present = r.values[0].Text != ""
	}
	e.started = e.started || quoted && r.all != "@"
	switch {
	case present == (op != "+"):
		before := w.state
		w.doubt++
		w.single(x.Word)
		w.state = before
		if present {
			e.insert(r, quoted)
		}
	case op == "?":
		w.single(x.Word)
		w.doubt += ended
		e.insert(r, quoted)
	case op == "=":
		r.values = []word{w.single(x.Word)}
		w.store(r.name, scalar(r.values[0]))
		e.insert(r, quoted)
	case x.Word == nil && op == "-":
		e.insert(r, quoted)
	default:
		e.word(x.Word, max(q, operand))
	}
}

func length(r reference) reference {
	if !allExact(r.values) {
		return r.unknown("it is the length of something unknown")
	}
	n := len(r.values)
	if r.all == "" && n > 0 {
		n = utf8.RuneCountInString(r.values[0].Text)
	}
	r.values, r.all = []word{script.Literal(strconv.Itoa(n))}, ""
	return r
}

func (w *walker) slice(r reference, s *syntax.Slice) reference {
	offset, count, offsetKnown, countKnown := 0, 1<<30, true, true
	if s.Offset != nil {
		offset, offsetKnown = w.integer(s.Offset)
	}
	if s.Length != nil {
		count, countKnown = w.integer(s.Length)
	}
	if !offsetKnown || !countKnown || !allExact(r.values) {
		return r.unknown("it is a part of " + r.name + " that cannot be worked out")
	}
	if r.all == "" {
		return w.edit(r, func(text string) string { return strings.Join(cut(strings.Split(text, ""), offset, count), "") })
	}
	if r.name == r.all {
		zero, _ := w.named("0").at(0, "$0")
		r.values = append([]word{zero}, r.values...)
	}
	r.values = cut(r.values, offset, count)
	return r
}

// cut counts a negative offset or count from the end.
func cut[T any](items []T, offset, count int) []T {
	if offset < 0 {
		offset += len(items)
	}
	if offset < 0 || offset > len(items) {
		return nil
	}
	items = items[offset:]
	if count < 0 {
		count = max(count+len(items), 0)
	}
	return items[:min(count, len(items))]
}

// edit changes each value. A nil change is one that cannot be worked out.
func (w *walker) edit(r reference, change func(string) string) reference {
	const longest = 4096
	edited := make([]word, len(r.values))
	for i, value := range r.values {
		if change == nil || !exact(value) || len(value.Text) > longest {
			return r.unknown(cmp.Or(value.Unknown, "it is a change of "+r.name+" that cannot be worked out"))
		}
		w.spend(stepWork + 16*len(value.Text))
		edited[i] = word{Text: change(value.Text), Empty: value.Empty}
	}
	r.values = edited
	return r
}
