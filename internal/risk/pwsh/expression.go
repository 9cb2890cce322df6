package pwsh

import (
	"strings"
	"unicode"
)

// operator takes a binary operator, or returns "".
func (p *parser) operator(commas bool) string {
	start := p.pos
	switch {
	case p.at("+="), p.at("-="), p.at("*="), p.at("/="), p.at("%="), p.at("??="), p.at("*>"):
	case p.in(dashes):
		p.next()
		if unicode.IsLetter(p.peek()) {
			p.name("")
		}
	case commas && p.eat(","):
	default:
		p.eat("..", "??", "+", "*", "/", "%", "?", ":")
	}
	return p.text[start:p.pos]
}

// expression keeps its operators in a row. Only rows of + or of commas get a value,
// so their precedence does not matter.
func (p *parser) expression(commas bool) *node {
	start := p.pos
	n := tree(operation, p.unary())
	for {
		p.space()
		operator := p.operator(commas)
		if operator == "" {
			break
		}
		p.lines()
		n.add(&node{text: operator, kids: []*node{p.unary()}})
	}
	if len(n.kids) == 1 {
		return n.kids[0]
	}
	return p.done(n, start)
}

func (p *parser) unary() *node {
	start := p.pos
	if !p.in("!+,[" + dashes) {
		n := p.postfix(p.primary(), start)
		if p.eat("++", "--") {
			return p.done(&node{kind: assignment, text: "++", kids: []*node{n, tree(opaque)}}, start)
		}
		return n
	}
	p.enter()
	defer p.leave()
	if !p.at("[") {
		p.next()
		if unicode.IsLetter(p.peek()) {
			p.name("")
		}
		p.lines()
		return p.done(tree(opaque, p.unary()), start)
	}
	n := p.typeName()
	p.space()
	if !p.in("$@([{0123456789" + singleQuotes + doubleQuotes) {
		return p.postfix(n, start)
	}
	operand := p.unary()
	if len(n.kids) == 0 && (operand.kind == variable || strings.HasPrefix(strings.ToLower(n.text), "string")) {
		return operand
	}
	return p.done(tree(opaque, n, operand), start)
}

func (p *parser) typeName() *node {
	n, start := tree(typeName), p.pos
	p.next()
	for open := 1; open > 0 && p.err == nil; {
		p.until("[](")
		switch p.next() {
		case "[":
			open++
		case "]":
			open--
		case "(":
			for p.more(")") {
				p.name("")
				if !p.in(",)") {
					p.space()
					p.eat("=")
					p.lines()
					if !p.in(",).") {
						n.add(p.expression(false))
					}
				}
				p.lines()
				p.eat(",", ".")
			}
		default:
			p.fail("]")
		}
	}
	n.text = strings.Trim(p.text[start:p.pos], "[] ")
	return p.done(n, start)
}

func (p *parser) primary() *node {
	start := p.pos
	var n *node
	switch {
	case p.at("$"):
		n = p.dollar()
	case p.eat("(", "@("):
		n = p.block(group, ")")
	case p.eat("{"):
		n = p.block(scriptBlock, "}")
	case p.eat("@{"):
		n = p.table()
	case p.in(singleQuotes + doubleQuotes), p.at("@'"), p.at(`@"`):
		n = p.quoted()
	case p.eat("@"):
		n = &node{kind: splat, text: p.name(":")}
	case p.in(".0123456789"):
		p.name("")
		if !p.at("..") && p.eat(".") {
			p.name("")
		}
		n = (&node{text: p.text[start:p.pos]})
		if p.pos == start {
			p.fail("a number")
		}
	default:
		n = tree(opaque)
		p.fail("a value")
	}
	return p.done(n, start)
}

func (p *parser) table() *node {
	p.enter()
	defer p.leave()
	n := tree(table)
	for p.more("}") {
		if key := p.name("."); key != "" {
			n.add(&node{text: key})
		} else {
			n.add(p.unary())
		}
		p.space()
		p.need("=")
		p.lines()
		n.add(p.statement())
	}
	return n
}

func (p *parser) postfix(n *node, start int) *node {
	defer func(depth int) { p.depth = depth }(p.depth)
	for ; p.err == nil; p.enter() {
		at := p.pos
		switch {
		case p.eat("[", "?["):
			n = tree(opaque, n, p.block(group, "]"))
		case !p.at("..") && p.eat(".", "::", "?."):
			if p.at("\n") {
				p.lines()
			}
			n = &node{kind: member, text: p.name(""), kids: []*node{n}}
			if n.text == "" {
				if !p.in("$(" + singleQuotes + doubleQuotes) {
					p.pos = at
					return n.kids[0]
				}
				name := p.primary()
				n.kids[0], n.text = tree(opaque, n.kids[0], name), strings.Trim(name.source, `'"`)
			}
			if p.at("{") {
				n.kind = method
				n.add(p.primary())
			} else if p.eat("(") {
				for n.kind = method; p.more(")"); p.eat(",") {
					n.add(p.expression(false))
					p.lines()
				}
			}
		default:
			return n
		}
		p.done(n, start)
	}
	return n
}
