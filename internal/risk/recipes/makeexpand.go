package recipes

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// indexOutside is the index of the first of some characters that is in no brackets, or -1.
func indexOutside(text, characters string) int {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case depth == 0 && strings.IndexByte(characters, c) >= 0:
			return i
		case c == '(' || c == '{':
			depth++
		case (c == ')' || c == '}') && depth > 0:
			depth--
		}
	}
	return -1
}

// splitArguments parts a function's arguments, into limit at most unless that is negative.
func splitArguments(text string, limit int) (args []string) {
	for at := indexOutside(text, ","); at >= 0 && len(args) != limit-1; at = indexOutside(text, ",") {
		args, text = append(args, text[:at]), text[at+1:]
	}
	return append(args, text)
}

// lookup finds a variable wherever make would.
func (m *makefile) lookup(name string) (variable, bool) {
	if text, found := m.locals[name]; found {
		return variable{text: text, expanded: true}, true
	}
	if own, found := m.variables[name]; found {
		return own, true
	}
	if text, found := m.builtin[name]; found {
		return variable{text: text, expanded: true}, true
	}
	text := textOf(m.call.Getenv(name))
	return variable{text: text, expanded: true}, text != ""
}

func (m *makefile) value(name string) string {
	switch v, set := m.lookup(name); {
	case !isKnown(name), !set && m.incomplete, !m.spend(len(v.text)):
		return unknown
	case v.expanded:
		return v.text
	default:
		return m.expand(v.text)
	}
}

func (m *makefile) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	if m.depth > maxDepth || !m.spend(len(text)) {
		return unknown
	}
	m.depth++
	defer func() { m.depth-- }()
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "$")
		out.WriteString(before)
		switch {
		case rest == "":
			return out.String()
		case rest[0] == '$':
			text = rest[1:]
			out.WriteByte('$')
		case rest[0] == '(' || rest[0] == '{':
			end := closing(rest)
			text = rest[min(end+1, len(rest)):]
			out.WriteString(m.reference(rest[1:end]))
		default:
			text = rest[1:]
			out.WriteString(m.value(rest[:1]))
		}
	}
}

// closing is the index of the bracket that closes the one with which text starts, or its length.
func closing(text string) int {
	opens, closes, depth := text[0], byte(')'), 0
	if opens == '{' {
		closes = '}'
	}
	for i := range len(text) {
		switch text[i] {
		case opens:
			depth++
		case closes:
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(text)
}

// reference expands what stands in $(...).
func (m *makefile) reference(text string) string {
	if text == unknownName {
		return unknown
	}
	if at := indexOutside(text, " \t"); at > 0 && !strings.ContainsAny(text[:at], "$:") {
		return m.function(text[:at], strings.TrimLeft(text[at:], " \t"))
	}
	name, change, substitutes := strings.Cut(m.expand(text), ":")
	if !substitutes {
		return m.value(name)
	}
	pattern, replacement, _ := strings.Cut(change, "=")
	if !strings.Contains(pattern, "%") {
		pattern, replacement = "%"+pattern, "%"+replacement
	}
	return m.textFunction("patsubst", []string{pattern, replacement, m.value(name)})
}

func (m *makefile) function(name, text string) string {
	switch name {
	case "if", "or":
		return m.choose(name, splitArguments(text, -1))
	case "call", "foreach":
		return m.withLocals(name, splitArguments(text, -1))
	case "info", "warning", "error":
		return ""
	case "eval":
		m.incomplete = true
		return ""
	case "shell":
		if strings.TrimSpace(text) == "pwd" {
			return m.dir
		}
		return unknown
	}
	args := splitArguments(text, 3)
	for i, arg := range args {
		args[i] = m.expand(arg)
	}
	return m.textFunction(name, args)
}

// choose expands only the arguments that count.
func (m *makefile) choose(name string, args []string) string {
	args = append(args, "", "")
	switch condition := strings.TrimSpace(m.expand(args[0])); {
	case !isKnown(condition):
		return unknown
	case name == "or" && condition != "":
		return condition
	case name == "or" && len(args) > 3:
		return m.choose(name, args[1:len(args)-2])
	case condition != "":
		return m.expand(args[1])
	}
	return m.expand(args[2])
}

func (m *makefile) withLocals(name string, args []string) string {
	outer, locals := m.locals, map[string]string{}
	maps.Copy(locals, outer)
	defer func() { m.locals = outer }()
	if !m.spend(stepWork * (len(outer) + len(args))) {
		return unknown
	}
	subject := strings.TrimSpace(m.expand(args[0]))
	if name == "call" {
		for i, arg := range args[1:] {
			locals[strconv.Itoa(i+1)] = m.expand(arg)
		}
		m.locals = locals
		return m.value(subject)
	}
	if len(args) < 3 {
		return unknown
	}
	list, body := m.expand(args[1]), strings.Join(args[2:], ",")
	m.locals = locals
	return m.eachWord(list, func(word string) string {
		locals[subject] = word
		return m.expand(body)
	})
}

func (m *makefile) textFunction(name string, args []string) string {
	list := args[len(args)-1]
	words := strings.Fields(list)
	switch count := len(args); {
	case name == "subst" && count == 3 && args[0] != "" && isKnown(list) && m.spend(strings.Count(list, args[0])*len(args[1])):
		return strings.ReplaceAll(list, args[0], args[1])
	case name == "findstring" && count == 2 && isKnown(args[0]+list):
		if strings.Contains(list, args[0]) {
			return args[0]
		}
		return ""
	case name == "firstword":
		return strings.Join(words[:min(1, len(words))], "")
	case name == "lastword":
		return strings.Join(words[max(len(words)-1, 0):], "")
	}
	change := m.wordFunction(name, args[:len(args)-1])
	if change == nil {
		return unknown
	}
	return m.eachWord(list, func(word string) string {
		if !isKnown(word) {
			return unknown
		}
		return change(word)
	})
}

// wordFunction returns what a function does to each word of its last argument, or nil if that is not known.
func (m *makefile) wordFunction(name string, args []string) func(word string) string {
	if !isKnown(strings.Join(args, "")) {
		return nil
	}
	switch name + "/" + strconv.Itoa(len(args)) {
	case "strip/0", "sort/0":
		return func(word string) string { return word }
	case "abspath/0", "realpath/0":
		return func(word string) string { return from(m.dir, word) }
	case "dir/0":
		return func(word string) string { return strings.TrimSuffix(path.Dir(word), "/") + "/" }
	case "notdir/0":
		return path.Base
	case "addprefix/1":
		return func(word string) string { return args[0] + word }
	case "addsuffix/1":
		return func(word string) string { return word + args[0] }
	case "filter/1", "filter-out/1":
		patterns := strings.Fields(args[0])
		return func(word string) string {
			m.spend(len(patterns))
			if slices.ContainsFunc(patterns, func(pattern string) bool { _, fits := matchStem(pattern, word); return fits }) == (name == "filter") {
				return word
			}
			return ""
		}
	case "patsubst/2":
		return func(word string) string {
			if stem, fits := matchStem(strings.TrimSpace(args[0]), word); fits {
				return strings.Replace(args[1], "%", stem, 1)
			}
			return word
		}
	}
	return nil
}

func (m *makefile) eachWord(list string, change func(string) string) string {
	var changed []string
	for word := range strings.FieldsSeq(list) {
		word = change(word)
		if !m.spend(len(word)) {
			return unknown
		}
		if word != "" {
			changed = append(changed, word)
		}
	}
	return strings.Join(changed, " ")
}

// matchStem returns what the % of a pattern stands for in a word.
func matchStem(pattern, word string) (stem string, fits bool) {
	prefix, suffix, wild := strings.Cut(pattern, "%")
	if !wild {
		return "", pattern == word
	}
	stem, starts := strings.CutPrefix(word, prefix)
	stem, ends := strings.CutSuffix(stem, suffix)
	return stem, starts && ends
}
