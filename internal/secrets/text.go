package secrets

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// span is a range of a file's bytes.
type span struct{ start, end int }

// text is a value as a program reads it, and where the file spells each byte.
type text struct {
	value  string
	offset int    // of the value, if it is spelled literally
	places []span // else one for each byte
}

func literal(content string, start, end int) text {
	return text{value: content[start:end], offset: start}
}

func (t text) place(i int) span {
	if t.places == nil {
		return span{t.offset + i, t.offset + i + 1}
	}
	return t.places[i]
}

func (t text) span() span {
	if t.value == "" {
		return span{t.offset, t.offset}
	}
	return span{t.place(0).start, t.place(len(t.value) - 1).end}
}

func (t text) slice(start, end int) text {
	if t.places == nil {
		return text{value: t.value[start:end], offset: t.offset + start}
	}
	return text{value: t.value[start:end], places: t.places[start:end]}
}

func (t text) trimmed() text {
	end := len(strings.TrimRight(t.value, blanks))
	return t.slice(end-len(strings.TrimLeft(t.value[:end], blanks)), end)
}

// within places a text that was found in the value of another.
func (t text) within(outer text) text {
	places := make([]span, len(t.value))
	for i := range places {
		inner := t.place(i)
		places[i] = span{outer.place(inner.start).start, outer.place(max(inner.start, inner.end-1)).end}
	}
	return text{value: t.value, places: places}
}

const blanks = " \t\r\n"

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

type textBuilder struct {
	value  []byte
	places []span
}

func (b *textBuilder) add(c byte, place span) {
	b.value, b.places = append(b.value, c), append(b.places, place)
}

func (b *textBuilder) text() text { return text{value: string(b.value), places: b.places} }

// percentDecoded reads a part of a URL.
func (t text) percentDecoded() text {
	if !strings.Contains(t.value, "%") {
		return t
	}
	var decoded textBuilder
	for i := 0; i < len(t.value); i++ {
		c, place := t.value[i], t.place(i)
		if isPercentEscape(t.value[i:]) {
			digits, _ := hex.DecodeString(t.value[i+1 : i+3])
			i += 2
			c, place.end = digits[0], t.place(i).end
		}
		decoded.add(c, place)
	}
	return decoded.text()
}

func isPercentEscape(s string) bool {
	const digits = "0123456789abcdefABCDEF"
	return len(s) >= 3 && s[0] == '%' && strings.IndexByte(digits, s[1]) >= 0 && strings.IndexByte(digits, s[2]) >= 0
}

// respell returns the bytes of t's span with another value, of the same
// layout, written in the same manner.
func (t text) respell(content, other string) (string, bool) {
	if t.places == nil {
		return other, true
	}
	whole := t.span()
	spelled := []byte(content[whole.start:whole.end])
	for i := 0; i < len(other); i++ {
		if other[i] == t.value[i] {
			continue
		}
		place := t.places[i]
		unit := spelled[place.start-whole.start : place.end-whole.start]
		first := i
		for first > 0 && t.places[first-1] == place {
			first--
		}
		replacement := escapeLike(content[place.start:place.end], other[i], other[first:])
		if len(replacement) != len(unit) {
			return "", false
		}
		copy(unit, replacement)
	}
	return string(spelled), true
}

// escapeLike spells the byte c, or the first character of rest, as model is spelled.
func escapeLike(model string, c byte, rest string) []byte {
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case len(model) == 1:
		return []byte{c}
	case isPercentEscape(model):
		return fmt.Appendf(nil, "%%%02X", c)
	case strings.HasPrefix(model, `\x`):
		return fmt.Appendf(nil, `\x%02x`, r)
	case strings.HasPrefix(model, `\U`):
		return fmt.Appendf(nil, `\U%08x`, r)
	case strings.HasPrefix(model, `\u`):
		var escaped []byte
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		return escaped
	}
	return nil
}

// align finds the bytes that a JSON or YAML parser read as value, from start
// on. Blanks need not agree, since YAML folds and indents. quote is 0 for none.
func align(content string, start int, value string, quote byte) (text, bool) {
	if strings.HasPrefix(content[start:], value) && (quote == 0 || !strings.ContainsAny(value, `\'`)) {
		return literal(content, start, start+len(value)), true
	}
	aligned := text{value: value, places: make([]span, 0, len(value))}
	at := start
	for i := 0; i < len(value); i = len(aligned.places) {
		if isBlank(value[i]) {
			aligned.places = append(aligned.places, span{at, at})
			continue
		}
		at = skipBlanks(content, at, quote == '"')
		width, count := 1, 1
		switch rest := content[at:]; {
		case quote == '"' && len(rest) > 1 && rest[0] == '\\':
			_, count = utf8.DecodeRuneInString(value[i:])
			width = escapeWidth(rest[1], count)
		case rest == "" || rest[0] != value[i]:
			return text{}, false
		case quote == '\'' && rest[0] == '\'':
			width = 2
		}
		if at+width > len(content) {
			return text{}, false
		}
		for range count {
			aligned.places = append(aligned.places, span{at, at + width})
		}
		at += width
	}
	return aligned, true
}

func escapeWidth(letter byte, decodedBytes int) int {
	switch {
	case letter == 'u' && decodedBytes == utf8.UTFMax:
		return 12 // a surrogate pair
	case letter == 'u':
		return 6
	case letter == 'U':
		return 10
	case letter == 'x':
		return 4
	}
	return 2
}

var blankEscape = anchored(`\\(?:[nrt \t\r\n]|(?:x|u00|U000000)(?:20|0[9aAdD]))`)

func skipBlanks(content string, at int, escapes bool) int {
	for at < len(content) {
		width := 0
		if isBlank(content[at]) {
			width = 1
		} else if escapes && content[at] == '\\' {
			width = len(blankEscape().FindString(content[at:]))
		}
		if width == 0 {
			break
		}
		at += width
	}
	return at
}

// lineEnd returns where the line that holds at ends, before its line break.
func lineEnd(content string, at int) int {
	if length := strings.IndexAny(content[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(content)
}

func lineNumber(content string, at int) int {
	before := content[:at]
	return 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
}
