package secrets

import (
	"cmp"
	"iter"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// lines yields the span of each line that is not blank, without its indent.
func lines(content string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for at := skipBlanks(content, 0, false); at < len(content); {
			end := lineEnd(content, at)
			if !yield(span{at, end}) {
				return
			}
			at = skipBlanks(content, end, false)
		}
	}
}

var npmSetting = anchored(`([#;][#; \t]*)?([^=\s]+)[ \t]*=[ \t]*`)

func parseNpmrc(content string) (entries []entry, first error) {
	registry := "//registry.npmjs.org"
	for line := range lines(content) {
		written := content[line.start:line.end]
		match := npmSetting().FindStringSubmatch(written)
		if match == nil {
			if strings.IndexByte("#;[", written[0]) < 0 && strings.ContainsAny(strings.TrimSpace(written), " \t:") {
				first = cmp.Or(first, errorAt(content, line.start, "expected NAME=VALUE or a comment"))
			}
			continue
		}
		start := line.start + len(match[0])
		value, _, closed := quoted(content[:line.end], start)
		if !closed {
			value = unquoted(content[:line.end], start)
			before, _, _ := strings.Cut(value.value, " ;")
			value = value.slice(0, len(before)).trimmed()
		}
		e := entry{text: value, name: match[2], key: match[2], forRegistry: true, commented: match[1] != ""}
		if colon := strings.LastIndexByte(e.name, ':'); colon >= 0 {
			e.key = e.name[colon+1:]
			if strings.Contains(e.name, "//") {
				e.addresses = []string{e.name[:colon]}
			}
		}
		if e.name == "registry" && match[1] == "" {
			registry = value.value
		}
		e.certain, e.base64 = strings.EqualFold(e.key, "_auth"), strings.EqualFold(e.key, "_password")
		entries = append(entries, e)
	}
	for i, e := range entries {
		if strings.HasPrefix(e.name, "_") {
			entries[i].addresses = []string{registry}
		}
	}
	return entries, first
}

var (
	iniSection = anchored(`\[([^\]]*)\]`)
	iniSetting = anchored(`([\w.-]+)[ \t]*[=:]`)
)

// parseINI gives a section's secrets its repository, as .pypirc does.
func parseINI(content string) (entries []entry, first error) {
	var sections []string
	section, indent := "", -1
	for line := range lines(content) {
		written := content[line.start:line.end]
		depth := indentAt(content, line.start)
		header, setting := iniSection().FindStringSubmatch(written), iniSetting().FindStringSubmatch(written)
		switch {
		case written[0] == '#' || written[0] == ';':
		case header != nil:
			section, indent = header[1], -1
		case setting != nil && (indent < 0 || depth <= indent || !strings.HasPrefix(written[len(setting[0]):], "//")):
			value := literal(content, line.start+len(setting[0]), line.end)
			entries = append(entries, entry{text: value, name: strings.TrimPrefix(section+"."+setting[1], "."), key: strings.ToLower(setting[1])})
			sections, indent = append(sections, section), depth
		case indent >= 0 && depth > indent:
			last := &entries[len(entries)-1]
			last.text = literal(content, last.offset, line.end)
		default:
			first = cmp.Or(first, errorAt(content, line.start, "expected [SECTION], NAME = VALUE or a comment"))
		}
	}
	hosts := map[string][]string{"pypi": {"//upload.pypi.org"}, "testpypi": {"//test.pypi.org"}}
	for i, e := range entries {
		if e.key == "repository" {
			hosts[sections[i]] = []string{e.trimmed().value}
		}
	}
	for i, e := range entries {
		entries[i].text, entries[i].addresses = e.trimmed(), hosts[sections[i]]
	}
	return entries, first
}

var property = anchored(`([^\s=:]+)[ \t]*[=:]?[ \t]*`)

// parseProperties reads Java's format, in which every line is valid and no comment follows a value.
func parseProperties(content string) (entries []entry, _ error) {
	continued := false
	for line := range lines(content) {
		written := content[line.start:line.end]
		switch match := property().FindStringSubmatch(written); {
		case continued:
			last := &entries[len(entries)-1]
			last.text = literal(content, last.offset, line.end)
		case match == nil || written[0] == '#' || written[0] == '!':
			continue
		default:
			entries = append(entries, named(match[1], literal(content, line.start+len(match[0]), line.end)))
		}
		continued = strings.HasSuffix(written, `\`)
	}
	return entries, nil
}

// parseValues reads a file whose every line is a secret.
func parseValues(name string) parser {
	return func(content string) (entries []entry, _ error) {
		for line := range lines(content) {
			entries = append(entries, entry{text: literal(content, line.start, line.end), name: name, key: name, certain: true})
		}
		return entries, nil
	}
}

var (
	commentedNetrc = anchored(`#[# \t]*(?:machine[ \t]+(\S+)[ \t]+|default[ \t]+)?(?:login[ \t]+\S+[ \t]+)?password[ \t]+(?:"(.*)"|(\S+))(?:[ \t]+login[ \t]+\S+)?[ \t]*$`)
	macroEnd       = lazy.Regexp(`\n\r?\n|$`)
)

func parseNetrc(content string) (entries []entry, first error) {
	machine := "default"
	for at := skipBlanks(content, 0, false); at < len(content); at = skipBlanks(content, at, false) {
		start := at
		if content[at] == '#' {
			at = lineEnd(content, at)
			if match := commentedNetrc().FindStringSubmatchIndex(content[start:at]); match != nil {
				value, _ := netrcWord(content[:at], start+max(match[4]-1, match[6]))
				entries = append(entries, entry{text: value, name: "password", key: "password", commented: true})
			}
			continue
		}
		var keyword, value text
		keyword, at = netrcWord(content, at)
		switch key := strings.ToLower(keyword.value); key {
		case "default":
			machine = key
		case "macdef":
			at += macroEnd().FindStringIndex(content[at:])[1]
		case "machine":
			value, at = netrcWord(content, skipBlanks(content, at, false))
			machine = value.value
		case "login", "user", "password", "account", "port", "protocol":
			value, at = netrcWord(content, skipBlanks(content, at, false))
			e := entry{text: value, name: machine + "." + key, key: key, certain: key == "account"}
			if machine != "default" {
				e.addresses = []string{"//" + machine}
			}
			entries = append(entries, e)
		default:
			first = cmp.Or(first, errorAt(content, start, "expected machine, login or password (a value with spaces needs quotes)"))
		}
	}
	return entries, first
}

func netrcWord(content string, start int) (word text, next int) {
	if strings.HasPrefix(content[start:], `"`) {
		if word, next, closed := quoted(content, start); closed {
			return word, next
		}
	}
	next = runEnd(content, start, func(c byte) bool { return !isBlank(c) })
	return literal(content, start, next), next
}
