// Package gitfile reads git's own files without running git. A sandboxed command
// may have written them, so every reader is bounded and trusts nothing.
package gitfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/sys/wholefile"
)

const (
	maxConfigSize  = 4 << 20
	maxSectionName = 4096
	configSpace    = " \t\r"
)

// Setting is one line of a git config file. Section and Key are in lower case,
// and a bare key has the Value "true". Git tells [a ""] from [a], so the former
// has the Section "a.".
type Setting struct{ Section, Subsection, Key, Value string }

// ParseConfig reads a config file as git does, without following includes. Unlike
// git it refuses a NUL byte, which cuts a name short and so can disguise one key
// as another, and files over 4 MiB.
func ParseConfig(data []byte) ([]Setting, error) {
	if len(data) > maxConfigSize {
		return nil, fmt.Errorf("git config is larger than %d MiB", maxConfigSize>>20)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("git config holds a NUL byte")
	}
	p := newConfigParser(data)
	settings, err := p.file()
	if err != nil {
		line := 1 + strings.Count(p.text[:min(p.at-1, len(p.text))], "\n")
		return nil, fmt.Errorf("git config line %d: %w", line, err)
	}
	return settings, nil
}

// ReadConfig returns the settings in a file, or none if it cannot be read or parsed.
func ReadConfig(path string) []Setting {
	data, _ := wholefile.Read(path, maxConfigSize)
	settings, _ := ParseConfig(data)
	return settings
}

type configParser struct {
	text string
	at   int
	// spans is where each setting starts and ends in text.
	spans [][2]int
}

func newConfigParser(data []byte) *configParser {
	return &configParser{text: strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")}
}

// peek returns the next byte. The end of the text reads as endless newlines.
func (p *configParser) peek() byte {
	if p.at >= len(p.text) {
		return '\n'
	}
	return p.text[p.at]
}

func (p *configParser) next() byte {
	c := p.peek()
	p.at++
	return c
}

// span takes the bytes that are accepted, which a newline must not be.
func (p *configParser) span(accept func(byte) bool) string {
	start := p.at
	for accept(p.peek()) {
		p.at++
	}
	if start == p.at {
		return ""
	}
	return p.text[start:p.at]
}

func isLetter(c byte) bool      { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isKeyByte(c byte) bool     { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }
func isSectionByte(c byte) bool { return isKeyByte(c) || c == '.' }
func isSpace(c byte) bool       { return strings.IndexByte(configSpace, c) >= 0 }
func isBlank(c byte) bool       { return c == ' ' || c == '\t' }
func isInLine(c byte) bool      { return c != '\n' }

func (p *configParser) file() (settings []Setting, err error) {
	var s Setting
	for p.at < len(p.text) && err == nil {
		if isLetter(p.peek()) {
			start := p.at
			s.Key, s.Value, err = p.assignment()
			settings, p.spans = append(settings, s), append(p.spans, [2]int{start, min(p.at, len(p.text))})
			continue
		}
		switch c := p.next(); {
		case c == '[':
			s.Section, s.Subsection, err = p.header()
		case c == '#' || c == ';':
			p.span(isInLine)
		case c != '\n' && !isSpace(c):
			err = errors.New("expected a key or a [section]")
		}
	}
	return settings, err
}

func (p *configParser) header() (section, subsection string, err error) {
	name := strings.ToLower(p.span(isSectionByte))
	if p.span(isSpace) != "" {
		quoted, err := p.subsection()
		if err != nil {
			return "", "", err
		}
		name += "." + quoted
	}
	if p.next() != ']' || name == "" {
		return "", "", errors.New("malformed section name")
	}
	if len(name) > maxSectionName {
		return "", "", fmt.Errorf("section name is longer than %d bytes", maxSectionName)
	}
	section, subsection, _ = strings.Cut(name, ".")
	if subsection == "" {
		return name, "", nil
	}
	return section, subsection, nil
}

func (p *configParser) subsection() (string, error) {
	if p.next() != '"' {
		return "", errors.New("a subsection needs quotes")
	}
	var name []byte
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", errors.New("unclosed quote")
		}
		name = append(name, c)
	}
	return string(name), nil
}

func (p *configParser) assignment() (key, value string, err error) {
	key = strings.ToLower(p.span(isKeyByte))
	p.span(isBlank)
	switch p.next() {
	case '\n':
		return key, "true", nil
	case '=':
		value, err = p.value()
		return key, value, err
	}
	return "", "", errors.New("expected = after the key")
}

func (p *configParser) value() (string, error) {
	escapes := map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '\\': `\`, '"': `"`}
	var value []byte
	kept, quoted := 0, false // value[kept:] is space that may turn out to be trailing
	for c := p.next(); c != '\n'; c = p.next() {
		switch {
		case !quoted && isSpace(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case !quoted && (c == '#' || c == ';'):
			p.span(isInLine)
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			meant, ok := escapes[p.next()]
			if !ok {
				return "", errors.New("unknown escape")
			}
			value = append(value, meant...)
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
	if quoted {
		return "", errors.New("unclosed quote")
	}
	return string(value[:kept]), nil
}
