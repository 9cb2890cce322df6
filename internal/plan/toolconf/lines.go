package toolconf

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

var (
	section = lazy.Regexp(`^\[[\w .:-]+\]`)
	// settingName admits no line of a key in base64.
	settingName = lazy.Regexp(`^(?:[@/].*:)?[\w.-]+(?:\[\])?$`)
	// npmValue is quoted, or ends at a comment.
	npmValue = lazy.Regexp(`^(?:".*"$|'.*'$|(?:\\.?|[^\\;#])*)`)
	bareKey  = lazy.Regexp(`^[a-z]+(?:-[a-z]+)*$`)
	yarnLine = lazy.Regexp(`^("(?:\\.|[^"\\])*"|[^\s"]+?):?\s+("(?:\\.|[^"\\])*"|[^\s"]+)\s*(?:#.*)?$`)
	pipLine  = lazy.Regexp(`^([\w.-]+)\s*[=:]\s*(.*)$`)
)

func isComment(line string) bool { return line == "" || line[0] == '#' || line[0] == ';' }

func errLine(index int) error { return fmt.Errorf("line %d is not understood", index+1) }

// scoped is Setting for a key that may begin with a registry, as in //host/:_authToken.
func (c *Cleaner) scoped(key, value string) (string, bool) {
	at := strings.LastIndexByte(key, ':') + 1
	if !settingName().MatchString(key) || cleanKey(key) != key || Value("", key[at:]) == Withheld {
		return "", false
	}
	return c.Setting(strings.TrimSuffix(key[at:], "[]"), value)
}

func unquote(text string) string {
	var plain string
	if json.Unmarshal([]byte(text), &plain) == nil && text != "null" {
		return plain
	}
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1]
	}
	return text
}

// respell keeps a value's own spelling unless the value changed.
func respell(written, cleaned string) string {
	if cleaned == unquote(written) {
		return written
	}
	if !strings.ContainsAny(written[:1], `"'`) {
		return cleaned
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(cleaned) // Every string can be encoded.
	return strings.TrimSpace(quoted.String())
}

// YarnClassic cleans a .yarnrc. Like Yarn, it reads YAML where its own syntax fails.
func YarnClassic(c *Cleaner, text string) ([]byte, error) {
	var out []byte
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if isComment(line) {
			continue
		}
		parts := yarnLine().FindStringSubmatch(line)
		if parts == nil {
			if out, err := YAML(c, text); err == nil {
				return out, nil
			}
			return nil, errLine(i)
		}
		if cleaned, kept := c.scoped(unquote(parts[1]), unquote(parts[2])); kept {
			out = fmt.Appendln(out, parts[1], respell(parts[2], cleaned))
		}
	}
	return out, nil
}

// Pip cleans a pip.conf, in which a value goes on over the lines that are indented further.
func Pip(c *Cleaner, text string) ([]byte, error) {
	var out []byte
	key, depth, kept := "", 0, false
	for i, line := range strings.Split(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		switch parts := pipLine().FindStringSubmatch(line); {
		case isComment(line):
		case key != "" && indent > depth:
			if cleaned, ok := c.Setting(key, withoutRemark(line)); ok && kept {
				out = fmt.Appendf(out, "    %s\n", cleaned)
			}
		case section().MatchString(line):
			key, out = "", fmt.Appendln(out, section().FindString(line))
		case parts != nil:
			var cleaned string
			key, depth = parts[1], indent
			cleaned, kept = c.scoped(key, withoutRemark(parts[2]))
			if kept {
				out = fmt.Appendf(out, "%s = %s\n", key, cleaned)
			}
		default:
			return nil, errLine(i)
		}
	}
	return out, nil
}

// GoEnv cleans what `go env -w` writes. Like Go, it passes over a line that sets nothing.
func GoEnv(c *Cleaner, text string) ([]byte, error) {
	var out []byte
	for line := range strings.SplitSeq(text, "\n") {
		if key, value, assigns := strings.Cut(line, "="); assigns && !isComment(line) {
			if cleaned, kept := c.scoped(key, value); kept {
				out = fmt.Appendf(out, "%s=%s\n", key, cleaned)
			}
		}
	}
	return out, nil
}

// withoutRemark cuts what its author took for a comment, though pip does not.
func withoutRemark(value string) string {
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}
