// Package termsafe makes text from users, files and commands safe to print.
package termsafe

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line escapes whatever could move the cursor, end the line or reorder it, and
// any byte that is not UTF-8. Escaping twice changes nothing more.
func Line(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// Name shows a file's name as it is when that is safe and unambiguous, else in quotes.
func Name(name string) string {
	if Line(name) == name && !strings.HasPrefix(name, `"`) && strings.TrimSpace(name) == name {
		return name
	}
	return strconv.QuoteToGraphic(name)
}
