package secrets

import (
	"cmp"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

var (
	templateAction = lazy.Regexp(`(?s)\{\{.*?\}\}|\{%.*?%\}|<%.*?%>`)
	templateKey    = anchored(`((?:-[ \t]+)*)(?:["']?([\pL\w./-]+)["']?[ \t]*:(?:[ \t]+|$))?`)
	blockHeader    = anchored(`[|>][-+\d]*$`)
)

// actionByte stands in for the bytes of a template's actions. No file that is parsed holds it.
const actionByte = "\x00"

// parseYAMLOrTemplate also reads what is YAML only once Helm, Jinja or ERB has rendered it.
func parseYAMLOrTemplate(content string) ([]entry, error) {
	entries, err := parseYAML(content)
	if err == nil {
		return entries, nil
	}
	isTemplate := false
	for line := range lines(content) {
		isTemplate = isTemplate || content[line.start] != '#' && templateAction().MatchString(content[line.start:line.end])
	}
	if !isTemplate {
		return nil, err
	}
	return parseTemplate(templateAction().ReplaceAllStringFunc(content, func(action string) string {
		return strings.Repeat(actionByte, len(action))
	}))
}

// level is a key whose indented lines are being read.
type level struct {
	entry
	indent int
	label  string
}

// parseTemplate reads "key: value" lines, and passes over the values that actions compute.
func parseTemplate(content string) (entries []entry, first error) {
	open, done := []level{{indent: -1}}, 0
	for line := range lines(content) {
		written := content[line.start:line.end]
		if line.start < done || written[0] == '#' || strings.Trim(written, actionByte+"- \t") == "" {
			continue
		}
		margin := len(written) - len(strings.TrimLeft(written, actionByte+" \t"))
		match := templateKey().FindStringSubmatch(written[margin:])
		indent := indentAt(content, line.start) + len(match[1])
		for open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		parent := &open[len(open)-1]
		e := parent.entry
		if match[2] != "" {
			e = parent.child(match[2], parent.label)
		} else if match[1] == "" && strings.Contains(written, actionByte) {
			continue
		}
		var err error
		e.text, done, err = templateValue(content, line.start+margin+len(match[0]), line.end, indent)
		first = cmp.Or(first, err)
		if strings.EqualFold(match[2], "name") {
			parent.label = e.value
		}
		open = append(open, level{entry: e, indent: indent})
		entries = append(entries, literalEntries(e)...)
	}
	return entries, first
}

func indentAt(content string, start int) int {
	return start - len(strings.TrimRight(content[:start], " \t"))
}

// templateValue reads the value at start, which may go on in lines deeper than indent.
func templateValue(content string, start, end, indent int) (value text, next int, err error) {
	if startsQuote(content, start) {
		return dotenvValue(content, start, end)
	}
	value = unquoted(content[:end], start)
	if !blockHeader().MatchString(value.value) {
		return value, end, nil
	}
	next = end
	for at := skipBlanks(content, next, false); at < len(content) && indentAt(content, at) > indent; at = skipBlanks(content, next, false) {
		next = lineEnd(content, at)
	}
	return literal(content, end, next).trimmed(), next, nil
}

// literalEntries returns the entry, or those of its {a: b} or [a, b], unless an action has a part in it.
func literalEntries(e entry) []entry {
	if e.value == "" || strings.Contains(e.value, actionByte) {
		return nil
	}
	if e.value[0] != '{' && e.value[0] != '[' {
		return []entry{e}
	}
	inner, err := parseYAMLUnder(entry{name: e.name, key: e.key, certain: e.certain}, e.value)
	if err != nil {
		return []entry{e}
	}
	for i := range inner {
		inner[i].text = inner[i].within(e.text)
	}
	return inner
}
