// Package shellword spells text as one word of a command line for sh, bash or zsh.
// It does not make text safe to print: see termsafe.
package shellword

import "strings"

// Quote makes any text one word that a shell reads back unchanged.
func Quote(text string) string { return QuoteApart(text, "") }

// QuoteIfNeeded is Quote for people to read: an argument in which no shell sees syntax stays bare.
func QuoteIfNeeded(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	// zsh expands =name to a program's path.
	if text != "" && text[0] != '=' && strings.Trim(text, plain) == "" {
		return text
	}
	return Quote(text)
}

// QuoteApart is Quote for a reader that sees some ASCII punctuation even inside quotes,
// as fish sees a backslash. Each of those characters stands outside, after a backslash.
func QuoteApart(text, special string) string {
	if text == "" {
		return "''"
	}
	special += "'"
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
