package secrets

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/parcai/parcai/internal/lazy"
)

// child returns the entry for a key of the mapping that e stands for. label is
// the mapping's "name", which is what names the value in {name: ..., value: ...}.
func (e entry) child(key, label string) entry {
	if label != "" && strings.EqualFold(key, "value") {
		key = label
	}
	const longestName = 200
	name := key
	if e.name != "" && len(e.name) < longestName {
		name = e.name + "." + key
	}
	holder := len(e.key) < longestName && (IsSecretName(e.key) || e.key == "stringData" || e.key == "data")
	return entry{name: name, key: key, certain: holder && !isSettingName(key)}
}

var option = anchored(`--([a-z][\w-]*)$`)

// after names an item of a list by the option before it, as in ["--api-key", "..."].
func (e entry) after(previous string) entry {
	if match := option().FindStringSubmatch(previous); match != nil {
		return e.child(match[1], "")
	}
	return e
}

var (
	errorPlace = anchored(`\w+: (?:line (\d+)(?:, column \d+)?: )?`)
	// These are how the parsers cite their input. YAML's other quotes hold what it expected.
	jsonQuotation = lazy.Regexp("(?s)['\"`].*|(invalid literal).*")
	yamlQuotation = lazy.Regexp(`(?s)(anchor) '.*`)
)

// syntaxError keeps a parser's line and cause.
func syntaxError(format, content string, err error, quotation *regexp.Regexp) error {
	cause, line := quotation.ReplaceAllString(err.Error(), "$1"), 0
	if place := errorPlace().FindStringSubmatch(cause); place != nil {
		cause = cause[len(place[0]):]
		line, _ = strconv.Atoi(place[1])
	}
	err = fmt.Errorf("not valid %s (%s)", format, strings.TrimSpace(cause))
	if line == 0 {
		return err
	}
	// The parsers put an early end after the last line.
	return fmt.Errorf("line %d: %w", min(line, lineNumber(content, len(strings.TrimRight(content, blanks)))), err)
}

type tree struct {
	content string
	entries []entry
	starts  [][]int // YAML: for each line, the offset of each character
	aliased map[*yaml.Node]text
}

func (t *tree) add(e entry, start int, value string, quote byte) error {
	var ok bool
	e.text, ok = align(t.content, start, value, quote)
	if !ok {
		return errorAt(t.content, start, "a value has bytes that are not UTF-8 text")
	}
	t.entries = append(t.entries, e)
	return nil
}

func parseJSON(content string) ([]entry, error) {
	if strings.Trim(content, blanks) == "" {
		return nil, nil
	}
	const mostContainers = 50000 // the parser recurses without a limit
	if strings.Count(content, "[")+strings.Count(content, "{") > mostContainers {
		return nil, fmt.Errorf("it has more than %d objects and arrays", mostContainers)
	}
	root, err := hujson.Parse([]byte(content + "\n"))
	if err != nil {
		return nil, syntaxError("JSON", content, err, jsonQuotation())
	}
	t := tree{content: content}
	err = t.walkJSON(&root, entry{})
	return t.entries, err
}

func jsonString(value hujson.Value) string {
	if scalar, ok := value.Value.(hujson.Literal); ok && scalar.Kind() == '"' {
		return scalar.String()
	}
	return ""
}

func (t *tree) walkJSON(node *hujson.Value, e entry) error {
	switch value := node.Value.(type) {
	case hujson.Literal:
		if value.Kind() == '"' {
			return t.add(e, node.StartOffset+1, value.String(), '"')
		}
		if value.Kind() == '0' {
			return t.add(e, node.StartOffset, string(value), 0)
		}
	case *hujson.Array:
		previous := ""
		for i := range value.Elements {
			if err := t.walkJSON(&value.Elements[i], e.after(previous)); err != nil {
				return err
			}
			previous = jsonString(value.Elements[i])
			if i+1 < len(value.Elements) && strings.HasPrefix(jsonString(value.Elements[i+1]), "--") {
				previous = ""
			}
		}
	case *hujson.Object:
		label := ""
		for _, member := range value.Members {
			if strings.EqualFold(jsonString(member.Name), "name") {
				label = jsonString(member.Value)
			}
		}
		for i, member := range value.Members {
			if err := t.walkJSON(&value.Members[i].Value, e.child(jsonString(member.Name), label)); err != nil {
				return err
			}
		}
	}
	return nil
}

func parseYAML(content string) ([]entry, error) { return parseYAMLUnder(entry{}, content) }

func parseYAMLUnder(root entry, content string) ([]entry, error) {
	t := tree{content: content, starts: characterOffsets(content), aliased: map[*yaml.Node]text{}}
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return t.entries, nil
		} else if err != nil {
			return nil, syntaxError("YAML", content, err, yamlQuotation())
		}
		if err := t.walkYAML(&document, root); err != nil {
			return nil, err
		}
	}
}

// characterOffsets counts lines and columns as the YAML parser does.
func characterOffsets(content string) [][]int {
	starts := [][]int{nil}
	for at, r := range content {
		starts[len(starts)-1] = append(starts[len(starts)-1], at)
		if strings.ContainsRune("\n\r\u0085\u2028\u2029", r) && !strings.HasPrefix(content[at:], "\r\n") {
			starts = append(starts, nil)
		}
	}
	return starts
}

func (t *tree) walkYAML(node *yaml.Node, e entry) error {
	switch node.Kind {
	case yaml.ScalarNode:
		return t.addYAML(node, e)
	case yaml.AliasNode:
		// An anchor's value is a secret if any of its names says so.
		if value, ok := t.aliased[node.Alias]; ok && (e.certain || IsSecretName(e.key)) {
			e.text = value
			t.entries = append(t.entries, e)
			delete(t.aliased, node.Alias)
		}
		return nil
	case yaml.MappingNode:
		label := ""
		for i := 0; i < len(node.Content); i += 2 {
			if strings.EqualFold(node.Content[i].Value, "name") {
				label = node.Content[i+1].Value
			}
		}
		for i := 0; i < len(node.Content); i += 2 {
			if err := t.walkYAML(node.Content[i+1], e.child(node.Content[i].Value, label)); err != nil {
				return err
			}
		}
		return nil
	}
	for _, item := range node.Content {
		if err := t.walkYAML(item, e); err != nil {
			return err
		}
	}
	return nil
}

// yamlProperties are the tag and the anchor before a value.
var yamlProperties = anchored(`(?:[!&]\S*\s+(?:#[^\r\n]*\s+)*)*`)

func (t *tree) addYAML(node *yaml.Node, e entry) error {
	if node.Value == "" {
		return nil
	}
	if node.Line > len(t.starts) || node.Column > len(t.starts[node.Line-1]) {
		return fmt.Errorf("line %d: a value is not where the parser puts it", node.Line)
	}
	start := t.starts[node.Line-1][node.Column-1]
	start += len(yamlProperties().FindString(t.content[start:]))
	var quote byte
	switch {
	case node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0 && startsQuote(t.content, start):
		quote = t.content[start]
		start++
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		start = lineEnd(t.content, start)
	}
	err := t.add(e, start, node.Value, quote)
	if err == nil && node.Anchor != "" {
		t.aliased[node] = t.entries[len(t.entries)-1].text
	}
	return err
}
