// Package jsonedit changes a settings file, in JSON with comments, and keeps all else of it byte for byte.
package jsonedit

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

// A value of the wrong kind can neither take an entry nor hold it.
var (
	ErrNoObject = errors.New("is not an object")
	ErrNoList   = errors.New("is not a list")
)

// Document is a settings file. Its methods return the changed text, and leave it as it is.
type Document struct {
	Text []byte
	Root hujson.Value
}

// Parse reads a file that holds an object, or nothing.
func Parse(text []byte) (*Document, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, errors.New("it is saved as UTF-16, not UTF-8")
	}
	// Blanks keep the offsets true, and the newline ends a last comment.
	readable := append(slices.Clone(text), '\n')
	if bytes.HasPrefix(readable, []byte(byteOrderMark)) {
		copy(readable, "   ")
	}
	if len(bytes.TrimSpace(readable)) == 0 {
		return Parse(slices.Concat(text, []byte("{}\n")))
	}
	root, err := hujson.Parse(readable)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("it does not hold a JSON object")
	}
	return &Document{Text: text, Root: root}, nil
}

// Item is an object's member or an array's element.
type Item struct {
	Name  string
	start int
	Value *hujson.Value
}

// ItemsOf lists what an object or an array holds.
func ItemsOf(container *hujson.Value) (items []Item) {
	switch value := container.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			member := &value.Members[i]
			items = append(items, Item{TextOf(&member.Name), member.Name.StartOffset, &member.Value})
		}
	case *hujson.Array:
		for i := range value.Elements {
			items = append(items, Item{"", value.Elements[i].StartOffset, &value.Elements[i]})
		}
	}
	return items
}

// TextOf returns a string's content, and "" for any other value.
func TextOf(value *hujson.Value) string {
	if literal, ok := value.Value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

// Member finds an object's member, or returns nil.
func Member(object *hujson.Value, name string) (found *hujson.Value, err error) {
	for _, item := range ItemsOf(object) {
		if item.Name == name && found != nil {
			return nil, fmt.Errorf("it has the key %q twice", name)
		} else if item.Name == name {
			found = item.Value
		}
	}
	return found, nil
}

// Descend returns the root and the values under it along keys, as far as they exist.
func (d *Document) Descend(keys ...string) ([]*hujson.Value, error) {
	chain := []*hujson.Value{&d.Root}
	for i, key := range keys {
		if chain[i].Value.Kind() != '{' {
			return nil, fmt.Errorf("its %q %w", keys[i-1], ErrNoObject)
		}
		next, err := Member(chain[i], key)
		if next == nil {
			return chain, err
		}
		chain = append(chain, next)
	}
	return chain, nil
}

// Splice puts text in place of the bytes between two offsets.
func (d *Document) Splice(from, to int, text string) []byte {
	return slices.Concat(d.Text[:from], []byte(text), d.Text[to:])
}

// indentAt returns the blanks that begin the line of an offset, and whether nothing else precedes it there.
func (d *Document) indentAt(offset int) (indent string, first bool) {
	line := d.Text[bytes.LastIndexByte(d.Text[:offset], '\n')+1 : offset]
	rest := bytes.TrimLeft(line, " \t")
	return string(line[:len(line)-len(rest)]), len(rest) == 0
}

// Encode writes a value on one line if unit is empty. A shell's & and > stay readable.
func Encode(value any, indent, unit string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, unit)
	_ = encoder.Encode(value) // Only strings and decoded JSON come here.
	return strings.TrimSuffix(text.String(), "\n")
}

// Add appends to a container, in the layout of its neighbours. An array's element has no name.
func (d *Document) Add(container *hujson.Value, name string, value any) []byte {
	if name != "" {
		name = Encode(name, "", "") + ": "
	}
	unit, newline := "  ", "\n"
	if top := ItemsOf(&d.Root); len(top) > 0 {
		indent, _ := d.indentAt(top[0].start)
		unit = cmp.Or(indent, unit)
	}
	if bytes.Contains(d.Text, []byte("\r\n")) {
		newline = "\r\n"
	}
	outer, _ := d.indentAt(container.StartOffset)
	indent, ownLine := outer+unit, true
	items, closer := ItemsOf(container), container.EndOffset-1
	if len(items) > 0 {
		indent, ownLine = d.indentAt(items[len(items)-1].start)
	}
	if !ownLine {
		end := items[len(items)-1].Value.EndOffset
		return d.Splice(end, end, ", "+name+Encode(value, "", ""))
	}
	// After any comment, which stays beside what it is about.
	at := len(bytes.TrimRight(d.Text[:closer], " \t\r\n"))
	entry := "\n" + indent + name + Encode(value, indent, unit)
	if line, _, broken := bytes.Cut(d.Text[at:closer], []byte("\n")); broken {
		at += len(bytes.TrimSuffix(line, []byte("\r")))
	} else if len(items) == 0 {
		entry += "\n" + outer
	}
	entry = strings.ReplaceAll(entry, "\n", newline)
	if len(items) == 0 {
		return d.Splice(at, at, entry)
	}
	last := items[len(items)-1].Value
	if CommaAfter(last) >= 0 {
		return d.Splice(at, at, entry+",")
	}
	return d.Splice(last.EndOffset, at, ","+string(d.Text[last.EndOffset:at])+entry)
}

// CommaAfter returns the offset of the comma that follows a container's last value, or -1.
func CommaAfter(last *hujson.Value) int {
	if last.AfterExtra == nil {
		return -1
	}
	return last.EndOffset + len(last.AfterExtra)
}

// Remove takes a value out of its container, with its line and its comma. Comments around it stay.
func (d *Document) Remove(container, value *hujson.Value) []byte {
	items := ItemsOf(container)
	i := slices.IndexFunc(items, func(candidate Item) bool { return candidate.Value == value })
	from := len(bytes.TrimRight(d.Text[:items[i].start], " \t"))
	after := bytes.TrimLeft(bytes.TrimPrefix(d.Text[value.EndOffset:], []byte(",")), " \t\r")
	// A comment may end the line before, and must not swallow the rest of this one.
	if d.Text[from-1] == '\n' && after[0] == '\n' {
		from = len(bytes.TrimSuffix(d.Text[:from-1], []byte("\r")))
	}
	switch comma := value.EndOffset + len(value.AfterExtra); {
	case i > 0 && from == items[i-1].Value.EndOffset+len(items[i-1].Value.AfterExtra)+1:
		return d.Splice(from-1, value.EndOffset, "")
	case i < len(items)-1 || CommaAfter(value) >= 0:
		return d.Splice(from, comma+1, string(value.AfterExtra))
	case i > 0:
		comma = items[i-1].Value.EndOffset + len(items[i-1].Value.AfterExtra)
		return d.Splice(comma, value.EndOffset, string(d.Text[comma+1:from]))
	}
	return d.Splice(from, value.EndOffset, "")
}

// Prune removes the last value of a chain, and the containers above it that hold nothing else.
func (d *Document) Prune(chain []*hujson.Value) []byte {
	last := len(chain) - 1
	for ; last > 1; last-- {
		parent, items := chain[last-1], ItemsOf(chain[last-1])
		around := slices.Concat(d.Text[parent.StartOffset:items[0].start], d.Text[chain[last].EndOffset:parent.EndOffset])
		if len(items) > 1 || bytes.Contains(around, []byte("/")) {
			break
		}
	}
	return d.Remove(chain[last-1], chain[last])
}

// Spelled returns a key of the root as the file spells it, if that differs only in letter case and spaces.
func (d *Document) Spelled(key string) string {
	for _, item := range ItemsOf(&d.Root) {
		if strings.EqualFold(strings.TrimSpace(item.Name), key) {
			return item.Name
		}
	}
	return key
}

// Append adds an element to the list at keys. It makes the list, and the objects above it, where they are missing or null.
func (d *Document) Append(keys []string, element any) ([]byte, error) {
	chain, err := d.Descend(keys...)
	for depth := len(keys) - 1; errors.Is(err, ErrNoObject); depth-- {
		chain, err = d.Descend(keys[:depth]...)
	}
	if err != nil {
		return nil, err
	}
	deepest, missing := chain[len(chain)-1], keys[len(chain)-1:]
	within := func(keys []string) any {
		value := any([]any{element})
		for _, key := range slices.Backward(keys) {
			value = map[string]any{key: value}
		}
		return value
	}
	switch kind := deepest.Value.Kind(); {
	case kind == 'n':
		return d.Splice(deepest.StartOffset, deepest.EndOffset, Encode(within(missing), "", "")), nil
	case kind == '[' && len(missing) == 0:
		return d.Add(deepest, "", element), nil
	case kind == '{' && len(missing) > 0:
		return d.Add(deepest, missing[0], within(missing[1:])), nil
	}
	return nil, fmt.Errorf("its %q %w", keys[len(keys)-1], ErrNoList)
}
