package secrets

import (
	"cmp"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

var (
	assignment      = anchored(`(?:(?i:export|set)[ \t]+)?["']?([\pL\w][\pL\w.:/\[\]-]*?)["']?[ \t\x{a0}]*(?:[:?]?=|:[ \t]|:$)[ \t]*`)
	shellAssignment = lazy.Regexp(`(?:^|[ \t;(])([A-Za-z_]\w*)(?:=|[ \t]+=[ \t]*)|(?:^|[ \t])#`)
	harmlessLine    = anchored(`#|;|//|\[[\w. "-]*\]+$|---$|(?:export[ \t]+)?[A-Za-z_]\w*$|(?:source|\.|unset|set|export)(?:[ \t]+[^ \t=]+)$`)
	afterQuote      = anchored(`[ \t]*[;,]?[ \t]*(?:$|#)`)
	pemBlock        = anchored(`-----BEGIN [A-Z0-9 ]+-----[\w\s+/=:,.-]*?-----END [A-Z0-9 ]+-----`)
)

func parseDotenv(content string) (entries []entry, first error) {
	for at := skipBlanks(content, 0, false); at < len(content); at = skipBlanks(content, at, false) {
		end := lineEnd(content, at)
		line := literal(content, at, end).trimmed()
		match := assignment().FindStringSubmatch(content[at:end])
		switch {
		case isLooseToken(line.value):
			entries = append(entries, entry{text: line, name: unnamed, certain: true})
		case match != nil:
			value, next, err := dotenvValue(content, at+len(match[0]), end)
			first = cmp.Or(first, err)
			entries, end = append(entries, named(match[1], value)), next
		case harmlessLine().MatchString(line.value):
		default:
			block := pemBlock().FindString(content[at:])
			if block == "" {
				first = cmp.Or(first, errorAt(content, at, "expected NAME=VALUE or a comment"))
				break
			}
			end = at + len(block)
			entries = append(entries, named(unnamed, literal(content, at, end)))
		}
		at = end
	}
	return entries, first
}

var looseToken = anchored(`[\w+/.-]{16,}={0,2}$`)

// isLooseToken spots a line that is a token, or the rest of one that was wrapped.
func isLooseToken(line string) bool {
	if strings.HasSuffix(line, "=") && (IsSecretName(line) || strings.Contains(line, "_")) {
		return false // an empty variable
	}
	return looseToken().MatchString(line) && looksRandom(line) && strings.ContainsAny(line, "0123456789") && strings.ToUpper(line) != line
}

// dotenvValue reads the value at start, whose first line ends at end.
func dotenvValue(content string, start, end int) (value text, next int, err error) {
	if !startsQuote(content, start) {
		if block := pemBlock().FindString(content[start:]); block != "" {
			return literal(content, start, start+len(block)), start + len(block), nil
		}
		return unquoted(content[:end], start), end, nil
	}
	value, next, closed := quoted(content, start)
	if closed {
		if last := lineEnd(content, next); afterQuote().MatchString(content[next:last]) {
			return value, last, nil
		}
	}
	// Quotes inside quotes, as in "{"a": 1}", or a backslash before the closing one.
	whole := unquoted(content[:end], start)
	if last := len(whole.value) - 1; last > 0 && whole.value[last] == content[start] {
		return whole.slice(1, last), end, nil
	}
	if closed && next <= end {
		return literal(content, start, end).trimmed(), end, nil
	}
	return literal(content, start+1, end).trimmed(), end, errorAt(content, start, "a quote is not closed")
}

// unquoted reads up to a comment or the end of line, which is the content so far.
func unquoted(line string, start int) text {
	end := start
	for end < len(line) && (line[end] != '#' || end == 0 || !isBlank(line[end-1])) {
		end++
	}
	return literal(line, start, end).trimmed()
}

func startsQuote(content string, at int) bool {
	return at < len(content) && strings.IndexByte("\"'`", content[at]) >= 0
}

// quoted reads a value in quotes, and returns the offset after them.
func quoted(content string, start int) (value text, next int, closed bool) {
	if !startsQuote(content, start) {
		return text{}, 0, false
	}
	const escaped, meant = "nrt\"\\$", "\n\r\t\"\\$"
	quote := content[start]
	var decoded textBuilder
	for at := start + 1; at < len(content); at++ {
		c, from := content[at], at
		switch rest := content[at+1:]; {
		case c == quote:
			if len(decoded.value) == at-start-1 {
				return literal(content, start+1, at), at + 1, true
			}
			return decoded.text(), at + 1, true
		case rest == "":
		case c == '\r' && rest[0] == '\n':
			c, at = '\n', at+1
		case c == '\\' && quote == '"' && strings.IndexByte(escaped, rest[0]) >= 0:
			c, at = meant[strings.IndexByte(escaped, rest[0])], at+1
		}
		decoded.add(c, span{from, at + 1})
	}
	return text{}, 0, false
}

// parseShell finds the assignments of a script, and passes over its commands.
func parseShell(content string) (entries []entry, first error) {
	for at, end := 0, -1; at < len(content); {
		if at > end {
			end = lineEnd(content, at)
		}
		match := shellAssignment().FindStringSubmatchIndex(content[at:end])
		if match == nil || match[2] < 0 {
			at = end + 1
			continue
		}
		value, next, closed := shellWord(content, at+match[1])
		if !closed {
			first = cmp.Or(first, errorAt(content, at, "a quote is not closed"))
			value, next = literal(content, min(at+match[1]+1, end), end).trimmed(), end
		}
		entries = append(entries, named(content[at+match[2]:at+match[3]], value))
		at = next
	}
	return entries, first
}

var command = anchored(`"\$\([^\r\n]*\)"|\$\([^\r\n)]*\)|` + "`[^`]*`")

// shellWord joins the quoted and bare pieces of one word.
func shellWord(content string, at int) (value text, next int, closed bool) {
	if call := command().FindString(content[at:]); call != "" {
		return text{offset: at}, at + len(call), true
	}
	var word textBuilder
	for at < len(content) && !isBlank(content[at]) && content[at] != ';' {
		if !startsQuote(content, at) {
			if content[at] == '\\' && at+1 < len(content) {
				at++
			}
			word.add(content[at], span{at, at + 1})
			at++
			continue
		}
		var piece text
		piece, at, closed = quoted(content, at)
		if !closed {
			return text{}, 0, false
		}
		for i := range len(piece.value) {
			word.add(piece.value[i], piece.place(i))
		}
	}
	return word.text(), at, true
}
