package pwsh

import (
	"strings"
	"unicode"
)

type kind uint8

const (
	literal     kind = iota
	variable         // text is its name
	splat            // text is its name
	concat           // kids make one string
	list             // kids make an array
	group            // kids are statements
	scriptBlock      // kids are statements that may run
	table            // kids are keys and values in turn
	typeName         // text, and kids for an attribute's arguments
	member           // kids[0].text
	method           // kids[0].text(kids[1:])
	operation        // kids[0], then operators, each with its text and operand
	opaque           // kids run, and the value is unknown
	assignment       // kids[0] text kids[1]
	command          // kids are words and redirections
	parameter        // -text, with its value if a colon binds one
	redirection      // text, and kids[0] if it names a file
	pipeline         // kids are its stages
	forEach          // the variable, the values and the body
	function         // text, and kids for parameters and body
	parameters       // kids declare them
)

type node struct {
	kind         kind
	text, source string
	kids         []*node
}

func tree(k kind, kids ...*node) *node { return &node{kind: k, kids: kids} }
func (n *node) add(kids ...*node)      { n.kids = append(n.kids, kids...) }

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
		if p.lines(); sure {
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
	case "if", "while", "for":
		n.add(p.condition(), p.body())
		for p.keyword("elseif") {
			n.add(p.condition(), p.body())
		}
		if p.keyword("else") {
			n.add(p.body())
		}
	case "do":
		if n.add(p.body()); !p.keyword("while until") {
			p.fail("while or until")
		}
		n.add(p.condition())
	case "foreach":
		p.lines()
		p.need("(")
		p.lines()
		if n = tree(forEach, p.unary()); !p.keyword("in") {
			p.fail("in")
		}
		n.add(p.block(group, ")"), p.body())
	case "try", "trap", "begin", "process", "end", "clean", "dynamicparam", "data":
		if p.lines(); !p.in("{[") {
			return nil
		}
		for ok := true; ok; ok = p.keyword("catch finally") {
			p.until("{")
			n.add(p.body())
		}
	case "switch":
		for p.lines(); p.peek() != end && !p.at("{"); p.lines() {
			n.add(p.argument())
		}
		for p.need("{"); p.more("}"); {
			n.add(p.argument(), p.body())
		}
	case "function", "filter":
		p.lines()
		n = &node{kind: function, text: p.name("-:.")}
		if p.lines(); p.at("(") {
			n.add(p.parameters())
		}
		n.add(p.body())
	case "param":
		return p.parameters()
	case "class", "enum":
		p.until("{")
		for p.need("{"); p.more("}"); {
			n.add(p.classMember())
		}
		return tree(scriptBlock, n)
	case "return", "throw", "exit", "break", "continue":
		if p.space(); p.peek() != end && !p.in("\n;})") {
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
		n.add(p.primary())
		if p.lines(); p.eat("=") {
			p.lines()
			n.add(tree(opaque, p.expression(false)))
			p.lines()
		}
	}
	return n
}

func (p *parser) pipeline() *node {
	n := tree(pipeline)
	for {
		n.add(p.stage())
		start := p.pos
		if p.lines(); p.at("||") || !p.eat("|") {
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
	return unit == "" || strings.HasPrefix(word, "0x") || strings.Contains(" kb mb gb tb pb d l u ul ", " "+unit+" ")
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
		n = tree(command, append([]*node{r}, tree(redirection, n))...)
		p.enter()
		defer p.leave()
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
	if p.eat("&", ". ", ".\t") || p.at(".{") || p.at(".(") || p.at(".$") {
		if p.at(".{") || p.at(".(") || p.at(".$") {
			p.next()
		}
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
