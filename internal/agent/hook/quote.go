package hook

import (
	"strings"

	"github.com/parcai/parcai/internal/text/shellword"
)

// quote makes text one word in sh, bash, zsh and fish alike.
func quote(text string) string { return shellword.QuoteApart(text, `\`) }

// quotePath also parts a $ from what follows it, since Gemini expands variables in its settings, quoted or not.
func quotePath(path string) string { return shellword.QuoteApart(path, `\$`) }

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
