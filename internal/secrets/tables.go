package secrets

import (
	"cmp"
	"strings"
)

var (
	tableHeader = anchored(`\[\[?[ \t]*([^\[\]\r\n=,]+?)[ \t]*\]\]?[ \t]*(?:#[^\r\n]*)?(?:[\r\n]|$)`)
	hereDoc     = anchored(`<<-?(\w+)[ \t]*[\r\n]`)
	bareWord    = anchored(`[^\s"'=:,#{}\[\]]+(?:[:#][^\s"',{}\[\]]+)*`)
	bareKey     = anchored(`([\w.-]+)[ \t\x{a0}]*(?:=|:[ \t"'])`)
	keyEnd      = anchored(`[ \t]*[=:]`)
)

// noBreakSpace comes with text that is pasted from a web page.
const noBreakSpace = "\u00a0"

// tables reads TOML, Terraform's variables, and JSON that its own parser refused. The
// libraries for the first two do not tell where a value stands. Its only error is an open quote.
type tables struct {
	content string
	entries []entry
	open    []container // the last is the innermost
	next    *entry      // the key that waits for its value
	lineEnd int         // of the line that is being read
	err     error
}

type container struct {
	entry
	isList bool
}

func parseTables(content string) ([]entry, error) {
	t := tables{content: content, open: []container{{}}}
	for at := skipBlanks(content, 0, false); at < len(content); at = skipBlanks(content, at, false) {
		at = t.step(at)
	}
	return t.entries, t.err
}

// owner returns whose value comes next.
func (t *tables) owner() entry {
	e := t.open[len(t.open)-1].entry
	if t.next != nil {
		e, t.next = *t.next, nil
	}
	return e
}

func (t *tables) step(at int) (next int) {
	rest := t.content[at:]
	switch c := rest[0]; {
	case c == '#' || strings.HasPrefix(rest, "//"):
		return lineEnd(t.content, at)
	case strings.HasPrefix(rest, noBreakSpace):
		return at + len(noBreakSpace)
	case strings.HasPrefix(rest, "/*"):
		comment, _, _ := strings.Cut(rest, "*/")
		return min(at+len(comment)+len("*/"), len(t.content))
	case c == '[' && len(t.open) == 1 && t.next == nil && tableHeader().MatchString(rest):
		t.open[0].entry = entry{}.descend(tableHeader().FindStringSubmatch(rest)[1])
		return lineEnd(t.content, at)
	case c == '{' || c == '[':
		t.open = append(t.open, container{t.owner(), c == '['})
	case c == '}' || c == ']':
		t.open, t.next = t.open[:max(1, len(t.open)-1)], nil
	case c != ',' && c != '=' && c != ':':
		return t.word(at)
	}
	return at + 1
}

// descend follows a key with dots.
func (e entry) descend(key string) entry {
	for part := range strings.SplitSeq(key, ".") {
		e = e.child(strings.Trim(part, "\"' \t"), "")
	}
	return e
}

func (t *tables) word(at int) (next int) {
	inner := t.open[len(t.open)-1]
	if match := bareKey().FindStringSubmatch(t.content[at:]); match != nil && !inner.isList && (t.next == nil || t.startsLine(at)) {
		t.next = new(inner.descend(match[1]))
		return at + len(match[1])
	}
	value, next := t.value(at)
	if startsQuote(t.content, at) && keyEnd().MatchString(t.content[next:]) {
		t.next = new(inner.child(value.value, ""))
		return next
	}
	e := t.owner()
	if inner.isList && len(t.entries) > 0 {
		e = e.after(t.entries[len(t.entries)-1].value)
	}
	e.text = value
	t.entries = append(t.entries, e)
	return next
}

func (t *tables) startsLine(at int) bool {
	start := at - indentAt(t.content, at)
	return start == 0 || isBlank(t.content[start-1])
}

func (t *tables) value(at int) (value text, next int) {
	if at > t.lineEnd || at == 0 {
		t.lineEnd = lineEnd(t.content, at)
	}
	rest, end := t.content[at:], t.lineEnd
	start, closing := at+len(`"""`), ""
	if strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''") {
		closing = rest[:len(`"""`)]
	} else if match := hereDoc().FindStringSubmatch(rest); match != nil {
		start, closing = at+len(match[0]), match[1]
	}
	switch {
	case closing != "":
		if length := closingAt(t.content[start:], closing); length >= 0 {
			return literal(t.content, start, start+length).trimmed(), start + length + len(closing)
		}
		end = len(t.content)
	case startsQuote(t.content, at):
		if value, next, closed := quoted(t.content[:end], at); closed {
			return value, next
		}
		start = at + 1
	default:
		next = at + max(1, len(bareWord().FindString(rest)))
		return literal(t.content, at, next), next
	}
	t.err = cmp.Or(t.err, errorAt(t.content, at, "a quote is not closed"))
	return literal(t.content, start, end).trimmed(), end
}

// closingAt finds three quotes anywhere, or a here-document's word on a line of its own.
func closingAt(content, closing string) int {
	if isQuote(closing[0]) {
		return strings.Index(content, closing)
	}
	for line := range lines(content) {
		if strings.TrimSpace(content[line.start:line.end]) == closing {
			return line.start
		}
	}
	return -1
}
