package pwsh

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	singleQuotes = "'‘’‚‛"
	doubleQuotes = "\"“”„"
	dashes       = "-–—―"
	wordEnds     = "\n;|&(){},"
	end          = -1
)

// parser reads tokens on demand, since what a character means depends on the mode.
// After a fault it stands at the end of the text.
type parser struct {
	text       string
	pos, depth int
	err        error
}

func (p *parser) fail(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: expected %s", 1+strings.Count(p.text[:p.pos], "\n"), what)
	}
	p.pos = len(p.text)
}

func (p *parser) enter() {
	p.depth++
	if p.depth > script.MaxNesting {
		p.err, p.pos = script.ErrTooComplex, len(p.text)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) peek() rune {
	if p.pos == len(p.text) {
		return end
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	return r
}

func (p *parser) next() string {
	_, size := utf8.DecodeRuneInString(p.text[p.pos:])
	p.pos += size
	return p.text[p.pos-size : p.pos]
}

func (p *parser) in(set string) bool { return strings.ContainsRune(set, p.peek()) }
func (p *parser) at(s string) bool   { return strings.HasPrefix(p.text[p.pos:], s) }
func (p *parser) atWordEnd() bool {
	return p.peek() == end || p.in(wordEnds) || unicode.IsSpace(p.peek())
}

func (p *parser) eat(options ...string) bool {
	for _, s := range options {
		if p.at(s) {
			p.pos += len(s)
			return true
		}
	}
	return false
}

func (p *parser) need(s string) {
	if !p.eat(s) {
		p.fail(s)
	}
}

func (p *parser) until(set string) string {
	start := p.pos
	for p.peek() != end && !p.in(set) {
		p.next()
	}
	return p.text[start:p.pos]
}

// space skips blanks, comments and escaped ends of lines.
func (p *parser) space() {
	for {
		switch {
		case p.eat("`\n", "` "):
		case p.eat("<#"):
			for p.peek() != end && !p.at("#>") {
				p.next()
			}
			p.need("#>")
		case p.at("#"):
			p.until("\n")
		case p.peek() != '\n' && unicode.IsSpace(p.peek()):
			p.next()
		default:
			return
		}
	}
}

func (p *parser) lines() {
	for p.space(); p.eat("\n"); {
		p.space()
	}
}

func (p *parser) name(extra string) string {
	start := p.pos
	for unicode.IsLetter(p.peek()) || unicode.IsDigit(p.peek()) || p.at("_") || p.in(extra) && !p.at("::") {
		p.next()
	}
	return p.text[start:p.pos]
}

// dollar reads a variable or a subexpression.
func (p *parser) dollar() *node {
	start := p.pos
	p.next()
	n := &node{kind: variable}
	switch {
	case p.eat("("):
		n = p.block(group, ")")
	case p.eat("{"):
		n.text = p.until("}")
		p.need("}")
	case p.in("$?^"):
		n.text = p.next()
	default:
		n.text = p.name(":")
		if n.text == "" {
			n = &node{kind: literal, text: "$"}
		}
	}
	return p.done(n, start)
}

func (p *parser) escape() string {
	s := p.next()
	if i := strings.Index("0abefnrtv", s); s != "" && i >= 0 {
		return "\x00\a\b\x1b\f\n\r\t\v"[i : i+1]
	}
	if s == "u" && p.eat("{") {
		var r rune
		if _, err := fmt.Sscanf(p.until("}"), "%x", &r); err != nil {
			p.fail("a character's number")
		}
		p.need("}")
		return string(r)
	}
	return s
}

// pieces reads text up to where stop says. If it expands, $ and ` have their meaning.
func (p *parser) pieces(n *node, expands bool, stop func() bool) {
	start := p.pos
	flush := func() {
		if p.pos > start {
			n.add(&node{kind: literal, text: p.text[start:p.pos]})
		}
	}
	for p.peek() != end && !stop() {
		if !expands || !p.in("$`") {
			p.next()
			continue
		}
		flush()
		if p.eat("`") {
			n.add(&node{kind: literal, text: p.escape()})
		} else {
			n.add(p.dollar())
		}
		start = p.pos
	}
	flush()
}

func (p *parser) quoted() *node {
	n, here, quotes := &node{kind: concat}, p.eat("@"), singleQuotes
	expands := p.in(doubleQuotes)
	if expands {
		quotes = doubleQuotes
	}
	p.next()
	if here {
		closer := "\n" + string(quotes[0]) + "@"
		p.space()
		if !p.at(closer) {
			p.need("\n")
		}
		p.pieces(n, expands, func() bool { return p.at(closer) })
		p.need(closer)
		return n
	}
	for {
		p.pieces(n, expands, func() bool { return p.in(quotes) })
		if p.next() == "" {
			p.fail("a closing quote")
		}
		if !p.in(quotes) {
			return n
		}
		n.add(&node{kind: literal, text: p.next()})
	}
}

func (p *parser) bareWord() *node {
	n, start := &node{kind: concat}, p.pos
	for !p.atWordEnd() && !p.at("`\n") {
		if p.in(singleQuotes + doubleQuotes) {
			n.add(p.quoted())
			continue
		}
		p.pieces(n, true, func() bool { return p.atWordEnd() || p.at("`\n") || p.in(singleQuotes+doubleQuotes) })
	}
	if p.pos == start {
		p.fail("a word")
	}
	return p.done(n, start)
}
