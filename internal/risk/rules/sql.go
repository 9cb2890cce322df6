package rules

import (
	"slices"
	"strings"
)

// literalToken stands for a string, whose text is no SQL and may be a secret.
const literalToken = "'...'"

// sqlTokens splits SQL into names and signs, without comments. The dialects
// that are like MySQL have # comments and backslash escapes.
func sqlTokens(text string, likeMySQL bool) (tokens []string) {
	for text != "" {
		n := 1
		switch c := text[0]; {
		case strings.HasPrefix(text, "--") || c == '#' && likeMySQL:
			n = through(text, 0, "\n")
		case strings.HasPrefix(text, "/*!"): // MySQL runs what is in these.
			n = len(text) - len(strings.TrimLeft(text[3:], "0123456789"))
		case strings.HasPrefix(text, "/*"):
			n = through(text, 2, "*/")
		case c == '\\': // A client's own command.
			n, tokens = through(text, 0, "\n"), append(tokens, ";")
		case c == '\'' || c == '"' && likeMySQL:
			escapes := likeMySQL || len(tokens) > 0 && strings.EqualFold(tokens[len(tokens)-1], "E")
			n, tokens = quotedLength(text, escapes), append(tokens, literalToken)
		case c == '"' || c == '`':
			n = quotedLength(text, false)
			tokens = append(tokens, text[:n])
		case c == '$':
			var token string
			n, token = dollarToken(text, tokens)
			tokens = append(tokens, token)
		case nameLength(text) > 0:
			n = nameLength(text)
			tokens = append(tokens, text[:n])
		case c > ' ':
			tokens = append(tokens, text[:1])
		}
		text = text[n:]
	}
	return tokens
}

// dollarToken reads a parameter or a dollar-quoted string. The body of DO runs
// at once, unlike that of a function, so its quotes only part statements.
func dollarToken(text string, before []string) (length int, token string) {
	n := 1 + nameLength(text[1:])
	switch {
	case !strings.HasPrefix(text[n:], "$"):
		return n, text[:n]
	case len(before) > 0 && oneOf(strings.ToUpper(before[len(before)-1]), "DO|END|;"):
		return n + 1, ";"
	}
	return through(text, n+1, text[:n+1]), literalToken
}

// through is the length of text up to the end of the first end after from, or all of it.
func through(text string, from int, end string) int {
	if at := strings.Index(text[from:], end); at >= 0 {
		return from + at + len(end)
	}
	return len(text)
}

func nameLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == '.' || r >= '0' && r <= '9' || r|' ' >= 'a' && r|' ' <= 'z' || r > 127
	}))
}

func quotedLength(text string, escapes bool) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1
		}
		if escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

// destructiveSQL returns the start of the first statement that drops something
// or changes every row, or "".
func destructiveSQL(text string, likeMySQL bool) string {
	tokens := sqlTokens(text, likeMySQL)
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(token string) bool { return token == ";" || strings.EqualFold(token, "GO") })
		if end < 0 {
			end = len(tokens)
		}
		if found := destructiveStatement(tokens[:end]); found != "" {
			return found
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return ""
}

func destructiveStatement(tokens []string) string {
	word := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return strings.ToUpper(tokens[i])
	}
	if oneOf(word(0), "CREATE|GRANT|REVOKE|SHOW|MERGE|INSERT") || word(0) == "EXPLAIN" && word(1) != "ANALYZE" {
		return ""
	}
	quote := func(from int) string { return strings.Join(tokens[from:min(from+6, len(tokens))], " ") }
	// unbounded has, for each depth of brackets, the DELETE or UPDATE that has met no WHERE.
	unbounded, depth := map[int]int{}, 0
	for i := 0; i <= len(tokens); i++ {
		switch word(i) {
		case "DROP":
			if !oneOf(word(i+1), "DEFAULT|NOT|CONSTRAINT|TEMPORARY|FROM|,|") && word(i-1) != "COMMIT" {
				return quote(0)
			}
		case "TRUNCATE":
			if !oneOf(word(i+1), "(|FROM|,|") {
				return quote(i)
			}
		case "DELETE", "UPDATE":
			if !oneOf(word(i-1), "ON|FOR|DO|KEY|OR|SELECT|,") && word(i+1) != "" {
				unbounded[depth] = i
			}
		case "WHERE":
			if !alwaysTrue(tokens[i+1:]) {
				delete(unbounded, depth)
			}
		case "(":
			depth++
		case ")", "":
			if at, found := unbounded[depth]; found {
				return quote(at) + ", for every row,"
			}
			depth--
		}
	}
	return ""
}

func alwaysTrue(condition []string) bool {
	if len(condition) == 3 {
		return condition[1] == "=" && condition[0] == condition[2]
	}
	return len(condition) == 1 && oneOf(strings.ToUpper(condition[0]), "TRUE|1")
}
