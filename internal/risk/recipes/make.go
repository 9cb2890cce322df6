package recipes

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/text/shellword"
)

// Make returns the scripts that make would run in dir, were nothing up to date. The names are
// those of its -f, and the operands are its goals and its NAME=VALUE.
func Make(call script.Call, dir string, names, operands []script.Word) []script.Inner {
	m := &makefile{
		call: call, dir: dir, variables: map[string]variable{}, targets: map[string]*target{},
		exported: map[string]bool{}, done: map[string]bool{},
	}
	goals, again := []string{}, []string{"make"}
	for _, operand := range operands {
		name, value, assigns := strings.Cut(textOf(operand), "=")
		if !assigns {
			goals = append(goals, name)
			continue
		}
		name = strings.TrimRight(name, ":+?")
		m.variables[name], m.exported[name] = variable{text: value, expanded: !isKnown(value), fixed: true}, true
		// A make that this one starts gets them too.
		again = append(again, strings.ReplaceAll(shellword.Quote(name+"="+value), unknown, `'"`+unknown+`"'`))
	}
	m.builtin = map[string]string{
		"MAKE": strings.Join(again, " "), "CURDIR": dir, "PWD": dir, "MAKECMDGOALS": strings.Join(goals, " "), "SHELL": "/bin/sh",
		"RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "MAKE_VERSION": unknown, "MAKELEVEL": unknown, ".FEATURES": unknown,
	}
	for _, name := range names {
		m.include(textOf(name))
	}
	if len(names) == 0 {
		file, text, _ := first(call.Files, dir, "GNUmakefile", "makefile", "Makefile")
		m.parse(file, text)
	}
	if len(goals) == 0 {
		goals = strings.Fields(m.value(".DEFAULT_GOAL"))
	}
	for _, goal := range goals {
		m.build(goal)
	}
	return m.steps
}

// build adds the scripts of a target, after those of its prerequisites.
func (m *makefile) build(name string) {
	name = strings.TrimPrefix(name, "./")
	if m.done[name] || !isKnown(name) || m.depth > maxDepth || !m.spend(len(name)) {
		return
	}
	m.done[name] = true
	t, stem := m.targetFor(name)
	m.depth++
	// A target's own variables hold for its prerequisites too.
	outer := m.variables
	if len(t.assignments) > 0 && m.spend(stepWork*len(outer)) {
		m.variables = maps.Clone(outer)
		for _, line := range t.assignments {
			m.assign(line, false)
		}
	}
	for _, needed := range t.needs {
		m.build(needed)
	}
	if len(t.recipe) > 0 {
		m.locals = map[string]string{"@": name, "*": stem, "<": "", "@D": path.Dir(name), "@F": path.Base(name)}
		for _, all := range []string{"^", "+", "?"} {
			m.locals[all] = strings.Join(t.needs, " ")
		}
		if len(t.needs) > 0 {
			m.locals["<"] = t.needs[0]
		}
		m.addRecipe(t, name)
	}
	m.variables, m.locals = outer, nil
	m.depth--
}

// targetFor completes a target without a recipe from a pattern such as deploy-%.
// A name with an extension is a file to compile, and is not worth the search.
func (m *makefile) targetFor(name string) (t target, stem string) {
	if own := m.targets[name]; own != nil {
		t = *own
	}
	if len(t.recipe) > 0 || path.Ext(name) != "" {
		return t, unknown
	}
	var best *target
	for _, pattern := range m.patterns {
		if !m.spend(0) {
			break
		}
		// The pattern that fits best wins. One that fits anything is not for a name that has a rule.
		matched, fits := matchStem(pattern, name)
		if rule := m.targets[pattern]; fits && len(rule.recipe) > 0 && (best == nil || len(matched) < len(stem)) && (pattern != "%" || m.targets[name] == nil) {
			best, stem = rule, matched
		}
	}
	if best == nil {
		return t, unknown
	}
	t.recipe, t.file, t.needs = best.recipe, best.file, slices.Clip(t.needs)
	for _, needed := range best.needs {
		if !m.spend(len(needed) + len(stem)) {
			break
		}
		t.needs = append(t.needs, strings.Replace(needed, "%", stem, 1))
	}
	return t, stem
}

func (m *makefile) addRecipe(t target, name string) {
	var lines []string
	for _, written := range t.recipe {
		// A variable may hold several lines.
		for rest := m.expand(written); rest != ""; {
			var line string
			line, rest = logicalLine(rest)
			lines = append(lines, strings.TrimLeft(line, "@-+ \t"))
		}
	}
	if m.targets[".ONESHELL"] != nil {
		lines = []string{strings.Join(lines, "\n")}
	}
	env := m.environment()
	for _, line := range lines {
		inner := step(line, m.dir, t.file, "target "+name, env)
		inner.MoreEnv = m.incomplete
		m.steps = append(m.steps, inner)
	}
}

// environment has the variables that make exports: those that it is told to, and those that it got.
func (m *makefile) environment() map[string]script.Word {
	env := environment(nil)
	all := m.exported[""] || m.targets[".EXPORT_ALL_VARIABLES"] != nil
	if !m.spend(len(m.variables)) {
		return env
	}
	var names []string
	for name := range m.variables {
		if all || m.exported[name] || m.call.Getenv(name).Text != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		env[name] = wordOf(m.value(name))
	}
	return env
}
