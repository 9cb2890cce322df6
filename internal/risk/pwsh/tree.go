package pwsh

type kind uint8

const (
	literal     kind = iota
	variable         // text is its name, and kids[0] a parameter's default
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
	command          // kids are words and redirections, after the & or . in text
	parameter        // -text, with its value if a colon binds one
	redirection      // text, and kids[0] if it names a file; without text, the expression redirected
	pipeline         // kids are its stages
	loop             // kids may run many times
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
