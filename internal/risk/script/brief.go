package script

import "strings"

// Brief shortens, for a message, text that may be as long as a script. It cuts only
// at a blank that no quote protects, since half of a secret would escape redaction.
func Brief(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	var quote byte
	end := 0
	for i := 0; i < limit; i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote == '"' && (c == '`' || strings.HasPrefix(text[i:], "$(") || strings.HasPrefix(text[i:], "${")):
			// Quotes may nest from here on, so no later blank is known to be bare.
			return text[:end] + "..."
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == ' ' || c == '\t' || c == '\n':
			end = i + 1
		}
	}
	return text[:end] + "..."
}
