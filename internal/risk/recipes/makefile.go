package recipes

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// makefile is what one run of make has read.
type makefile struct {
	call script.Call
	dir  string

	variables map[string]variable
	// builtin are make's own variables, and locals those of a recipe, a $(call) or a $(foreach).
	builtin, locals map[string]string
	// exported has "" if all are.
	exported map[string]bool
	targets  map[string]*target
	// patterns are the targets with a %.
	patterns []string
	// incomplete says that a part could not be read, so a variable that is not set may have a value.
	incomplete bool

	depth int
	done  map[string]bool
	steps []script.Inner
}

type variable struct {
	text string
	// expanded says that text is the value, and fixed that the command line or an override gave it.
	expanded, fixed bool
}

type target struct {
	needs, recipe, assignments []string
	// file holds the recipe.
	file string
}

// truth is what is known of a condition. Of several, the least holds.
type truth uint8

const (
	no truth = iota
	maybe
	yes
)

// branch is an open conditional.
type branch struct {
	// outer is whether the conditional is reached, and earlier whether a branch before this one was taken.
	outer, earlier, taken truth
}

// makeParser reads one file.
type makeParser struct {
	*makefile
	file, rest string
	branches   []branch
	// open are the targets that a recipe's line belongs to, and replaces says that it is the first.
	open     []*target
	replaces bool
}

func (m *makefile) spend(work int) bool { return m.call.Files.Spend(stepWork + work) }

func (m *makefile) include(name string) {
	file, text, _ := first(m.call.Files, m.dir, name)
	// What is missing may be made first. Dependency files set no variable.
	m.incomplete = m.incomplete || text == "" && !strings.HasSuffix(name, ".d")
	m.parse(file, text)
}

func (m *makefile) parse(file, text string) {
	if m.depth > maxDepth {
		return
	}
	m.depth++
	m.builtin["MAKEFILE_LIST"] += " " + file
	for p := (makeParser{makefile: m, file: file, rest: text}); p.rest != "" && m.spend(0); {
		var line string
		line, p.rest = logicalLine(p.rest)
		if strings.HasPrefix(line, "\t") && p.open != nil {
			p.recipeLine(strings.ReplaceAll(line[1:], "\\\n\t", "\\\n"))
		} else {
			p.statement(line)
		}
	}
	m.depth--
}

func (p *makeParser) reached() truth {
	if len(p.branches) == 0 {
		return yes
	}
	last := p.branches[len(p.branches)-1]
	return min(last.outer, yes-last.earlier, last.taken)
}

func (p *makeParser) recipeLine(line string) {
	if p.reached() == no || !p.spend(stepWork*len(p.open)) {
		return
	}
	for _, t := range p.open {
		if p.replaces {
			t.recipe = nil
		}
		t.recipe, t.file = append(t.recipe, line), p.file
	}
	p.replaces = false
}

func (p *makeParser) statement(written string) {
	line := strings.TrimSpace(withoutComment(strings.ReplaceAll(written, "\\\n", " ")))
	keyword, rest := cutWord(line)
	if line == "" || p.conditional(keyword, rest) {
		return
	}
	if after, _ := cutWord(rest); keyword == "define" || after == "define" && isModifier(keyword) {
		line = p.definition(line)
	}
	if p.reached() == no {
		return
	}
	p.open = nil
	at := indexOutside(line, ":=")
	switch {
	case isAssignment(line, at):
		p.assign(line, p.reached() == maybe)
	case keyword == "include", keyword == "-include", keyword == "sinclude":
		for _, name := range strings.Fields(p.expand(rest)) {
			p.include(name)
		}
	case keyword == "export":
		p.exported[""] = p.exported[""] || rest == ""
		for _, name := range strings.Fields(p.expand(rest)) {
			p.exported[name] = true
		}
	case at >= 0:
		p.rule(line[:at], line[at+1:])
	default:
		// It may hold an $(eval).
		p.expand(line)
	}
}

func isModifier(word string) bool { return word == "export" || word == "override" || word == "private" }

// isAssignment reports whether the first colon or equals sign of a line, which is at an index, is part of an operator.
func isAssignment(line string, at int) bool {
	return at >= 0 && strings.HasPrefix(strings.TrimLeft(line[at:], ":"), "=")
}

func withoutComment(line string) string {
	if !strings.Contains(line, "#") {
		return line
	}
	line = strings.ReplaceAll(line, `\#`, "\x00")
	if at := indexOutside(line, "#"); at >= 0 {
		line = line[:at]
	}
	return strings.ReplaceAll(line, "\x00", "#")
}

// definition reads up to endef, and returns the assignment that it comes to.
func (p *makeParser) definition(header string) string {
	header = strings.Replace(header, "define", "", 1)
	if !strings.HasSuffix(header, "=") {
		header += "="
	}
	var body []string
	for open := 1; p.rest != ""; {
		var line string
		line, p.rest, _ = strings.Cut(p.rest, "\n")
		switch keyword, _ := cutWord(line); keyword {
		case "define":
			open++
		case "endef":
			open--
		}
		if open == 0 {
			break
		}
		body = append(body, line)
	}
	return header + strings.Join(body, "\n")
}

// conditional reports whether a line was part of one.
func (p *makeParser) conditional(keyword, rest string) bool {
	last := len(p.branches) - 1
	switch {
	case slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef"}, keyword):
		p.branches = append(p.branches, branch{outer: p.reached(), taken: p.test(keyword, rest)})
	case keyword == "else" && last >= 0:
		b := &p.branches[last]
		b.earlier, b.taken = max(b.earlier, b.taken), yes
		if rest != "" {
			b.taken = p.test(cutWord(rest))
		}
	case keyword == "endif" && last >= 0:
		p.branches = p.branches[:last]
	default:
		return false
	}
	return true
}

func (m *makefile) test(keyword, operands string) truth {
	var sides []string
	switch {
	case strings.HasSuffix(keyword, "def"):
		sides = []string{m.value(m.expand(operands)), ""}
	case strings.HasPrefix(operands, "("):
		for _, side := range splitArguments(strings.TrimSuffix(operands[1:], ")"), 2) {
			sides = append(sides, m.expand(side))
		}
	default:
		left, right := cutWord(operands)
		sides = []string{m.expand(strings.Trim(left, `"'`)), m.expand(strings.Trim(right, `"'`))}
	}
	if len(sides) != 2 || !isKnown(sides[0]) || !isKnown(sides[1]) {
		return maybe
	}
	if equal := strings.TrimSpace(sides[0]) == strings.TrimSpace(sides[1]); equal == (keyword == "ifeq" || keyword == "ifndef") {
		return yes
	}
	return no
}

// assign carries out a line such as "export NAME += value". If that is doubtful, so is the value.
func (m *makefile) assign(line string, doubtful bool) {
	at := indexOutside(line, "=")
	head := strings.TrimRight(line[:max(at, 0)], ":+?!")
	words := strings.Fields(m.expand(head))
	if len(words) == 0 {
		return
	}
	name, operator := words[len(words)-1], line[len(head):at]
	next := variable{text: strings.TrimSpace(line[at+1:]), fixed: slices.Contains(words, "override")}
	m.exported[name] = m.exported[name] || slices.Contains(words, "export")
	before, set := m.lookup(name)
	switch {
	case before.fixed && !next.fixed, operator == "?" && set:
		return
	case doubtful, operator == "!":
		next.text, next.expanded = unknown, true
		if operator == "+" && before.expanded {
			next.text = before.text + " " + unknown
		}
	case operator == "+" && set:
		if before.expanded {
			next.text = m.expand(next.text)
		}
		next.text, next.expanded = before.text+" "+next.text, before.expanded
	case strings.HasPrefix(operator, ":"):
		next.text, next.expanded = m.expand(next.text), true
	}
	// Appending copies the value, but far faster than anything else reads it.
	m.spend(len(next.text) / 64)
	m.variables[name] = next
}

// rule reads a line that has a colon between its targets and the rest.
func (p *makeParser) rule(names, rest string) {
	rest, double := strings.CutPrefix(rest, ":")
	needs, recipe := rest, ""
	if at := indexOutside(rest, ";"); at >= 0 {
		needs, recipe = rest[:at], rest[at+1:]
	}
	at := indexOutside(needs, ":=")
	assigns := isAssignment(needs, at)
	var needed []string
	if !assigns && at < 0 { // After a second colon they are patterns.
		needed = strings.Fields(strings.ReplaceAll(p.expand(needs), "|", " "))
	}
	p.open, p.replaces = []*target{}, !double && p.reached() == yes
	for _, name := range strings.Fields(p.expand(strings.TrimSuffix(names, "&"))) {
		if !p.spend(stepWork * len(needed)) {
			return
		}
		t := p.declare(strings.TrimPrefix(name, "./"), !assigns)
		t.needs, p.open = append(t.needs, needed...), append(p.open, t)
		if assigns {
			t.assignments = append(t.assignments, rest)
		}
	}
	if recipe != "" && !assigns {
		p.recipeLine(recipe)
	}
}

// declare returns the target of a name. The first plain one that has a rule is the default goal.
func (m *makefile) declare(name string, hasRule bool) *target {
	pattern := strings.Contains(name, "%")
	if m.targets[name] == nil {
		m.targets[name] = &target{}
		if pattern {
			m.patterns = append(m.patterns, name)
		}
	}
	if goal := m.variables[".DEFAULT_GOAL"]; goal.text == "" && hasRule && !pattern && !strings.HasPrefix(name, ".") {
		m.variables[".DEFAULT_GOAL"] = variable{text: name, expanded: true}
	}
	return m.targets[name]
}
