package pwsh

import (
	"slices"
	"strings"
	"unicode"
)

func (p *parser) pipeline() *node {
	n := tree(pipeline)
	for {
		n.add(p.stage())
		start := p.pos
		p.lines()
		if p.at("||") || !p.eat("|") {
			if p.err == nil {
				p.pos = start
			}
			return n
		}
		p.lines()
	}
}

func (p *parser) atExpression() bool {
	if !unicode.IsDigit(p.peek()) {
		return p.in("$@([{!+," + dashes + singleQuotes + doubleQuotes)
	}
	// 7z is a command, and 7kb is a number.
	probe := *p
	word := strings.ToLower(probe.name(""))
	unit := strings.TrimLeft(word, "0123456789")
	return unit == "" || strings.HasPrefix(word, "0x") || slices.Contains(strings.Fields("kb mb gb tb pb d l u ul"), unit)
}

func (p *parser) stage() *node {
	start := p.pos
	if !p.atExpression() {
		return p.done(p.command(), start)
	}
	n := p.expression(true)
	p.space()
	if at := p.pos; p.eat("=", "+=", "-=", "*=", "/=", "%=", "??=") {
		p.enter()
		defer p.leave()
		n = &node{kind: assignment, text: p.text[at:p.pos], kids: []*node{n}}
		p.lines()
		n.add(p.statement())
	}
	for r := p.redirection(); r != nil; r = p.redirection() {
		if n.kind != command {
			n = tree(command, tree(redirection, n))
		}
		n.add(r)
		p.space()
	}
	return p.done(n, start)
}

func (p *parser) redirection() *node {
	start := p.pos
	if p.in("123456*") {
		p.next()
	}
	if !p.eat(">>", ">") {
		p.pos = start
		return nil
	}
	n := &node{kind: redirection, text: p.text[start:p.pos]}
	if !p.eat("&1", "&2") {
		p.space()
		n.add(p.argument())
	}
	return n
}

func (p *parser) command() *node {
	n := tree(command)
	if p.at("&") || slices.ContainsFunc([]string{". ", ".\t", ".{", ".(", ".$", ".'", `."`}, p.at) {
		n.text = p.next()
		p.space()
	}
	n.add(p.argument())
	for p.space(); p.peek() != end && !p.in("\n;|&)}"); p.space() {
		start := p.pos
		switch r := p.redirection(); {
		case r != nil:
			n.add(r)
		case p.eat("--% "):
			for _, field := range strings.Fields(p.until("\n|")) {
				k := literal
				if strings.ContainsAny(field, `%"`) {
					k = opaque
				}
				n.add(&node{kind: k, text: field, source: field})
			}
		case p.in(dashes):
			p.next()
			flag := &node{kind: parameter, text: "-" + p.name("-")}
			if p.eat(":") {
				flag.text += ":"
				p.space()
				flag.add(p.arguments())
			} else if !p.atWordEnd() && !p.at("`\n") {
				flag.add(p.bareWord())
			}
			n.add(p.done(flag, start))
		default:
			n.add(p.arguments())
		}
	}
	return n
}

func (p *parser) arguments() *node {
	p.eat(",")
	n := tree(list, p.argument())
	for p.space(); p.eat(","); p.space() {
		p.lines()
		n.add(p.argument())
	}
	return n
}

func (p *parser) argument() *node {
	start := p.pos
	if !p.in("$@({" + singleQuotes + doubleQuotes) {
		return p.bareWord()
	}
	joins := p.at("$") && !p.at("$(")
	n := p.postfix(p.primary(), start)
	if joins && n.kind != member && n.kind != method && !p.atWordEnd() && !p.at("`\n") {
		n = tree(concat, n, p.bareWord())
	}
	return p.done(n, start)
}
