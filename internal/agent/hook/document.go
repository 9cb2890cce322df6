package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\uFEFF"

// A value of the wrong kind can neither take parcai's entry nor hold it.
var (
	errNoObject = errors.New("is not an object")
	errNoList   = errors.New("is not a list")
)

// document is a settings file. It is changed by splicing its text, so all else keeps its bytes.
type document struct {
	text []byte
	root hujson.Value
}

func parse(text []byte) (*document, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, errors.New("it is saved as UTF-16, not UTF-8")
	}
	// Blanks keep the offsets true, and the newline ends a last comment.
	readable := append(slices.Clone(text), '\n')
	if bytes.HasPrefix(readable, []byte(byteOrderMark)) {
		copy(readable, "   ")
	}
	if len(bytes.TrimSpace(readable)) == 0 {
		return parse(slices.Concat(text, []byte("{}\n")))
	}
	root, err := hujson.Parse(readable)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("it does not hold a JSON object")
	}
	return &document{text: text, root: root}, nil
}

// item is an object's member or an array's element.
type item struct {
	name  string
	start int
	value *hujson.Value
}

func itemsOf(container *hujson.Value) (items []item) {
	switch value := container.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			member := &value.Members[i]
			items = append(items, item{textOf(&member.Name), member.Name.StartOffset, &member.Value})
		}
	case *hujson.Array:
		for i := range value.Elements {
			items = append(items, item{"", value.Elements[i].StartOffset, &value.Elements[i]})
		}
	}
	return items
}

// textOf returns a string's content, and "" for any other value.
func textOf(value *hujson.Value) string {
	if literal, ok := value.Value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

// member finds an object's member, or returns nil.
func member(object *hujson.Value, name string) (found *hujson.Value, err error) {
	for _, item := range itemsOf(object) {
		if item.name == name && found != nil {
			return nil, fmt.Errorf("it has the key %q twice", name)
		} else if item.name == name {
			found = item.value
		}
	}
	return found, nil
}

// descend returns the root and the values under it along keys, as far as they exist.
func (d *document) descend(keys ...string) ([]*hujson.Value, error) {
	chain := []*hujson.Value{&d.root}
	for i, key := range keys {
		if chain[i].Value.Kind() != '{' {
			return nil, fmt.Errorf("its %q %w", keys[i-1], errNoObject)
		}
		next, err := member(chain[i], key)
		if next == nil {
			return chain, err
		}
		chain = append(chain, next)
	}
	return chain, nil
}

func (d *document) splice(from, to int, text string) []byte {
	return slices.Concat(d.text[:from], []byte(text), d.text[to:])
}

// indentAt returns the blanks that begin the line of an offset, and whether nothing else precedes it there.
func (d *document) indentAt(offset int) (indent string, first bool) {
	line := d.text[bytes.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	rest := bytes.TrimLeft(line, " \t")
	return string(line[:len(line)-len(rest)]), len(rest) == 0
}

// encode writes a value on one line if unit is empty. A shell's & and > stay readable.
func encode(value any, indent, unit string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, unit)
	_ = encoder.Encode(value) // Only strings and decoded JSON come here.
	return strings.TrimSuffix(text.String(), "\n")
}

// add appends to a container, in the layout of its neighbours. An array's element has no name.
func (d *document) add(container *hujson.Value, name string, value any) []byte {
	if name != "" {
		name = encode(name, "", "") + ": "
	}
	unit, newline := "  ", "\n"
	if top := itemsOf(&d.root); len(top) > 0 {
		indent, _ := d.indentAt(top[0].start)
		unit = cmp.Or(indent, unit)
	}
	if bytes.Contains(d.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	outer, _ := d.indentAt(container.StartOffset)
	indent, ownLine := outer+unit, true
	items, closer := itemsOf(container), container.EndOffset-1
	if len(items) > 0 {
		indent, ownLine = d.indentAt(items[len(items)-1].start)
	}
	if !ownLine {
		end := items[len(items)-1].value.EndOffset
		return d.splice(end, end, ", "+name+encode(value, "", ""))
	}
	// After any comment, which stays beside what it is about.
	at := len(bytes.TrimRight(d.text[:closer], " \t\r\n"))
	entry := "\n" + indent + name + encode(value, indent, unit)
	if line, _, broken := bytes.Cut(d.text[at:closer], []byte("\n")); broken {
		at += len(bytes.TrimSuffix(line, []byte("\r")))
	} else if len(items) == 0 {
		entry += "\n" + outer
	}
	entry = strings.ReplaceAll(entry, "\n", newline)
	if len(items) == 0 {
		return d.splice(at, at, entry)
	}
	last := items[len(items)-1].value
	if commaAfter(last) >= 0 {
		return d.splice(at, at, entry+",")
	}
	return d.splice(last.EndOffset, at, ","+string(d.text[last.EndOffset:at])+entry)
}

// commaAfter returns the offset of the comma that follows a container's last value, or -1.
func commaAfter(last *hujson.Value) int {
	if last.AfterExtra == nil {
		return -1
	}
	return last.EndOffset + len(last.AfterExtra)
}

// remove takes a value out of its container, with its line and its comma. Comments around it stay.
func (d *document) remove(container, value *hujson.Value) []byte {
	items := itemsOf(container)
	i := slices.IndexFunc(items, func(candidate item) bool { return candidate.value == value })
	from := len(bytes.TrimRight(d.text[:items[i].start], " \t"))
	after := bytes.TrimLeft(bytes.TrimPrefix(d.text[value.EndOffset:], []byte(",")), " \t\r")
	// A comment may end the line before, and must not swallow the rest of this one.
	if d.text[from-1] == '\n' && after[0] == '\n' {
		from = len(bytes.TrimSuffix(d.text[:from-1], []byte("\r")))
	}
	switch comma := value.EndOffset + len(value.AfterExtra); {
	case i > 0 && from == items[i-1].value.EndOffset+len(items[i-1].value.AfterExtra)+1:
		return d.splice(from-1, value.EndOffset, "")
	case i < len(items)-1 || commaAfter(value) >= 0:
		return d.splice(from, comma+1, string(value.AfterExtra))
	case i > 0:
		comma = items[i-1].value.EndOffset + len(items[i-1].value.AfterExtra)
		return d.splice(comma, value.EndOffset, string(d.text[comma+1:from]))
	}
	return d.splice(from, value.EndOffset, "")
}

// prune removes the last value of a chain, and the containers above it that hold nothing else.
func (d *document) prune(chain []*hujson.Value) []byte {
	last := len(chain) - 1
	for ; last > 1; last-- {
		parent, items := chain[last-1], itemsOf(chain[last-1])
		around := slices.Concat(d.text[parent.StartOffset:items[0].start], d.text[chain[last].EndOffset:parent.EndOffset])
		if len(items) > 1 || bytes.Contains(around, []byte("/")) {
			break
		}
	}
	return d.remove(chain[last-1], chain[last])
}
