package secrets

import (
	"iter"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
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

func parseNpmrc(content string) ([]entry, error) {
	var entries []entry
	registry := hostOf("registry.npmjs.org")
	for line := range lines(content) {
		written := content[line.start:line.end]
		match := npmSetting().FindStringSubmatch(written)
		if match == nil {
			if strings.IndexByte("#;[", written[0]) < 0 && strings.ContainsAny(strings.TrimSpace(written), " \t:") {
				return nil, errorAt(content, line.start, "expected NAME=VALUE or a comment")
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
		e := named(match[2], value)
		if colon := strings.LastIndexByte(e.name, ':'); colon >= 0 {
			e.key = e.name[colon+1:]
			if strings.Contains(e.name, "//") {
				e.hosts = hostOf(e.name[:colon])
			}
		}
		if e.name == "registry" && match[1] == "" {
			registry = hostOf(value.value)
		}
		e.certain, e.base64 = strings.EqualFold(e.key, "_auth"), strings.EqualFold(e.key, "_password")
		entries = append(entries, e)
	}
	for i, e := range entries {
		if strings.HasPrefix(e.name, "_") {
			entries[i].hosts = registry
		}
	}
	return entries, nil
}

var (
	iniSection = anchored(`\[([^\]]*)\]`)
	iniSetting = anchored(`([\w.-]+)[ \t]*[=:]`)
)

func parsePypirc(content string) ([]entry, error) {
	var entries []entry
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
			entries = append(entries, entry{text: value, name: section + "." + setting[1], key: strings.ToLower(setting[1])})
			sections, indent = append(sections, section), depth
		case indent >= 0 && depth > indent:
			last := &entries[len(entries)-1]
			last.text = literal(content, last.offset, line.end)
		default:
			return nil, errorAt(content, line.start, "expected [SECTION], NAME = VALUE or a comment")
		}
	}
	hosts := map[string][]hostrule.Rule{"pypi": hostOf("upload.pypi.org"), "testpypi": hostOf("test.pypi.org")}
	for i, e := range entries {
		if e.key == "repository" {
			hosts[sections[i]] = hostOf(e.value)
		}
	}
	for i, e := range entries {
		entries[i].text, entries[i].hosts = e.trimmed(), hosts[sections[i]]
	}
	return entries, nil
}

var (
	commentedNetrc = anchored(`#[# \t]*(?:machine[ \t]+(\S+)[ \t]+|default[ \t]+)?(?:login[ \t]+\S+[ \t]+)?password[ \t]+(?:"(.*)"|(\S+))(?:[ \t]+login[ \t]+\S+)?[ \t]*$`)
	macroEnd       = lazy.Regexp(`\n\r?\n|$`)
)

func parseNetrc(content string) ([]entry, error) {
	var entries []entry
	machine := "default"
	for at := skipBlanks(content, 0, false); at < len(content); at = skipBlanks(content, at, false) {
		start := at
		if content[at] == '#' {
			at = lineEnd(content, at)
			if match := commentedNetrc().FindStringSubmatchIndex(content[start:at]); match != nil {
				value, _ := netrcWord(content[:at], start+max(match[4]-1, match[6]))
				entries = append(entries, named("password", value))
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
				e.hosts = hostOf(machine)
			}
			entries = append(entries, e)
		default:
			return nil, errorAt(content, start, "expected machine, login or password (a value with spaces needs quotes)")
		}
	}
	return entries, nil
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
