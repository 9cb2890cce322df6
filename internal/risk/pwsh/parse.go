package pwsh

import "strings"

func (p *parser) done(n *node, start int) *node {
	n.source = strings.TrimSpace(p.text[start:p.pos])
	return n
}

func (p *parser) more(closer string) bool {
	for p.lines(); p.eat(";"); {
		p.lines()
	}
	if closer != "" && p.peek() == end {
		p.fail(closer)
	}
	return p.peek() != end && (closer == "" || !p.eat(closer))
}

func (p *parser) block(k kind, closer string) *node {
	p.enter()
	defer p.leave()
	n := tree(k)
	for p.more(closer) {
		if statement := p.statement(); p.err == nil {
			n.add(statement)
		}
	}
	return n
}

func (p *parser) enclosed(k kind, opener, closer string) *node {
	p.lines()
	p.need(opener)
	return p.block(k, closer)
}

func (p *parser) body() *node      { return p.enclosed(scriptBlock, "{", "}") }
func (p *parser) condition() *node { return p.enclosed(group, "(", ")") }

// keyword takes one of the words if it comes next, perhaps on a later line.
func (p *parser) keyword(words string) bool {
	start := p.pos
	p.lines()
	if word := strings.ToLower(p.name("-")); word != "" && strings.Contains(" "+words+" ", " "+word+" ") {
		return true
	}
	if p.err == nil {
		p.pos = start
	}
	return false
}

func (p *parser) statement() *node {
	start := p.pos
	if p.eat(":") {
		p.name("")
		p.lines()
	}
	word := strings.ToLower(p.name("-"))
	if p.atWordEnd() {
		if n := p.compound(word); n != nil {
			return p.done(n, start)
		}
	}
	if p.err == nil {
		p.pos = start
	}
	n := tree(group, p.pipeline())
	for p.space(); p.at("&&") || p.at("||"); p.space() {
		sure := p.next()+p.next() == "&&"
		p.lines()
		if sure {
			n.add(p.pipeline())
		} else {
			n.add(tree(scriptBlock, p.pipeline()))
		}
	}
	p.eat("&")
	return p.done(n, start)
}

// compound reads what follows a keyword. It returns nil for any other word.
func (p *parser) compound(word string) *node {
	n := tree(opaque)
	switch word {
	case "while", "for":
		return tree(loop, p.condition(), p.body())
	case "if":
		n.add(p.condition(), p.body())
		for p.keyword("elseif") {
			n.add(p.condition(), p.body())
		}
		if p.keyword("else") {
			n.add(p.body())
		}
	case "do":
		n.add(p.body())
		if !p.keyword("while until") {
			p.fail("while or until")
		}
		n.kind = loop
		n.add(p.condition())
	case "foreach":
		p.lines()
		p.need("(")
		p.lines()
		n = tree(forEach, p.unary())
		if !p.keyword("in") {
			p.fail("in")
		}
		n.add(p.block(group, ")"), p.body())
	case "try", "trap", "begin", "process", "end", "clean", "dynamicparam", "data":
		p.lines()
		if !p.in("{[") {
			return nil
		}
		for ok := true; ok; ok = p.keyword("catch finally") {
			p.until("{")
			n.add(p.body())
		}
	case "switch":
		return p.switchStatement()
	case "function", "filter":
		p.lines()
		n = &node{kind: function, text: p.name("-:.")}
		p.lines()
		if p.at("(") {
			n.add(p.parameters())
		}
		n.add(p.body())
	case "param":
		return p.parameters()
	case "class", "enum":
		return p.class()
	case "return", "throw", "exit", "break", "continue":
		p.space()
		if p.peek() != end && !p.in("\n;})") {
			n.add(p.pipeline())
		}
	default:
		return nil
	}
	return n
}

func (p *parser) classMember() *node {
	switch {
	case p.at("["):
		return p.typeName()
	case p.at("("):
		return p.parameters()
	case p.at("{"):
		return p.body()
	case p.eat("="):
		p.lines()
		return p.expression(true)
	case p.name("$:") == "":
		p.fail("a member")
	}
	return tree(opaque)
}

func (p *parser) parameters() *node {
	n := tree(parameters)
	p.lines()
	for p.need("("); p.more(")"); p.eat(",") {
		for p.at("[") {
			n.add(p.typeName())
			p.lines()
		}
		declared := p.primary()
		n.add(declared)
		p.lines()
		if p.eat("=") {
			p.lines()
			declared.add(p.expression(false))
			p.lines()
		}
	}
	return n
}

func (p *parser) switchStatement() *node {
	n := tree(opaque)
	for p.lines(); p.peek() != end && !p.at("{"); p.lines() {
		n.add(p.argument())
	}
	for p.need("{"); p.more("}"); {
		n.add(p.argument(), p.body())
	}
	return n
}

func (p *parser) class() *node {
	n := tree(opaque)
	p.until("{")
	for p.need("{"); p.more("}"); {
		n.add(p.classMember())
	}
	return tree(scriptBlock, n)
}
