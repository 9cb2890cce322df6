package cmdexe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

type kind uint8

const (
	simple   kind = iota // text is the command
	label                // text is its name
	sequence             // kids run in turn
	maybe                // kids may run
	pipe                 // kids are its stages
	loop                 // for options letter in (text) do kids[0]
)

type node struct {
	kind      kind
	text      string
	options   []string
	letter    byte
	redirects []redirect
	kids      []*node
}

type redirect struct{ operator, path string }

// parser reads a statement at a time, since each can change how the next is expanded.
type parser struct {
	lines  []string
	next   int    // the first line that is not read yet
	rest   string // what is left of the current line
	expand func(string) string
	// blocks counts the open brackets, and depth all that is nested.
	blocks, depth int
	err           error
}

func (p *parser) fail(what string) {
	p.stop(fmt.Errorf("line %d: expected %s", p.next, what))
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.rest, p.next = "", len(p.lines)
}

func (p *parser) load() bool {
	if p.next == len(p.lines) {
		return false
	}
	p.rest = p.expand(p.lines[p.next])
	p.next++
	return true
}

func (p *parser) eat(s string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, blanks), s)
	return found
}

func (p *parser) keyword(word string) bool {
	rest := strings.TrimLeft(p.rest, blanks)
	n := len(word)
	if len(rest) < n || !strings.EqualFold(rest[:n], word) || len(rest) > n && !strings.ContainsAny(rest[n:n+1], delimiters+"(") {
		return false
	}
	p.rest = rest[n:]
	return true
}

// scan reads up to one of stops that is neither quoted nor escaped, and drops the carets.
func (p *parser) scan(stops string) string {
	var out strings.Builder
	for quoted := false; p.rest != ""; p.rest = p.rest[1:] {
		switch c := p.rest[0]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '^':
			p.rest = p.rest[1:]
			if p.rest == "" && (!p.load() || p.rest == "") {
				return out.String()
			}
		case strings.IndexByte(stops, c) >= 0, c == ')' && p.blocks > 0:
			return out.String()
		}
		out.WriteByte(p.rest[0])
	}
	return out.String()
}

func (p *parser) token(separators string) string {
	p.rest = strings.TrimLeft(p.rest, separators)
	return p.scan(separators + "&|<>")
}

func (p *parser) statement() *node {
	n := &node{kind: sequence, kids: []*node{p.pipeline()}}
	for {
		switch {
		case p.eat("||"):
			n.kids = append(n.kids, &node{kind: maybe, kids: []*node{p.pipeline()}})
		case p.eat("&&"), p.eat("&"):
			n.kids = append(n.kids, p.pipeline())
		default:
			return n
		}
	}
}

func (p *parser) pipeline() *node {
	n := &node{kind: pipe, kids: []*node{p.command()}}
	for p.eat(""); !strings.HasPrefix(p.rest, "||") && p.eat("|"); p.eat("") {
		n.kids = append(n.kids, p.command())
	}
	if len(n.kids) == 1 {
		return n.kids[0]
	}
	return n
}

func (p *parser) command() *node {
	defer func() { p.depth-- }()
	p.depth++
	if p.depth > script.MaxNesting {
		p.stop(script.ErrTooComplex)
	}
	n := &node{}
	p.rest = strings.TrimLeft(p.rest, delimiters+"@")
	switch {
	case p.eat(":"):
		n.kind, n.text, p.rest = label, p.rest, ""
	case p.keyword("rem"):
		p.rest = ""
	case p.eat("("):
		return p.block()
	case p.keyword("if"):
		return p.conditional()
	case p.keyword("for"):
		return p.loop()
	default:
		p.simple(n)
	}
	return n
}

func (p *parser) simple(n *node) {
	var text strings.Builder
	for {
		piece := p.scan("&|<>")
		if !strings.HasPrefix(p.rest, "<") && !strings.HasPrefix(p.rest, ">") {
			n.text = text.String() + piece
			return
		}
		// A lone digit before the sign is a handle.
		if last := len(piece) - 1; last >= 0 && piece[last]-'0' <= 9 && (last == 0 || strings.ContainsAny(piece[last-1:last], delimiters+`"`)) {
			piece = piece[:last]
		}
		text.WriteString(piece)
		operator := p.rest[:1]
		p.rest = p.rest[1:]
		if p.eat(">") {
			operator = ">>"
		}
		duplicates := p.eat("&")
		if path := p.token(delimiters); path == "" {
			p.fail("a file after " + operator)
		} else if !duplicates {
			n.redirects = append(n.redirects, redirect{operator, path})
		}
	}
}

func (p *parser) block() *node {
	n := &node{kind: sequence}
	for p.blocks++; !p.eat(")"); {
		if p.rest != "" {
			n.kids = append(n.kids, p.statement())
		} else if !p.load() {
			p.fail(")")
			break
		}
	}
	p.blocks--
	p.eat("")
	if strings.IndexAny(strings.TrimLeft(p.rest, "0123456789"), "<>") == 0 {
		redirects := &node{}
		p.simple(redirects)
		n.kids = append([]*node{redirects}, n.kids...)
	}
	return n
}

func (p *parser) conditional() *node {
	p.keyword("/i")
	p.keyword("not")
	if !slices.ContainsFunc([]string{"exist", "defined", "errorlevel", "cmdextversion"}, p.keyword) {
		p.token(delimiters)
		if !p.eat("==") && !slices.ContainsFunc([]string{"equ", "neq", "lss", "leq", "gtr", "geq"}, p.keyword) {
			p.fail("a comparison")
		}
	}
	p.token(delimiters)
	if p.eat("") && p.rest == "" {
		p.fail("a command after the condition")
	}
	n := &node{kind: sequence, kids: []*node{{kind: maybe, kids: []*node{p.statement()}}}}
	if p.keyword("else") {
		n.kids = append(n.kids, &node{kind: maybe, kids: []*node{p.statement()}})
	}
	return n
}

func (p *parser) loop() *node {
	n := &node{kind: loop}
	for !p.keyword("in") {
		token := p.token(blanks)
		if token == "" {
			p.fail("in")
			return &node{}
		}
		n.options = append(n.options, token)
	}
	last := len(n.options) - 1
	if last < 0 || len(n.options[last]) != 2 || n.options[last][0] != '%' || !p.eat("(") {
		p.fail("%variable in (")
		return &node{}
	}
	n.letter, n.options = n.options[last][1], n.options[:last]
	var set strings.Builder
	for set.WriteString(p.scan(")")); !p.eat(")") && p.load(); {
		set.WriteString(" " + p.scan(")"))
	}
	if !p.keyword("do") {
		p.fail(") do")
	}
	n.text, n.kids = strings.TrimSpace(set.String()), []*node{p.statement()}
	return n
}
