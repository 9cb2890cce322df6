package posix

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// state is what a shell knows at one point. What it points to never changes, so a copy is a fork.
type state struct {
	vars      *table[variable]
	functions *table[function]
	dir       *word
	// args are the positional parameters from $1, and pushed the folders of pushd.
	args, pushed *variable
	// doubt counts the reasons to believe that this point is never reached.
	doubt int
	// opaque says that unread code may have set any variable.
	opaque                              bool
	errexit, nounset, allexport, noglob bool
}

// ended is the doubt after exit, return or break. It outweighs that of any test.
const ended = 1 << 16

func (s state) doubted(by int) state {
	s.doubt += by
	return s
}

// variable is a list of values: none if it is unset, and one for a scalar.
type variable struct {
	values []word
	// vague says why not even the number of values is known.
	vague              string
	exported, readonly bool
	// computed says that what is assigned is not what is stored, as after `declare -i`.
	computed bool
}

var unsetVariable = &variable{}

func unknownList(why string) *variable { return &variable{vague: why} }

func scalar(value word) *variable { return &variable{values: []word{value}} }

// table is a persistent map. A change copies only one of its shards.
type table[V any] [32]map[string]*V

var shardSeed = maphash.MakeSeed()

func shard(name string) uint64 { return maphash.String(shardSeed, name) % 32 }

func (t *table[V]) get(name string) *V {
	if t == nil {
		return nil
	}
	return t[shard(name)][name]
}

func (t *table[V]) with(w *walker, name string, value *V) *table[V] {
	var next table[V]
	if t != nil {
		next = *t
	}
	i := shard(name)
	w.spend(2*stepWork + 16*len(next[i]))
	changed := make(map[string]*V, len(next[i])+1)
	maps.Copy(changed, next[i])
	changed[name] = value
	next[i] = changed
	return &next
}

// eachDifference visits the names of t that other does not have with the same value.
func (t *table[V]) eachDifference(w *walker, other *table[V], visit func(string)) {
	if t == nil || t == other {
		return
	}
	for _, part := range t {
		w.spend(4 * len(part))
		for name, value := range part {
			if other.get(name) != value {
				visit(name)
			}
		}
	}
}

// shellSets reports whether the shell itself gives a variable its value.
func shellSets(name string) bool {
	switch name {
	case "RANDOM", "SRANDOM", "SECONDS", "LINENO", "PPID", "UID", "EUID", "GROUPS", "HOSTNAME", "HOSTTYPE",
		"OSTYPE", "MACHTYPE", "BASH", "BASHPID", "BASHOPTS", "SHELLOPTS", "SHLVL", "EPOCHSECONDS", "EPOCHREALTIME",
		"FUNCNAME", "PIPESTATUS", "DIRSTACK", "OPTIND", "COPROC", "COPROC_PID", "_":
		return true
	}
	return strings.HasPrefix(name, "BASH_") || strings.HasPrefix(name, "ZSH_")
}

func (w *walker) lookupIn(s *state, name string) *variable {
	if found := s.vars.get(name); found != nil {
		return found
	}
	switch name {
	case "PWD":
		return &variable{values: []word{*s.dir}, exported: true}
	case "IFS":
		return defaultSeparators
	}
	if w.scope.Vars != nil {
		if value, set := w.scope.Vars(name); set {
			return &variable{values: []word{value}, exported: true}
		}
	}
	switch {
	case shellSets(name):
		return unknownList("the shell sets " + name)
	case s.opaque:
		return &variable{vague: name + " may be set by code that cannot be read", exported: true}
	}
	return unsetVariable
}

var defaultSeparators = scalar(script.Literal(" \t\n"))

func (w *walker) lookup(name string) *variable { return w.lookupIn(&w.state, name) }

func (w *walker) bind(name string, value *variable) { w.vars = w.vars.with(w, name, value) }

// store gives a variable new values, and keeps its attributes.
func (w *walker) store(name string, value *variable) {
	next := *w.lookup(name)
	if next.readonly || next.computed {
		// Whether the assignment fails, ends the script or is converted depends on the shell.
		value = unknownList(name + " has an attribute that changes what is assigned to it")
	}
	next.values, next.vague = value.values, value.vague
	next.exported = next.exported || w.allexport
	if next.exported && name != "OLDPWD" {
		w.reassigned = name
	}
	w.bind(name, &next)
}

// obscure notes that code ran which cannot be read.
func (w *walker) obscure() {
	w.opaque = true
	w.vars.eachDifference(w, nil, func(name string) {
		if v := w.vars.get(name); v.vague == "" && (len(v.values) == 0 || len(v.values) == 1 && v.values[0].Text == "") {
			w.store(name, unknownList(name+" may be set by code that cannot be read"))
		}
	})
}

// environment is what a command started now would inherit.
func (w *walker) environment() script.Vars {
	s := w.state
	return func(name string) (word, bool) {
		switch v := w.lookupIn(&s, name); {
		case s.doubt > 0 && v.vague == "" && (len(v.values) == 0 || v.values[0].Text == ""):
			return script.Unknown("$"+name, guarded(name)), true
		case !v.exported:
		case v.vague != "":
			return script.Unknown("$"+name, v.vague), true
		case len(v.values) == 1:
			return s.trusted(v.values[0]), true
		}
		return word{}, false
	}
}

func guarded(name string) string { return "this is not reached while " + name + " is empty" }

// trusted keeps a command that an empty variable prevents from being blamed for it.
func (s *state) trusted(value word) word {
	if s.doubt > 0 && len(value.Empty) > 0 {
		value.Unknown, value.Known, value.Empty = guarded(value.Empty[0]), 0, nil
	}
	return value
}

// merge joins two ways to one point. It returns a if b adds nothing to it.
func (w *walker) merge(a, b state) state {
	if a == b || a.doubt < b.doubt {
		return a
	}
	if b.doubt < a.doubt {
		return b
	}
	joined := a
	join := func(name string) {
		mine := w.lookupIn(&a, name)
		if either := w.mergeVariables(name, mine, w.lookupIn(&b, name)); either != mine {
			joined.vars = joined.vars.with(w, name, either)
		}
	}
	a.vars.eachDifference(w, b.vars, join)
	b.vars.eachDifference(w, a.vars, join)
	joinFunctions := func(name string) {
		mine := a.functions.get(name)
		if either := mine.or(w, b.functions.get(name)); either != mine {
			joined.functions = joined.functions.with(w, name, either)
		}
	}
	a.functions.eachDifference(w, b.functions, joinFunctions)
	b.functions.eachDifference(w, a.functions, joinFunctions)
	if dir, changed := mergeWords("PWD", *a.dir, *b.dir); changed {
		joined.dir = &dir
	}
	joined.args = w.mergeVariables("@", a.args, b.args)
	joined.pushed = w.mergeVariables("DIRSTACK", cmp.Or(a.pushed, unsetVariable), cmp.Or(b.pushed, unsetVariable))
	if joined.pushed == unsetVariable {
		joined.pushed = a.pushed
	}
	joined.opaque = a.opaque || b.opaque
	joined.errexit, joined.nounset = a.errexit && b.errexit, a.nounset && b.nounset
	joined.allexport, joined.noglob = a.allexport || b.allexport, a.noglob && b.noglob
	return joined
}

func varies(name string) string { return name + " depends on which way the script goes" }

func (w *walker) mergeVariables(name string, a, b *variable) *variable {
	if a == b {
		return a
	}
	next := *a
	next.exported, next.computed = a.exported || b.exported, a.computed || b.computed
	changed := next.exported != a.exported || next.computed != a.computed
	switch {
	case a.vague != "":
	case b.vague != "" || len(a.values) != len(b.values):
		next.values, next.vague, changed = nil, varies(name), true
	default:
		next.values = slices.Clone(a.values)
		for i, other := range b.values {
			w.spend(stepWork + len(other.Text))
			if either, differs := mergeWords(name, a.values[i], other); differs {
				next.values[i], changed = either, true
			}
		}
	}
	if !changed {
		return a
	}
	return &next
}

// mergeWords keeps the beginning that two values share, and reports whether that is less than a.
func mergeWords(name string, a, b word) (word, bool) {
	mine, other := a.Certain(), b.Certain()
	if a.Unknown != "" && strings.HasPrefix(other, mine) {
		return a, false
	}
	if a.Unknown == "" && b.Unknown == "" && a.Text == b.Text && a.Glob == b.Glob {
		if len(a.Empty) > 0 || len(b.Empty) == 0 {
			return a, false
		}
		return b, true
	}
	n := 0
	for n < min(len(mine), len(other)) && mine[n] == other[n] {
		n++
	}
	return word{Text: mine[:n] + "${" + name + "}", Source: a.Source, Unknown: varies(name), Known: n}, true
}
