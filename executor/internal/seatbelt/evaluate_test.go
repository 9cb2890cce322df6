package seatbelt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// form is an atom, or a list of forms.
type form struct {
	atom string
	list []form
}

var token = regexp.MustCompile(`;.*|[()]|#?"[^"]*"|[^\s()";]+|"`)

// profile is a parsed Sandbox. It panics at whatever it does not know.
type profile struct {
	rules      []form
	parameters map[string]string
}

func parse(s Sandbox) profile {
	stack := [][]form{nil}
	for _, word := range token.FindAllString(s.Text, -1) {
		top := len(stack) - 1
		switch {
		case word == "(":
			stack = append(stack, nil)
		case word == ")":
			stack[top-1] = append(stack[top-1], form{list: stack[top]})
			stack = stack[:top]
		case word[0] != ';':
			stack[top] = append(stack[top], form{atom: word})
		}
	}
	if len(stack) != 1 || fmt.Sprint(stack[0][0].list) != "[{version []} {1 []}]" {
		panic("not a profile")
	}
	p := profile{rules: stack[0][1:], parameters: map[string]string{}}
	for _, parameter := range s.Parameters {
		name, value, _ := strings.Cut(parameter, "=")
		p.parameters[name] = value
	}
	return p
}

// request is an operation and its facts, such as "path" or "global-name".
type request map[string]string

// allows lets the last matching rule win. Seatbelt is also reported to prefer a rule
// that names an operation over one for its wildcard, so both readings must agree.
func (p profile) allows(operation string, r request) bool {
	var last, closest bool
	closeness := -1
	for _, rule := range p.rules {
		allow := rule.list[0].atom == "allow"
		if !allow && rule.list[0].atom != "deny" {
			panic("unknown action " + rule.list[0].atom)
		}
		named, filters := -1, []form(nil)
		for i := 0; filters == nil && i+1 < len(rule.list); i++ {
			part := rule.list[i+1]
			switch prefix, wild := strings.CutSuffix(part.atom, "*"); {
			case part.list != nil:
				filters = rule.list[i+1:]
			case part.atom == "default":
				named = max(named, 0)
			case part.atom == operation, wild && strings.HasPrefix(operation, prefix):
				named = max(named, len(prefix))
			}
		}
		if named < 0 || filters != nil && !slices.ContainsFunc(filters, func(f form) bool { return p.matches(f, r) }) {
			continue
		}
		if last = allow; named >= closeness {
			closest, closeness = allow, named
		}
	}
	if last != closest {
		panic(fmt.Sprintf("%s %v depends on how rules are ranked", operation, r))
	}
	return last
}

func (p profile) value(f form) string {
	if f.list == nil {
		return strings.Trim(strings.TrimPrefix(f.atom, "#"), `"`)
	}
	name := strings.Trim(f.list[1].atom, `"`)
	value, set := p.parameters[name]
	if f.list[0].atom != "param" || !set {
		panic("no parameter " + name)
	}
	return value
}

func (p profile) matches(filter form, r request) bool {
	kind, arguments := filter.list[0].atom, filter.list[1:]
	all := func(filters []form) bool {
		return !slices.ContainsFunc(filters, func(f form) bool { return !p.matches(f, r) })
	}
	switch kind {
	case "require-all":
		return all(arguments)
	case "literal", "path-literal":
		return r["path"] == p.value(arguments[0])
	case "subpath":
		return relpath.Holds(p.value(arguments[0]), r["path"])
	case "regex":
		// The kernel matches bytes, and package regexp only UTF-8.
		return compiled(strings.ToValidUTF8(p.value(arguments[0]), "\ufffd")).MatchString(r["path"])
	case "sysctl-name-prefix":
		return strings.HasPrefix(r["sysctl-name"], p.value(arguments[0]))
	case "local", "remote":
		if arguments[0].atom == "unix-socket" {
			return r[kind] == "unix-socket" && all(arguments[1:])
		}
		return r[kind] == arguments[0].atom+" "+p.value(arguments[1])
	case "global-name", "sysctl-name", "target", "extension", "fcntl-command", "socket-domain", "socket-protocol", "iokit-registry-entry-class":
		return slices.ContainsFunc(arguments, func(f form) bool { return r[kind] == p.value(f) })
	}
	panic("unknown filter " + kind)
}

// access spells what may be done at a path: see it, read it, write it, and remove or rename it.
func (p profile) access(path string) string {
	var letters string
	for _, right := range [][]string{
		{"s", "file-read-metadata", "file-test-existence"}, {"r", "file-read-data", "file-clone", "file-map-executable", "process-exec"},
		{"w", "file-write-data", "file-write-mode", "file-link"}, {"m", "file-write-unlink", "file-write-create"},
	} {
		if slices.ContainsFunc(right[1:], func(operation string) bool { return p.allows(operation, request{"path": path}) }) {
			letters += right[0]
		}
	}
	return letters
}

var expressions = map[string]*regexp.Regexp{}

func compiled(expression string) *regexp.Regexp {
	if expressions[expression] == nil {
		expressions[expression] = regexp.MustCompile(expression)
	}
	return expressions[expression]
}
