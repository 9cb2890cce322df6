package recipes

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// tokens are the names, strings and signs of a line of a justfile.
type tokens []string

// take removes the first, or returns "" if there is none.
func (t *tokens) take() string {
	if len(*t) == 0 {
		return ""
	}
	token := (*t)[0]
	*t = (*t)[1:]
	return token
}

// skip removes the first if it is the one wanted.
func (t *tokens) skip(wanted string) bool {
	return len(*t) > 0 && (*t)[0] == wanted && t.take() != ""
}

// takeValue removes a string, a name, a call, or what stands in brackets.
func (t *tokens) takeValue() tokens {
	all, depth := *t, 0
	for len(*t) > 0 {
		token := t.take()
		depth += nesting(token)
		if isCall := isNameByte(token[0]) && len(*t) > 0 && (*t)[0] == "("; depth <= 0 && !isCall {
			break
		}
	}
	return all[:len(all)-len(*t)]
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func isNameByte(c byte) bool {
	return c == '_' || c == '-' || c >= '0' && c <= '9' || c|' ' >= 'a' && c|' ' <= 'z'
}

func isString(token string) bool {
	return strings.HasPrefix(token, `"`) || strings.HasPrefix(token, "'")
}

func unquote(token string) string {
	if text, err := strconv.Unquote(token); err == nil && token[0] == '"' {
		return text
	}
	return strings.Trim(token, token[:min(1, len(token))])
}

// lexLine splits off the tokens of a line. One goes on while a string or a bracket is open.
func lexLine(text string) (line tokens, rest string) {
	for depth := 0; text != ""; {
		n := 1
		switch c := text[0]; {
		case c == '\n' && depth <= 0:
			return line, text[1:]
		case c == '#':
			comment, _, _ := strings.Cut(text, "\n")
			n = len(comment)
		case strings.HasPrefix(text, "\\\n"):
			n = 2
		case c > ' ':
			n = tokenLength(text)
			line, depth = append(line, text[:n]), depth+nesting(text[:n])
		}
		text = text[n:]
	}
	return line, ""
}

func tokenLength(text string) int {
	for _, quote := range []string{`"""`, "'''", "```", `"`, "'", "`"} {
		if !strings.HasPrefix(text, quote) {
			continue
		}
		for i := len(quote); i < len(text); i++ {
			if strings.HasPrefix(text[i:], quote) {
				return i + len(quote)
			}
			if text[i] == '\\' && quote[0] == '"' {
				i++
			}
		}
		return len(text)
	}
	if len(text) > 1 && slices.Contains([]string{":=", "&&", "==", "!=", "=~"}, text[:2]) {
		return 2
	}
	n := 0
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return max(n, 1)
}

// interpolate fills in the {{expressions}} of a body.
func (j *justfile) interpolate(body string, locals map[string]string) string {
	var out strings.Builder
	for j.spend(0) {
		before, rest, found := strings.Cut(body, "{{")
		out.WriteString(before)
		j.spend(len(before))
		if !found {
			return out.String()
		}
		if after, escaped := strings.CutPrefix(rest, "{{"); escaped {
			body = after
			out.WriteString("{{")
			continue
		}
		var written string
		written, body, _ = strings.Cut(rest, "}}")
		line, _ := lexLine(written)
		out.WriteString(j.evaluate(line, locals))
	}
	return ""
}

func (j *justfile) evaluate(written tokens, locals map[string]string) string {
	if len(written) == 0 {
		return ""
	}
	value := j.expression(&written, locals)
	if len(written) > 0 {
		return unknown
	}
	return value
}

// expression removes one from the start of t, and returns its value.
func (j *justfile) expression(t *tokens, locals map[string]string) string {
	if j.depth > maxDepth {
		*t = nil
		return unknown
	}
	j.depth++
	defer func() { j.depth-- }()
	if t.skip("if") {
		return j.choose(t, locals)
	}
	value := ""
	if len(*t) > 0 && (*t)[0] != "/" {
		value = j.operand(t, locals)
	}
	switch {
	case !j.spend(len(value)):
		*t = nil
		return unknown
	case t.skip("+"):
		return value + j.expression(t, locals)
	case t.skip("/"):
		return value + "/" + j.expression(t, locals)
	}
	return value
}

// choose reads what follows the if of `if a == b { c } else { d }`.
func (j *justfile) choose(t *tokens, locals map[string]string) string {
	left := j.expression(t, locals)
	operator := t.take()
	right := j.expression(t, locals)
	then := j.operand(t, locals)
	t.skip("else")
	otherwise := j.expression(t, locals)
	switch {
	case !isKnown(left+right) || operator != "==" && operator != "!=":
		return unknown
	case (left == right) == (operator == "=="):
		return then
	}
	return otherwise
}

func (j *justfile) operand(t *tokens, locals map[string]string) string {
	token := t.take()
	switch local, isLocal := locals[token]; {
	case isString(token):
		return unquote(token)
	case token == "(" || token == "{":
		value := j.expression(t, locals)
		t.take()
		return value
	case isLocal:
		return local
	case j.expressions[token] == nil && t.skip("("):
		var args []string
		for len(*t) > 0 && !t.skip(")") {
			args = append(args, j.expression(t, locals))
			t.skip(",")
		}
		return j.function(token, append(args, "", ""))
	}
	return j.variable(token)
}

func (j *justfile) variable(name string) string {
	if _, known := j.values[name]; !known {
		j.values[name] = unknown // So it stays if it is not set, or is set from itself.
		if written := j.expressions[name]; written != nil {
			j.values[name] = j.evaluate(written, nil)
		}
	}
	return j.values[name]
}

func (j *justfile) function(name string, args []string) string {
	switch name {
	case "env", "env_var", "env_var_or_default":
		value := textOf(j.call.Getenv(args[0]))
		if value == "" && (j.isSet("dotenv-load") || len(args) < 4) {
			return unknown
		}
		return cmp.Or(value, args[1])
	case "justfile_directory", "justfile_dir":
		return j.dir
	case "invocation_directory", "invocation_dir":
		return j.invokedIn
	case "home_directory", "home_dir":
		return cmp.Or(textOf(j.call.Getenv("HOME")), unknown)
	case "just_executable":
		return "just"
	case "join":
		return path.Join(args...)
	case "quote":
		return `"` + args[0] + `"`
	}
	return unknown
}
