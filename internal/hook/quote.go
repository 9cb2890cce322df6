package hook

import "strings"

// quote makes text one word in sh, bash, zsh and fish alike.
func quote(text string) string { return quoteApart(text, `'\`) }

// quotePath also parts a $ from what follows it, since Gemini expands variables in its settings, quoted or not.
func quotePath(path string) string { return quoteApart(path, `'\$`) }

// quoteApart puts the special characters outside the quotes, each after a backslash.
func quoteApart(text, special string) string {
	if text == "" {
		return "''"
	}
	var word strings.Builder
	for text != "" {
		plain := strings.IndexAny(text, special)
		if plain == 0 {
			word.WriteString(`\` + text[:1])
			text = text[1:]
			continue
		}
		if plain < 0 {
			plain = len(text)
		}
		word.WriteString("'" + text[:plain] + "'")
		text = text[plain:]
	}
	return word.String()
}

// isQuoted reports whether word is exactly what quote makes of some text.
func isQuoted(word string) bool {
	var text strings.Builder
	for i := 0; i < len(word); i++ {
		if word[i] == '\\' && i+1 < len(word) {
			i++
		} else if word[i] == '\'' {
			continue
		}
		text.WriteByte(word[i])
	}
	return quote(text.String()) == word
}
